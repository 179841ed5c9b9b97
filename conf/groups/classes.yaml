# One group per class of the label, beside any in `by`.
defaults:
  - columns
  - _self_

classes: true
