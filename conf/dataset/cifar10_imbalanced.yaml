# CIFAR-10 with the uneven training classes of Gupta et al. The test images stay balanced.
defaults:
  - cifar10
  - _self_

imbalanced: true
