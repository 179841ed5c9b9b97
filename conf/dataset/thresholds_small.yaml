# @package _global_
# Few enough rows for algo=one_inclusion.
defaults:
  - thresholds
  - _self_

dataset:
  rows: 50
