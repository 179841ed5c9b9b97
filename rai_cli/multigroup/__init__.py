"""Multi-group learning: on every group, an error near that of the best model for that group."""

from rai_cli.multigroup.constraint_game import ConstraintGame
from rai_cli.multigroup.erm import ERM, GroupERM
from rai_cli.multigroup.group_prepend import GroupPrepend
from rai_cli.multigroup.mgl_tree import MGLTree
from rai_cli.multigroup.prepend import Prepend
from rai_cli.multigroup.shaky_prepend import ShakyPrepend
from rai_cli.multigroup.sleeping_experts import SleepingExperts

__all__ = ["ERM", "ConstraintGame", "GroupERM", "GroupPrepend", "MGLTree", "Prepend", "ShakyPrepend", "SleepingExperts"]
