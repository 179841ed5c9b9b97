# The listed groups, and any that a search finds among intervals of one numeric column.
defaults:
  - columns
  - _self_

search: intervals
over: null  # the columns to search. Default: the features
max_found: 10
