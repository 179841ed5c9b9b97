"""Families of groups too large to list. An oracle proposes a group, and held-out rows accept or reject it."""

from rai_cli.multigroup.search.alternation import Found, Search, searched_columns

__all__ = ["Found", "Search", "searched_columns"]
