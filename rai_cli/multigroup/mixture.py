"""A randomized predictor: pick a moment of a weighting of the pairs, then a pair that holds the row, by weight."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.groups import Membership
from rai_cli.multigroup.blending import Shares, blend, outcomes
from rai_cli.multigroup.selector import Candidates, Selector
from rai_cli.sample import Rows

_SHOWN_FROM = 0.005


def chances_by_cell(log_weights: Floats, offered: Ints, membership: Membership) -> Floats:
    """Hypotheses by cells: the mean over the moments of the normalised weights. Raw weights are never averaged.

    `log_weights` is moments by groups by candidates.
    """
    of_group = logsumexp(log_weights, axis=2, keepdims=True)
    within = np.ascontiguousarray(np.exp(log_weights - of_group).transpose(1, 0, 2))
    of_group = np.ascontiguousarray(of_group[:, :, 0].T)
    chances = np.zeros((offered.max() + 1, membership.holds.shape[1]))
    for cell in np.flatnonzero(membership.sum_by_cell(None)):
        awake = np.flatnonzero(membership.holds[:, cell])
        weights = np.exp(of_group[awake] - of_group[awake].max(axis=0))
        of_pair = (weights / weights.sum(axis=0))[:, None, :] @ within[awake]
        chances[:, cell] = np.bincount(offered[awake].ravel(), of_pair.ravel(), len(chances)) / len(log_weights)
    return chances


class Mixture(Selector):
    """Its guarantee is for the expected loss of a random draw. `predict` is the vote, or for numbers the mean.

    With the 0-1 loss, `predict_proba` is the chance that the draw predicts each class.

    Attributes
    ----------
    hypotheses_ : the members.
    log_weights_ : moments by groups by candidates, which are `hypotheses_[offered_[group, candidate]]`.
    shares_ : {member's name: its chance of being drawn, on average over the training rows}
    """

    randomized: ClassVar[bool] = True

    def _set_mixture(self, candidates: Candidates, log_weights: Floats) -> None:
        sample = candidates.evidence.sample
        self.hypotheses_, self.origins_ = candidates.hypotheses, candidates.origins
        self.log_weights_, self.offered_ = log_weights, candidates.evidence.offered
        by_cell = sample.membership.sum_by_cell(sample.weights)
        shares = chances_by_cell(log_weights, self.offered_, sample.membership) @ by_cell / by_cell.sum()
        self.shares_ = dict(zip(candidates.names, shares.tolist(), strict=True))

    def draws(self, rows: Rows) -> Iterable[tuple[Floats | float, Array]]:
        return outcomes(self._shares(rows), rows, self._loss())

    def predict_rows(self, rows: Rows) -> Array:
        if self._classifies():
            return self.proba_rows(rows).argmax(axis=1)
        return blend(self._shares(rows), rows, self._loss(), None)

    def proba_rows(self, rows: Rows) -> Floats:
        return blend(self._shares(rows), rows, self._loss(), len(self.classes_))

    def describe(self) -> str:
        ranked = sorted(zip(self.shares_.values(), self.origins_, strict=True), key=lambda each: -each[0])
        lines = [f"{share:6.1%}  {origin}" for share, origin in ranked if share >= _SHOWN_FROM]
        rest = [f"{sum(share for share, _ in ranked[len(lines) :]):6.1%}  the others"] * (len(lines) < len(ranked))
        return "\n".join(["a row draws a model from those of its groups; over the training rows:", *lines, *rest])

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "shares_") else repr(self)

    def _shares(self, rows: Rows) -> Shares:
        membership = rows.membership.only(self.groups_)
        chances = chances_by_cell(self.log_weights_, self.offered_, membership)
        return ((row[membership.cell], h) for row, h in zip(chances, self.hypotheses_, strict=True) if row.any())
