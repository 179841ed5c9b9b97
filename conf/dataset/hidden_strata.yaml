# @package _global_
# A stratum that is scored but hidden from the learner. The test set is the population.
defaults:
  - override /hypothesis: threshold

dataset:
  _target_: rai_cli.datasets.hidden_strata.load
  rows: 10000
  share: 0.1  # the stratum's mass
  mismatch: 0.1  # the mass on which it differs from the group marker=yes, as a share of that group's
  counts: false  # true gives the rows as weighted counts, for any size, with constant thresholds only

groups:
  known: [site, marker]
