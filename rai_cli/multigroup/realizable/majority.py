"""The majority vote of consistent hypotheses (Tosh & Hsu 2022)."""

import numpy as np

from rai_cli.arrays import Array, Floats
from rai_cli.multigroup.fits import fit_groups, own_losses
from rai_cli.multigroup.realizable.base import RealizableLearner, not_realizable
from rai_cli.sample import Rows, Sample


class ConsistentMajority(RealizableLearner):
    """Each group's model, fitted without a training error, votes on that group's rows. The last class wins a tie.

    An error needs some voter to err, so with M hypotheses err(f|g) ≤ K·ln(KM/δ) / (n·P(g)). It takes any
    classifier that fits each group perfectly, and any number of classes. For the parameters, see
    `RealizableLearner`.

    Attributes
    ----------
    voters_ : the groups that had training rows.
    hypotheses_ : their models.
    """

    def _fit(self, sample: Sample) -> None:
        hypotheses = fit_groups(sample, self._base())
        losses = own_losses(sample, hypotheses, self._loss())
        family = set(self._family(self.groups_))
        voting = [g for g, group in enumerate(self.groups_) if group in family and sample.group_weights[g]]
        counts = sample.row_weights > 0
        for g in voting:
            rows, wrong = losses[g]
            if mistakes := int(wrong @ counts[rows]):
                name = self.groups_[g].name
                raise not_realizable(f"the model fitted on {name!r} errs on {mistakes:,} of its {len(rows):,} rows")
        self.overall_ = hypotheses[0]
        self.voters_ = tuple(self.groups_[g] for g in voting)
        self.hypotheses_ = [hypotheses[g] for g in voting]

    def proba_rows(self, rows: Rows) -> Floats:
        """Each class's share of the votes."""
        votes = np.zeros((len(rows), len(self.classes_)))
        for cells, hypothesis in zip(rows.membership.only(self.voters_).holds, self.hypotheses_, strict=True):
            own = np.flatnonzero(cells[rows.membership.cell])
            votes[own, hypothesis.predict_rows(rows.take(own))] += 1
        alone = np.flatnonzero(~votes.any(axis=1))
        votes[alone, self.overall_.predict_rows(rows.take(alone))] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    def predict_rows(self, rows: Rows) -> Array:
        return len(self.classes_) - 1 - self.proba_rows(rows)[:, ::-1].argmax(axis=1)

    def describe(self) -> str:
        return f"A vote among the models of: {', '.join(group.describe() for group in self.voters_)}"
