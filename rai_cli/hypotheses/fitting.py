"""Fit any scikit-learn estimator to weighted rows, and predict with the result."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from rai_cli.arrays import Array, Floats, Ints, Matrix
from rai_cli.errors import InputError
from rai_cli.hypotheses.factored import Factored
from rai_cli.hypotheses.features import Features, n_rows
from rai_cli.hypotheses.logistic import Logistic
from rai_cli.hypotheses.weights import tally, weight_argument

_DENSE_UP_TO = 200  # features; on so few, trees and networks are quicker with a dense matrix
_READ_BY_COLUMN = ("DecisionTree", "HistGradientBoosting")
_MOST_ANSWERS = 1 << 24


class HasFeatures(Protocol):
    @property
    def features(self) -> Features: ...


@dataclass(eq=False)
class Hypothesis:
    """A fitted model. A classifier's labels are positions among all the classes, seen by it or not."""

    model: Any
    n_classes: int | None  # None for regression

    def predict_rows(self, rows: HasFeatures) -> Array:
        features, kind = rows.features, float if self.n_classes is None else np.intp
        if (known := self._answers(features)) is None:
            return self._predict(features).astype(kind, copy=False)
        new = features.take(np.flatnonzero(np.isnan(known[features.index])))
        known[new.index] = self._predict(new)
        return known[features.index].astype(kind, copy=False)

    def _predict(self, features: Features) -> Array:
        X, index = self._to_predict(features)
        return np.ravel(self.model.predict(_as_taken(self.model, X)))[index] if len(index) else np.empty(0)

    def _answers(self, features: Features) -> Floats | None:
        """An ensemble of trees is slow enough to be asked about each row once, while there is room for the answers."""
        answers, size = features.answers, n_rows(features.distinct)
        if answers is None or not type(self.model).__module__.startswith("sklearn.ensemble."):
            return None
        if self not in answers and len(answers) * size < _MOST_ANSWERS:
            answers[self] = np.full(size, np.nan)
        return answers.get(self)

    def proba_rows(self, rows: HasFeatures) -> Floats:
        if self.n_classes is None or not hasattr(self.model, "predict_proba"):
            raise InputError(f"{type(self.model).__name__} gives no probabilities. Choose one that does.")
        X, index = self._to_predict(rows.features)
        if not len(index):
            return np.empty((0, self.n_classes))
        seen = self.model.predict_proba(_as_taken(self.model, X))
        chances = np.zeros((len(seen), self.n_classes))
        chances[:, self.model.classes_] = seen
        return chances[index]

    def _to_predict(self, features: Features) -> tuple[Matrix, Ints]:
        if not isinstance(self.model, Logistic):
            return features.compact
        # To a linear model, a few rows too many cost less than a copy of the right ones.
        is_most = len(features) > n_rows(features.distinct) / (8 if isinstance(features.distinct, Factored) else 2)
        return (features.distinct, features.index) if is_most else features.for_products


def fits_tallies(estimator: Any) -> bool:
    """Whether repeats are exactly weights to this estimator, and its start has no bearing on its result."""
    return hasattr(estimator, "fit_tallies")


def fit_hypothesis(
    estimator: Any,
    features: Features,
    y: Array,
    weights: Floats | None,
    n_classes: int | None,
    start: Hypothesis | None = None,
) -> Hypothesis:
    """Fit a copy of the estimator, going on from `start` if it can. Rows of one class get the constant model."""
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        features, y, weights = features.take(kept), y[kept], weights[kept]
    previous: Any = start.model if start is not None and type(start.model) is type(estimator) else None
    if n_classes is not None and y.min() == y.max():
        model = DummyClassifier().fit(np.zeros((1, 1)), y[:1])
    elif n_classes is not None and fits_tallies(estimator):
        X, index = features.for_products if isinstance(estimator, Logistic) else features.compact
        model = clone(estimator).fit_tallies(X, tally(index, y, weights, (X.shape[0], n_classes)), previous)
    else:
        model = deepcopy(previous).set_params(warm_start=True) if _resumes(previous, y) else clone(estimator)
        weighted = {} if weights is None or (weights == 1).all() else {weight_argument(model): weights}
        model.fit(_as_taken(model, features.expand()), y, **weighted)
    return Hypothesis(model, n_classes)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every `random_state` that was left unset is the seed."""
    unset = [name for name, value in estimator.get_params().items() if value is None]
    return clone(estimator).set_params(**{name: seed for name in unset if name.endswith("random_state")})


def _resumes(previous: Any, y: Array) -> bool:
    # To a forest, warm_start means keeping its trees, so only models with coefficients go on.
    if not hasattr(previous, "warm_start") or not (hasattr(previous, "coef_") or hasattr(previous, "coefs_")):
        return False
    return not hasattr(previous, "classes_") or np.array_equal(previous.classes_, np.unique(y))


def _as_taken(model: Any, X: Matrix) -> Matrix:
    if not sparse.issparse(X) or fits_tallies(model):
        return X
    if X.shape[1] > _DENSE_UP_TO and get_tags(model).input_tags.sparse:
        return X
    return X.toarray(order="F" if type(model).__name__.startswith(_READ_BY_COLUMN) else "C")
