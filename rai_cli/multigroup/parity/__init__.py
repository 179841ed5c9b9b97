"""The cheapest thresholds under which every group's rate is near everyone's."""

from rai_cli.multigroup.parity.learner import Parity

__all__ = ["Parity"]
