"""Families of groups too large to list, each with the search for its best member."""
