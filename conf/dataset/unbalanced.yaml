# @package _global_
# A simulation of Zhang, Hsu & Balakrishnan: unbalanced groups. Each seed draws its own rows.
defaults:
  - override /hypothesis: constant

loss: squared
dataset:
  _target_: rai_cli.datasets.simulations.unbalanced
  noise: 0.1
