# A RAI game, solved with the best weights over all members after each round.
defaults:
  - rai_fw
  - _self_

solver: lp
