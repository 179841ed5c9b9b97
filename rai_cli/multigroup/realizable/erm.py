"""Exact ERM over the functions that equal some hypothesis on each group (Ardeshir, Deng, Hsu & Liu 2026)."""

from rai_cli.fitting.sample import Sample
from rai_cli.multigroup.realizable.base import ListingLearner
from rai_cli.predictors.realizable.agreeing import Agreeing
from rai_cli.predictors.realizable.listing import Cuts


class RealizableERM(ListingLearner):
    """One hypothesis for each group, without a training error, all agreeing wherever their groups overlap.

    With M hypotheses err(f|g) ≤ ln(KM/δ) / n_g, a factor K better than the vote. They must agree beyond the
    training rows, so `predict` makes them agree on all the rows that it is given: where the fitted ones differ it
    solves an integer program for the fewest changes. Predict a batch at once; row by row, the bound is lost.
    For the parameters, see `RealizableLearner`.

    Attributes
    ----------
    hypotheses_ : each group's middle consistent hypothesis, which `predict` starts from.
    """

    def check(self, sample: Sample) -> None:
        super().check(sample)
        self._check_realizable(self._labelled(sample))

    def _fit(self, sample: Sample) -> None:
        labelled = self._labelled(sample)
        middles = [each.take([(len(each) - 1) // 2]) for each in map(labelled.consistent, range(len(labelled.family)))]
        self.predictor_ = Agreeing(labelled, middles, sample.fit_overall(self._base()))

    @property
    def hypotheses_(self) -> list[Cuts]:
        return self.predictor_.hypotheses

    def describe(self) -> str:
        names = ", ".join(group.describe() for group in self._family(self.groups_))
        return f"A perfect hypothesis for each of these, made to agree on the rows to predict: {names}"
