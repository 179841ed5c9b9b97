"""Multiaccuracy and multicalibration: scores that can be taken at their word on every group."""

from rai_cli.multigroup.calibration.postprocessors import Multiaccuracy, Multicalibration, PostProcessor

__all__ = ["Multiaccuracy", "Multicalibration", "PostProcessor"]
