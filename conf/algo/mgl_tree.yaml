# For groups=hierarchy: a node keeps its parent's model unless its own is better.
defaults:
  - prepend
  - _self_

_target_: rai_cli.multigroup.MGLTree
