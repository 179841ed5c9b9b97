# The listed groups, and any that a search finds among half-spaces of the numeric columns.
defaults:
  - columns
  - _self_

search: halfspaces
over: null  # the columns to search. Default: the features
max_found: 10
