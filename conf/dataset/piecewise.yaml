# @package _global_
# A simulation of Zhang, Hsu & Balakrishnan: a step function and 380 intervals. Each seed draws its own rows.
defaults:
  - override /hypothesis: constant

loss: squared
dataset:
  _target_: rai_cli.datasets.simulations.piecewise
  noise: 0.1
