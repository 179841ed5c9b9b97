# @package _global_
# Noisy labels, and few enough rows for algo=one_inclusion algo.agnostic=true.
defaults:
  - thresholds
  - _self_

dataset:
  rows: 8
  noise: 0.1
