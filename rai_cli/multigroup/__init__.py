"""Multi-group learning: on every group, an error near that of the best model for that group."""

from rai_cli.multigroup.erm import ERM, GroupERM
from rai_cli.multigroup.prepend import Prepend

__all__ = ["ERM", "GroupERM", "Prepend"]
