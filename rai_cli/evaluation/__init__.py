"""Per-group errors, their intervals and their summary over seeds, and the audit of any model's predictions."""

from rai_cli.evaluation.auditing import Audit, audit
from rai_cli.evaluation.errors import group_errors

__all__ = ["Audit", "audit", "group_errors"]
