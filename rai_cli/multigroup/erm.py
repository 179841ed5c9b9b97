"""The two baselines: one model for everyone, and one model for each group."""

from typing import Any

import numpy as np

from rai_cli.arrays import Array, Floats, Ints, Matrix
from rai_cli.base import Learner
from rai_cli.errors import InputError, unknown
from rai_cli.groups import Membership
from rai_cli.multigroup.decision_list import DecisionList
from rai_cli.multigroup.fits import fit_groups
from rai_cli.sample import Rows, Sample


class ERM(Learner):
    """Empirical risk minimisation: the base estimator, fitted to all rows. It ignores the groups."""

    def _fit(self, sample: Sample) -> None:
        self.hypothesis_ = sample.fit_overall(self._base())

    def predict_rows(self, rows: Rows) -> Array:
        return self.hypothesis_.predict_rows(rows)

    def proba_rows(self, rows: Rows) -> Floats:
        return self.hypothesis_.proba_rows(rows)


class GroupERM(DecisionList):
    """The base estimator, fitted to each group alone: the benchmark of multi-group learning.

    With disjoint groups a row gets its group's model, or the overall one if it is in none. Overlapping groups
    leave no single predictor: `predict` refuses, `predict_for` asks one group's model, and tables score each
    group with its own.

    Attributes
    ----------
    hypotheses_ : {group name: its model}
    overlap_ : two groups that share a row, or None.
    """

    def _fit(self, sample: Sample) -> None:
        hypotheses = fit_groups(sample, self._base())
        names = sample.membership.names
        self.hypotheses_ = dict(zip(names, hypotheses, strict=True))
        self._set_rules([(g, g) for g in [*range(1, len(names)), 0]], hypotheses)
        self.overlap_ = _overlap(sample.membership)

    def predict_for(self, group: str, X: Matrix, groups: Any = None) -> Array:
        """What one group's model predicts, for every row."""
        rows = self.rows(X, groups)
        if group not in self.hypotheses_:
            raise unknown("group", group, self.hypotheses_)
        return self._decode(self.hypotheses_[group].predict_rows(rows))

    def is_single_predictor(self, rows: Rows) -> bool:
        """Whether each of these rows, and each training row, is in at most one of its groups."""
        return self._overlap_on(rows) is None

    def _overlap_on(self, rows: Rows) -> tuple[str, str] | None:
        own = [g for g, group in enumerate(rows.membership.groups) if group.name in self.hypotheses_]
        return self.overlap_ or _overlap(rows.membership.select(own))

    def describe(self) -> str:
        return "Groups overlap, so each is scored with its own model." if self.overlap_ else super().describe()

    def _deciding(self, rows: Rows) -> Ints:
        if overlap := self._overlap_on(rows):
            raise InputError(
                f"The groups {overlap[0]!r} and {overlap[1]!r} overlap, so group_erm has no single predictor. "
                "Use prepend, which decides between them, or ask one group's model with predict_for."
            )
        return super()._deciding(rows)


def _overlap(membership: Membership) -> tuple[str, str] | None:
    crowded = np.flatnonzero((membership.holds[1:].sum(axis=0) > 1) & (membership.sum_by_cell(None) > 0))
    if not len(crowded):
        return None
    first, second = np.flatnonzero(membership.holds[:, crowded[0]])[1:3]
    return membership.names[first], membership.names[second]
