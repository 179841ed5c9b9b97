"""The rows that an algorithm learns from, cross-fitting, and the cache of fits."""
