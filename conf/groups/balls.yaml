# The listed groups, and any that a search finds among balls in the numeric columns.
defaults:
  - columns
  - _self_

search: balls
over: null  # the columns to search. Default: the features
max_found: 10
