# A RAI game, solved by generalised AdaBoost.
defaults:
  - rai_fw
  - _self_

solver: ga
