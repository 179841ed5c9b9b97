"""The group-realizable setting, in which every group has a hypothesis that makes no error on it."""

from rai_cli.multigroup.realizable.erm import RealizableERM
from rai_cli.multigroup.realizable.majority import ConsistentMajority
from rai_cli.multigroup.realizable.one_inclusion import OneInclusion

__all__ = ["ConsistentMajority", "OneInclusion", "RealizableERM"]
