# @package _global_
# A simulation of Zhang, Hsu & Balakrishnan: the tuning criterion. Each seed draws its own rows.
defaults:
  - override /hypothesis: constant

loss: squared
dataset:
  _target_: rai_cli.datasets.simulations.criterion
  k: 400  # a draw has 65·k rows
  noise: 0.3
