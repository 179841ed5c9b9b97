"""Multiaccuracy and multicalibration: scores that can be taken at their word on every group."""

from rai_cli.multigroup.calibration.metrics import group_calibration

__all__ = ["group_calibration"]
