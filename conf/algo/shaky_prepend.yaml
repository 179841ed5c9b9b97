# Group Prepend with noise on the gains and on the threshold λ, which is epsilon.
defaults:
  - prepend
  - _self_

_target_: rai_cli.multigroup.ShakyPrepend
noise: 0.1  # its scale as a fraction of λ, or safe
