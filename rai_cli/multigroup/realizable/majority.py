"""The majority vote of consistent hypotheses (Tosh & Hsu 2022)."""

from rai_cli.fitting.sample import Sample
from rai_cli.groups.rules import Group
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.multigroup.fits import fit_groups, own_losses
from rai_cli.multigroup.realizable.base import RealizableLearner
from rai_cli.predictors.realizable.points import not_realizable
from rai_cli.predictors.realizable.vote import Vote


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
        voters = tuple(self.groups_[g] for g in voting)
        self.predictor_ = Vote(voters, [hypotheses[g] for g in voting], hypotheses[0], len(self.classes_))

    @property
    def voters_(self) -> tuple[Group, ...]:
        return self.predictor_.voters

    @property
    def hypotheses_(self) -> list[Hypothesis]:
        return self.predictor_.hypotheses

    def describe(self) -> str:
        return f"A vote among the models of: {', '.join(group.describe() for group in self.voters_)}"
