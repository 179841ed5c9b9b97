# A RAI game, solved by game play: every member gets the same weight.
defaults:
  - rai_fw
  - _self_

solver: play
