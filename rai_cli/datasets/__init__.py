"""Data sets: one module per source, each with a `load` that returns a `Dataset`."""
