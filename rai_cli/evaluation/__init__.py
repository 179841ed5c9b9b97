"""Per-group errors, their intervals, and their summary over seeds."""

from rai_cli.evaluation.errors import group_errors

__all__ = ["group_errors"]
