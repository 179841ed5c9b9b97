"""The AdaBoost baseline: scikit-learn's, over any hypothesis class."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier

from rai_cli.arrays import Array, Floats
from rai_cli.errors import InputError, check_count, check_positive
from rai_cli.games.ensemble import Ensemble, Member
from rai_cli.hypotheses.fitting import Hypothesis
from rai_cli.hypotheses.weights import weight_argument
from rai_cli.sample import Sample


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBoost(Ensemble):
    """scikit-learn's `AdaBoostClassifier` (SAMME). Its predictor is the vote. It ignores the groups.

    The row weights keep their total. On its own, scikit-learn scales them to sum to 1, which multiplies a
    penalised model's penalty by the number of rows.
    """

    rounds: int = 10
    learning_rate: float = 1.0

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if sample.classes is None:
            raise InputError("adaboost needs a classifier. For regression, use algo=rai_ga or algo=rai_fw.")
        check_count("rounds", self.rounds)
        check_positive("learning_rate", self.learning_rate)
        weight_argument(self._given_estimator())

    def _fit(self, sample: Sample) -> None:
        sample = sample.with_weight()
        base = _OnSample(sample, self._base(), [])
        boosting = AdaBoostClassifier(base, n_estimators=self.rounds, learning_rate=self.learning_rate)
        try:
            boosting.fit(np.zeros((len(sample), 1)), sample.y, sample.weights)
        except ValueError:
            if len(base.fits) != 1 or boosting.estimators_:
                raise
        # If even the first member is no better than guessing, scikit-learn refuses, and it stands alone.
        weights = boosting.estimator_weights_[: len(boosting.estimators_)] if boosting.estimators_ else np.ones(1)
        self.members_ = [Member(hypothesis) for hypothesis in base.fits[: len(weights)]]
        self.member_weights_ = weights / weights.sum()


class _OnSample(ClassifierMixin, BaseEstimator):
    """The base estimator on one sample, whatever X it is given. Its clones all add their fits to one list."""

    def __init__(self, sample: Sample, estimator: Any, fits: list[Hypothesis]) -> None:
        self.sample, self.estimator, self.fits = sample, estimator, fits

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}  # so that the estimator is not seeded again

    def fit(self, X: Array, y: Array, sample_weight: Floats | None = None) -> Self:
        if self.fits:
            self.fits.append(self.sample.fit(self.estimator, sample_weight, self.fits[-1]))
        else:
            self.fits.append(self.sample.fit_overall(self.estimator))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Array) -> Array:
        return self.fits[-1].predict_rows(self.sample)
