# A tree of groups: the first attribute of `by`, split by the second, and so on.
defaults:
  - columns
  - _self_

nested: true
