"""From a table's columns to the features that a model reads."""
