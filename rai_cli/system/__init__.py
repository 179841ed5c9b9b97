"""The process and its files: writing whole or not at all, progress bars, and starting quickly."""
