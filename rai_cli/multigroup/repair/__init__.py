"""Repairing a model that the user has, at the operating point that it has."""
