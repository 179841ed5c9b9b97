# @package _global_
# 48 cells with ever smaller margins, for plots of excess error against n. The test set is the population.
defaults:
  - override /hypothesis: constant

dataset:
  _target_: rai_cli.datasets.ladder.load
  rows: 100000
  counts: false  # true gives the rows as weighted counts, for any size, with constant thresholds only
