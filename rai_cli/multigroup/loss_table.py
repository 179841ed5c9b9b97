"""Summed losses, hypotheses by cells. Whatever reads only this costs nothing in n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np

from rai_cli.arrays import Floats, Ints
from rai_cli.groups import Membership
from rai_cli.losses import Loss
from rai_cli.multigroup.fits import fit_groups, fits_by_fold, own_losses
from rai_cli.sample import Predictor, Sample


@dataclass(frozen=True, eq=False)
class LossTable:
    """Hypothesis g belongs to group g. Unless `pooled`, it is scored on that group's cells only."""

    membership: Membership  # for its cells; the rows may be more than those summed here
    weights: Floats  # by cell
    losses: Floats  # hypotheses by cells
    pooled: bool

    @classmethod
    def of(cls, hypotheses: Sequence[Predictor], sample: Sample, loss: Loss, pooled: bool) -> Self:
        membership = sample.membership
        losses = np.zeros((len(hypotheses), membership.holds.shape[1]))
        owners = 0 if pooled else len(membership.groups)
        for position, (rows, own) in enumerate(own_losses(sample, hypotheses[:owners], loss)):
            weighted = own if sample.weights is None else own * sample.weights[rows]
            losses[position] = membership.take(rows).sum_by_cell(weighted)
        for position in range(owners, len(hypotheses)):
            losses[position] = membership.sum_by_cell(sample.weigh(loss.of(hypotheses[position], sample)))
        return cls(membership, membership.sum_by_cell(sample.weights), losses, pooled)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.membership, self.weights + other.weights, self.losses + other.losses, self.pooled)

    def group_weights(self) -> Floats:
        return self.membership.sum_cells(self.weights)

    def own_totals(self) -> Floats:
        """Each group's summed loss under its own hypothesis."""
        return np.array([row[cells].sum() for row, cells in zip(self.losses, self.membership.holds, strict=False)])

    def best(self) -> tuple[Ints, Floats]:
        """Each group's best candidate (the first, in a tie) and its summed loss there."""
        if not self.pooled:
            return np.arange(len(self.membership.groups)), self.own_totals()
        totals = self.membership.sum_cells(self.losses.T)
        return totals.argmin(axis=1), totals.min(axis=1)


def fitted_table(sample: Sample, estimator: Any, loss: Loss, pooled: bool) -> LossTable:
    """The group fits' losses on the rows that they were fitted to."""
    key = ("losses", joblib.hash(estimator), sample.membership.groups, loss.name, pooled)
    return sample.shared(key, lambda: LossTable.of(fit_groups(sample, estimator), sample, loss, pooled))


def cross_fitted_tables(
    sample: Sample, estimator: Any, loss: Loss, pooled: bool, folds: int, seed: int
) -> list[LossTable]:
    """For each fold, the losses on it of group fits that never saw it."""

    def tables() -> list[LossTable]:
        fold, fits = fits_by_fold(sample, estimator, folds, seed)
        return [LossTable.of(fit, sample.take(np.flatnonzero(fold == k)), loss, pooled) for k, fit in enumerate(fits)]

    key = ("cross-fitted losses", joblib.hash(estimator), sample.membership.groups, loss.name, pooled, folds, seed)
    return sample.shared(key, tables)
