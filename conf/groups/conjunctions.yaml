# The listed groups, and any that a search finds among conjunctions of a few conditions.
defaults:
  - columns
  - _self_

search: conjunctions
over: null  # the columns to search. Default: the features
max_found: 10
depth: 3  # the most conditions
