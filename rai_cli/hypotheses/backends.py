"""A backend for each family of estimators: how it takes its features, fits, goes on from a fit, and is stored."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.utils import get_tags

from rai_cli.basics.arrays import Array, Floats, Ints, first_rows, renumber
from rai_cli.hypotheses.boosted import Boosted, BoostedRegressor, Part
from rai_cli.hypotheses.encoding.columns import Columns
from rai_cli.hypotheses.encoding.encoder import Encoder
from rai_cli.hypotheses.encoding.features import Features
from rai_cli.hypotheses.finite import Finite
from rai_cli.hypotheses.hypothesis import AS_GIVEN, BY_COLUMN, BY_ROW, PRODUCTS, Hypothesis
from rai_cli.hypotheses.linear import Linear
from rai_cli.hypotheses.logistic import Logistic
from rai_cli.hypotheses.plain.base import Plain
from rai_cli.hypotheses.plain.layers import Layers
from rai_cli.hypotheses.plain.simple import Constant, Lookup
from rai_cli.hypotheses.plain.trees import Tree, Trees
from rai_cli.hypotheses.solvers import multinomial
from rai_cli.hypotheses.stump import Stump
from rai_cli.hypotheses.tallied import TalliedClassifier
from rai_cli.hypotheses.weights import tally, weight_argument
from rai_cli.metrics.catalogue import ERROR, is_of_amounts
from rai_cli.metrics.metric import Loss
from rai_cli.metrics.predictions import DECISIONS, Costs

_DENSE_UP_TO = 200  # features; on so few, trees and networks are quicker with a dense matrix


@dataclass(frozen=True)
class Training:
    """Rows to fit."""

    features: Features
    y: Array
    weights: Floats | None = None
    n_classes: int | None = None  # None for regression
    costs: Costs | None = None
    encoder: Encoder | None = None
    cluster: Ints | None = None

    def take(self, rows: Ints) -> Self:
        weights, cluster = (each if each is None else each[rows] for each in (self.weights, self.cluster))
        return replace(self, features=self.features.take(rows), y=self.y[rows], weights=weights, cluster=cluster)  # type: ignore[arg-type]

    def with_weight(self) -> Self:
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))


class Backend:
    """That of any estimator. It is stored as it is, and so is only as portable as its library makes it."""

    is_convex: ClassVar[bool] = False  # where a fit starts has no bearing on its result
    is_slow: ClassVar[bool] = False  # see `Hypothesis`
    extends: ClassVar[bool] = False  # going on from a fit adds to it
    dense: ClassVar[str] = BY_ROW

    def blank(self, estimator: Any, rows: Training) -> Hypothesis:
        """A hypothesis that says how the estimator takes these rows, and has no model yet."""
        X = rows.features.distinct
        stays = (
            not hasattr(X, "shape")
            or len(X.shape) < 2
            or (X.shape[1] > _DENSE_UP_TO and get_tags(estimator).input_tags.sparse)
        )
        return Hypothesis(None, rows.n_classes, takes=AS_GIVEN if stays else self.dense, is_slow=self.is_slow)

    def fit(self, estimator: Any, rows: Training, blank: Hypothesis, start: Hypothesis | None) -> Any:
        previous = start and start.model
        model = deepcopy(previous).set_params(warm_start=True) if _resumes(previous, rows.y) else clone(estimator)
        weighted = {} if rows.weights is None or (rows.weights == 1).all() else {weight_argument(model): rows.weights}
        model.fit(blank.dense(rows.features.expand()), rows.y, **weighted)
        return model

    def plain(self, model: Any) -> Plain | None:
        return None

    def regressor(self, classifier: Any, loss: str) -> Any:
        """The regressor of the same family and settings, if there is one."""
        return classifier


class _Tallied(Backend):
    """To these, repeated rows are exactly weights."""

    is_convex = True

    def blank(self, estimator: Any, rows: Training) -> Hypothesis:
        return Hypothesis(None, rows.n_classes)

    def fit(self, estimator: Any, rows: Training, blank: Hypothesis, start: Hypothesis | None) -> Any:
        X, index = blank.matrix(rows.features, is_fit=True)
        tallies = tally(index, rows.y, rows.weights, (X.shape[0], rows.n_classes or 0))
        return clone(estimator).fit_tallies(X, tallies, start and start.model)


class _Logistic(_Tallied):
    def blank(self, estimator: Any, rows: Training) -> Hypothesis:
        return Hypothesis(None, rows.n_classes, takes=PRODUCTS)

    def plain(self, model: Logistic) -> Plain:
        rounds = multinomial.suits_shape(model.coef_.shape[1], len(model.classes_))
        return Layers([model.coef_.T], [model.intercept_], classifies=True, rounds=rounds)


class _Stump(_Tallied):
    def plain(self, model: Stump) -> Plain:
        splits = np.array([1, -1, -1]), np.array([2, -1, -1]), np.full(3, model.feature_), np.full(3, model.threshold_)
        tree = Tree(*splits, np.ones(3, dtype=bool), model.chances_[[0, 0, 1]])
        return Trees.of([tree], np.zeros(len(model.classes_)), "mean")


class _Finite(_Tallied):
    def plain(self, model: Finite) -> Plain:
        return Lookup(model.table()[model.chosen_])


class _Linear(Backend):
    def plain(self, model: Linear) -> Plain:
        return Layers([model.coef_[:, None]], [np.reshape(model.intercept_, 1)], classifies=False)


class _Boosted(Backend):
    is_slow = extends = True

    def blank(self, estimator: Any, rows: Training) -> Hypothesis:
        columns = None if rows.encoder is None else Columns.of(rows.encoder)
        return Hypothesis(None, rows.n_classes, takes=BY_ROW, columns=columns, is_slow=True)

    def fit(self, estimator: Any, rows: Training, blank: Hypothesis, start: Hypothesis | None) -> Any:
        if start is None or (
            rows.n_classes and not len(np.unique(rows.y)) == len(start.model.classes_) == rows.n_classes
        ):
            return self.grow(estimator, blank, *map(rows.take, estimator.split(rows.y, rows.cluster)))
        offsets = (
            start.predict_rows(rows)[:, None] if rows.n_classes is None else np.log(start.proba_rows(rows) + 1e-300)
        )
        return start.model.extended(
            self._part(rows, blank, np.diff(offsets) if rows.n_classes == 2 else offsets), blank.categorical
        )

    def fit_with(self, estimator: Any, rows: Training, held_out: Training) -> Hypothesis:
        """Add trees while they help on the rows `held_out`."""
        if rows.n_classes is not None and rows.y.min() == rows.y.max():
            return fit_hypothesis(estimator, rows)
        blank = self.blank(estimator, rows)
        model = self.grow(estimator, blank, rows, held_out)
        return replace(blank, model=model, seen=getattr(model, "classes_", None), costs=rows.costs)

    def grow(self, estimator: Any, blank: Hypothesis, *parts: Training) -> Any:
        own = (self._part(rows, blank) for rows in parts if len(rows.y))
        return clone(estimator).fit_columns(*own, categorical=blank.categorical)

    def _part(self, rows: Training, blank: Hypothesis, offsets: Floats | None = None) -> Part:
        """Repeats of a row and its class are one weighted row."""
        X, index = blank.matrix(rows.features, is_fit=True)
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        if rows.n_classes is None or len(X) == len(index):
            return Part(X[index], rows.y, weights, offsets)
        pair = renumber(index * rows.n_classes + rows.y, len(X) * rows.n_classes)[1]
        first = first_rows(pair)
        return Part(
            X[index[first]], rows.y[first], np.bincount(pair, weights), None if offsets is None else offsets[first]
        )

    def plain(self, model: Boosted | BoostedRegressor) -> Plain:
        return replace(model.trees_, link="sum" if is_regressor(model) else "logit")

    def regressor(self, classifier: Any, loss: str) -> Any:
        return BoostedRegressor(**classifier.get_params(), loss=loss)


class _Twinned(Backend):
    """A family of scikit-learn's, which has a classifier and a regressor."""

    def __init__(self, classifier: type, regressor: type, **for_absolute_loss: Any) -> None:
        self.kinds, self.for_absolute_loss = (classifier, regressor), for_absolute_loss

    def regressor(self, classifier: Any, loss: str) -> Any:
        usual, twin = self.kinds[0]().get_params(deep=False), self.kinds[1]()
        settings = {key: value for key, value in classifier.get_params(deep=False).items() if value != usual[key]}
        shared = {
            key: settings[key]
            for key in twin.get_params().keys() - {"criterion", "loss", "strategy"}
            if key in settings
        }
        return twin.set_params(**shared, **(self.for_absolute_loss if loss == "absolute" else {}))


class _Constant(_Twinned):
    def plain(self, model: Any) -> Plain | None:
        if is_regressor(model):
            return Constant(np.ravel(model.constant_).astype(float))
        return Constant(model.class_prior_) if model.strategy == "prior" else None


class _Network(_Twinned):
    def plain(self, model: Any) -> Plain | None:
        if model.activation != "relu" or model.out_activation_ not in ("identity", "logistic", "softmax"):
            return None
        return Layers(model.coefs_, model.intercepts_, classifies=not is_regressor(model), rounds=True)


class _Tree(_Twinned):
    dense = BY_COLUMN

    def plain(self, model: Any) -> Plain:
        trees = []
        for tree in (each.tree_ for each in getattr(model, "estimators_", [model])):
            splits = tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.missing_go_to_left
            trees.append(Tree(*splits, tree.value[:, 0]))
        return Trees.of(trees, np.zeros(trees[0].values.shape[1]), "mean", single_precision=True)


class _Forest(_Tree):
    is_slow, dense = True, BY_ROW


class _TheirBoosting(_Twinned):
    """scikit-learn's own, whose trees have no public form."""

    is_slow, dense = True, BY_COLUMN


BOOSTED = _Boosted()
_OURS = {
    Logistic: _Logistic(),
    Stump: _Stump(),
    Finite: _Finite(),
    Linear: _Linear(),
    Boosted: BOOSTED,
    BoostedRegressor: BOOSTED,
}


@cache
def _theirs() -> dict[type, Backend]:
    from sklearn import dummy, ensemble, neural_network, tree  # late, since a logistic run needs none of them

    families = [
        _Constant(dummy.DummyClassifier, dummy.DummyRegressor, strategy="median"),
        _Network(neural_network.MLPClassifier, neural_network.MLPRegressor),
        _Tree(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
        _Forest(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
        _Forest(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
        _TheirBoosting(
            ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor, loss="absolute_error"
        ),
    ]
    return {kind: family for family in families for kind in family.kinds}


def backend_of(estimator: Any) -> Backend:
    """By exact type: a subclass may predict in a way of its own."""
    if backend := _OURS.get(type(estimator)):
        return backend
    return _Tallied() if isinstance(estimator, TalliedClassifier) else _theirs().get(type(estimator), Backend())


def fit_hypothesis(estimator: Any, rows: Training, start: Hypothesis | None = None) -> Hypothesis:
    """Fit a copy of the estimator, going on from `start` if it can. Rows of one class get the constant model."""
    rows = rows.with_weight()
    if rows.n_classes is not None and rows.y.min() == rows.y.max():
        return Hypothesis(Constant(np.ones(1)), rows.n_classes, seen=rows.y[:1].copy(), takes=PRODUCTS)
    weighs = rows.costs is not None and not cuts_by_cost(estimator)
    if rows.costs is not None and weighs:
        weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        costly = weights * rows.costs.by_class[rows.y]
        rows = replace(rows, weights=costly * (weights.sum() / costly.sum()))  # the total sets a penalty's strength
    backend = backend_of(estimator)
    blank = backend.blank(estimator, rows)
    model = backend.fit(estimator, rows, blank, start if start and type(start.model) is type(estimator) else None)
    seen = None if rows.n_classes is None else getattr(model, "classes_", None)
    return replace(blank, model=model, seen=seen, costs=rows.costs, is_weighted_by_costs=weighs)


def as_plain(hypothesis: Hypothesis) -> Hypothesis:
    """With a plain model, if its family has one."""
    if isinstance(hypothesis.model, Plain) or (model := backend_of(hypothesis.model).plain(hypothesis.model)) is None:
        return hypothesis
    return replace(hypothesis, model=model, takes=hypothesis.takes if hypothesis.takes == PRODUCTS else AS_GIVEN)


def cuts_by_cost(estimator: Any) -> bool:
    """Probabilities are cut where the costs say. An exact minimiser, or a model without them, is given weights."""
    return hasattr(estimator, "predict_proba") and not is_exact(estimator, ERROR)


def is_exact(estimator: Any, loss: Loss) -> bool:
    """An estimator declares that it finds the true minimum of a weighted loss by naming it in `minimises`."""
    return getattr(estimator, "minimises", None) == (ERROR if loss.reads == DECISIONS else loss).key


def suited_to(estimator: Any, loss: str) -> Any:
    """For a loss on amounts, the regressor of a classifier's family, so that `hypothesis=forest loss=squared` works."""
    if not is_of_amounts(loss) or not hasattr(estimator, "__sklearn_tags__") or is_regressor(estimator):
        return estimator
    return backend_of(estimator).regressor(estimator, loss)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every `random_state` that was left unset is the seed."""
    unset = [name for name, value in estimator.get_params().items() if value is None]
    return clone(estimator).set_params(**{name: seed for name in unset if name.endswith("random_state")})


def _resumes(previous: Any, y: Array) -> bool:
    # To a forest, warm_start means keeping its trees, so only models with coefficients go on.
    if not hasattr(previous, "warm_start") or not (hasattr(previous, "coef_") or hasattr(previous, "coefs_")):
        return False
    return not hasattr(previous, "classes_") or np.array_equal(previous.classes_, np.unique(y))
