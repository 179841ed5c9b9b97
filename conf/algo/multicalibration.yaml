# Shift the model's scores until their mean is right on every group, within every bin of the score.
defaults:
  - multiaccuracy
  - _self_

_target_: rai_cli.multigroup.calibration.Multicalibration
bins: 10
