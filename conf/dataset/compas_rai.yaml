# COMPAS with the features, groups and single split of Gupta et al.
defaults:
  - compas
  - _self_

protocol: rai
label: is_recid
filter: false
test_size: 0.3
split_seed: 42  # null gives each seed its own split
