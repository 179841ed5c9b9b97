"""Gradient-boosted trees, grown by LightGBM under the names that scikit-learn gives their settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_regressor
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rai_cli.basics.arrays import Array, Floats, Ints, Matrix
from rai_cli.basics.settings import check_count, check_not_negative, check_number, check_positive, check_share
from rai_cli.errors import InputError
from rai_cli.hypotheses.plain.layers import class_chances
from rai_cli.hypotheses.plain.lightgbm_text import lightgbm_trees
from rai_cli.hypotheses.weights import check_weights
from rai_cli.splits.splitter import Splitter


class Part(NamedTuple):
    """Rows to grow trees on, or to stop by."""

    X: Floats
    y: Array  # classes are numbered from 0
    weights: Floats | None = None
    offsets: Floats | None = None  # rows by scores: what the trees are added to


@dataclass(eq=False, repr=False)
class _Booster(BaseEstimator):
    # Chosen by held-out loss among the training rows of five tables. LightGBM's own are slower and no better there.
    max_iter: int = 60
    learning_rate: float = 0.15
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 3.0
    max_features: float = 1.0
    max_bins: int = 255
    max_categories: int = 8
    category_smoothing: float = 10.0
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    random_state: Any = None

    def check_parameters(self) -> None:
        for name, least in ("max_iter", 1), ("min_samples_leaf", 1), ("max_bins", 2), ("n_iter_no_change", 1):
            check_count(name, getattr(self, name), least)
        for name, least in ("max_leaf_nodes", 2), ("max_depth", 1):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        check_count("max_categories", self.max_categories)
        check_not_negative("category_smoothing", self.category_smoothing)
        check_positive("learning_rate", self.learning_rate)
        check_not_negative("l2_regularization", self.l2_regularization)
        check_number("max_features", self.max_features, lambda share: 0 < share <= 1, "above 0 and at most 1")
        check_share("validation_fraction", self.validation_fraction)

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit numbers, among which NaN is a missing one. Inside an algorithm, categories are split as such too."""
        X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", dtype=float)
        y, weights = np.asarray(y), check_weights(sample_weight, len(X))
        parts = (Part(X[own], y[own], None if weights is None else weights[own]) for own in self.split(y, None))
        return self.fit_columns(*parts)

    def split(self, y: Array, cluster: Ints | None) -> list[Ints]:
        """The rows to grow trees on and, with `early_stopping`, those to stop by."""
        self.check_parameters()
        if self.early_stopping:
            kept, held = Splitter(len(y), cluster).hold_out(self.validation_fraction, self._seed())
            if len(kept) and (is_regressor(self) or len(np.unique(y[kept])) == len(np.unique(y))):
                return [kept, held]
        return [np.arange(len(y))]

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def fit_columns(self, rows: Part, held_out: Part | None = None, *, categorical: Sequence[int] = ()) -> Self:
        """Trees are added while they help on the rows `held_out`."""
        lightgbm = import_lightgbm()
        rows, held_out, objective = self._labelled(rows, held_out)
        settings = {
            **objective,
            "learning_rate": self.learning_rate,
            "num_leaves": min(self.max_leaf_nodes or max(len(rows.y), 2), 2**17),
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2_regularization,
            "feature_fraction": self.max_features,
            "max_bin": self.max_bins,
            "max_cat_threshold": self.max_categories,
            "cat_smooth": self.category_smoothing,
            "seed": self._seed(),
            # The same trees on any machine. A run keeps its cores busy with other fits.
            "num_threads": 1,
            "force_row_wise": True,
            "verbosity": -1,
        }
        data = [
            lightgbm.Dataset(
                each.X,
                each.y,
                weight=each.weights,
                init_score=_flat(each.offsets),
                categorical_feature=list(categorical),
            )
            for each in (rows, held_out)
            if each is not None and len(each.y)
        ]
        stopping = [lightgbm.early_stopping(self.n_iter_no_change, verbose=False)] * (len(data) - 1)
        booster = lightgbm.train(
            settings, data[0], self.max_iter, data[1:], callbacks=stopping, keep_training_booster=True
        )
        self.trees_ = lightgbm_trees(booster.model_to_string())
        self.n_features_in_, self.n_iter_ = rows.X.shape[1], len(self.trees_.roots) // len(self.trees_.baseline)
        return self

    def extended(self, rows: Part, categorical: Sequence[int]) -> Self:
        """A copy with a tenth more trees at twice the rate, grown on rows whose `offsets` are its scores."""
        more = clone(self).set_params(max_iter=max(1, self.max_iter // 10), learning_rate=2 * self.learning_rate)
        more.set_params(l2_regularization=0.0)  # it would outweigh the little that is left to fit
        more.fit_columns(rows, categorical=categorical).set_params(**self.get_params())
        more.trees_, more.n_iter_ = self.trees_.followed_by(more.trees_), self.n_iter_ + more.n_iter_
        return more

    def _labelled(self, rows: Part, held_out: Part | None) -> tuple[Part, Part | None, dict[str, Any]]:
        """The rows as LightGBM takes them, and its objective."""
        raise NotImplementedError

    def scores(self, X: Matrix) -> Floats:
        """The sums of the trees, rows by scores."""
        check_is_fitted(self)
        X = validate_data(self, X, ensure_all_finite="allow-nan", dtype=float, reset=False)
        return self.trees_.outputs(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Boosted(ClassifierMixin, _Booster):
    """Gradient-boosted trees for classes, which minimise the log loss.

    Parameters
    ----------
    max_iter : the most rounds. A round adds one tree, or with more than two classes one for each.
    learning_rate : shrinks each tree.
    max_leaf_nodes, max_depth : limit a tree. None: no limit.
    min_samples_leaf, l2_regularization : the fewest rows in a leaf, and the penalty on its value.
    max_features : the share of the features that each tree may choose from.
    max_bins : into which a number is cut.
    max_categories : the most that one split may single out.
    category_smoothing : the rows by which a category's mean is drawn to 0. A rarer category is never singled out.
    early_stopping : set aside `validation_fraction` of the rows, and stop when `n_iter_no_change` rounds have not
        helped on them.
    random_state : seeds that split, and the choice of features.

    Attributes
    ----------
    n_iter_ : the rounds that were kept.
    """

    def _labelled(self, rows: Part, held_out: Part | None) -> tuple[Part, Part | None, dict[str, Any]]:
        check_classification_targets(rows.y)
        self.classes_, codes = np.unique(rows.y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("Boosted trees need two classes or more, and these rows hold one class.")
        if held_out is not None:
            known = np.isin(held_out.y, self.classes_)
            held_out = Part(*(each if each is None else each[known] for each in held_out))  # type: ignore[arg-type]
            held_out = held_out._replace(y=np.searchsorted(self.classes_, held_out.y))
        many = {"objective": "multiclass", "num_class": len(self.classes_)}
        return rows._replace(y=codes), held_out, {"objective": "binary"} if len(self.classes_) == 2 else many

    def predict_proba(self, X: Matrix) -> Floats:
        return class_chances(self.scores(X))

    def predict(self, X: Matrix) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


@dataclass(eq=False, repr=False)
class BoostedRegressor(RegressorMixin, _Booster):
    """Gradient-boosted trees for amounts.

    Parameters
    ----------
    loss : "absolute" fits the median; "squared" or "auto", the mean. For the others, see `Boosted`.
    """

    loss: str = "auto"

    def _labelled(self, rows: Part, held_out: Part | None) -> tuple[Part, Part | None, dict[str, Any]]:
        return rows._replace(y=rows.y.astype(float)), held_out, {"objective": "l1" if self.loss == "absolute" else "l2"}

    def predict(self, X: Matrix) -> Floats:
        return self.scores(X)[:, 0]


def _flat(offsets: Floats | None) -> Floats | None:
    return None if offsets is None else offsets.ravel(order="F")


def cautious_settings(rows: int, columns: int) -> dict[str, Any]:
    """Chosen by cross-fitted loss. At the usual ones, trees learn the noise in a long list of codes."""
    smoothing = float(np.clip(rows / 300, 5, 100))
    return {"max_categories": 4, "category_smoothing": smoothing, "max_features": 0.6 if columns > 5 else 1.0}


def import_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError:
        raise InputError(
            "Boosted trees need the OpenMP library. Install it: `apt install libgomp1` or `brew install libomp`."
        ) from None
    return lightgbm
