"""What an audit returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rai_cli.auditing.curves import Curves
from rai_cli.auditing.hidden import Hidden
from rai_cli.groups import Groups


@dataclass(eq=False)
class Repair:
    """The repair that avoidable loss was measured with, as `algo=auto` would be told to make it."""

    start: str | None  # the model's column, if it has one
    threshold: float | None
    groups: Groups  # with the fixable hidden groups as rules
    dropped: list[str]  # the columns that it does not learn from
    unit: str  # of avoidable loss
    implied_miss_cost: float | None  # in that unit: as stated, or as the model's decisions imply
    n_classes: int
    rows: int
    has_hidden_groups: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class Audit:
    """What `audit` found. In a notebook it shows its page.

    Attributes
    ----------
    findings : a row for each gap that is beyond noise and large enough to matter, most serious first.
    metrics : a row for each listed group and each metric that the input allows.
    errors : a row for each listed group. Without labels it has only `group` and `n`.
    hidden : a row for each group that was found and confirmed.
    changes : with a `baseline` or `since`, a row for each listed group and metric. Otherwise None.
    failures : a row for each group that meets a condition of `fail_if`.
    provenance : the columns, options and data that it was made from.
    """

    findings: pd.DataFrame
    metrics: pd.DataFrame
    errors: pd.DataFrame
    changes: pd.DataFrame | None
    failures: pd.DataFrame
    search: Hidden
    searched_columns: list[str]
    repair: Repair | None
    curves: list[Curves]
    provenance: dict[str, Any]
    loss: str
    positive: Any = None  # the class that false positives and negatives refer to
    notes: list[str] = field(default_factory=list)

    @property
    def hidden(self) -> pd.DataFrame:
        return self.search.table

    @property
    def has_truth(self) -> bool:
        return "error" in self.errors

    def __repr__(self) -> str:
        from rai_cli.report.audits.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from rai_cli.report.audits.page import audit_document
        from rai_cli.report.html import to_frame

        return to_frame(audit_document(self))
