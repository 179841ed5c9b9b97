# @package _global_
# Two overlapping groups, each with a perfect threshold. The test set is the population.
defaults:
  - override /hypothesis: threshold

dataset:
  _target_: rai_cli.datasets.thresholds.load
  rows: 1000
  noise: 0.0  # the chance that a label is flipped
  counts: false  # true gives the rows as weighted counts, for any size
