# Prepend by gain: epsilon is λ, a threshold on the fall in the overall loss.
defaults:
  - prepend
  - _self_

_target_: rai_cli.multigroup.GroupPrepend
