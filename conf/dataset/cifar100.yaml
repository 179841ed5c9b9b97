# CIFAR-100, with its 100 fine classes.
defaults:
  - cifar10
  - _self_

release: cifar100
