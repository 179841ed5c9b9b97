"""What every algorithm shares: scikit-learn's interface around one `_fit` and one `predict_rows`."""

from collections.abc import Iterable
from copy import copy
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from rai_cli.arrays import Array, Floats, Matrix
from rai_cli.errors import InputError
from rai_cli.groups import ALL, Groups, Membership
from rai_cli.groups.rules import other_columns
from rai_cli.hypotheses import Logistic
from rai_cli.hypotheses.encoding import Encoder
from rai_cli.hypotheses.features import Features
from rai_cli.hypotheses.fitting import seeded
from rai_cli.hypotheses.training_table import TrainingTable
from rai_cli.hypotheses.weights import check_weights
from rai_cli.inputs import encode_labels, form_groups, group_table
from rai_cli.losses import Loss, get_loss
from rai_cli.sample import Predictor, Rows, Sample


@dataclass(eq=False, repr=False)
class Learner(BaseEstimator):
    """A meta-estimator that classifies or regresses as its base estimator does.

    A subclass writes `_fit`, `predict_rows` and `proba_rows`. If it adds parameters, it keeps these four too.

    Parameters
    ----------
    estimator : any scikit-learn estimator or Pipeline: the hypothesis class. Default: `Logistic()`.
    groups : which groups to form: column names, {name: rule}, or `Groups(...)`. The columns are those of X, or of
        the `groups` argument of `fit` and `predict`, which alone is enough: values, or boolean memberships.
    loss : "zero_one", "brier", "squared", "absolute", or "auto" for the first that suits the estimator.
    random_state : seeds the algorithm, and every `random_state` that the estimator leaves unset.
    """

    routes_by_group: ClassVar[bool] = False  # it needs a row's groups to predict
    randomized: ClassVar[bool] = False  # it defines `draws`, and `predict` is its vote
    _NEVER_CLONED: ClassVar[tuple[str, ...]] = ()  # the parameters that hold the user's fitted models

    estimator: Any = None
    _: KW_ONLY
    groups: Any = None
    loss: str = "auto"
    random_state: Any = 0

    def _fit(self, sample: Sample) -> None:
        raise NotImplementedError

    def predict_rows(self, rows: Rows) -> Array:
        """Positions in `classes_`, or numbers for regression."""
        raise NotImplementedError

    def proba_rows(self, rows: Rows) -> Floats:
        raise NotImplementedError

    def draws(self, rows: Rows) -> Iterable[tuple[Floats | float, Array]]:
        """A randomized predictor's outcomes: (its chance, overall or by row; the output that the loss judges)."""
        raise NotImplementedError

    def describe(self) -> str:
        """The fitted model in words."""
        return ""

    def trace(self) -> dict[str, Any]:
        """How the fit went, as plain data for the manifest and the report."""
        return {}

    def starting_model(self) -> Predictor | None:
        """The user's own model, if this one is a repair of it."""
        return None

    def columns_set_aside(self) -> list[str]:
        """Columns that the learner reads itself, such as another model's predictions. They are not features."""
        return []

    def non_features(self) -> list[str]:
        """Those, and the columns that it reads only when fitting."""
        return self.columns_set_aside()

    def check(self, sample: Sample) -> None:
        """Refuse bad settings or unsuitable data. It is quick, so a sweep can ask before any long work."""
        get_loss(self.loss, sample.classes is not None)
        if sample.n_classes == 1:
            raise InputError("The training rows hold only one class, so there is nothing to learn.")
        if self.routes_by_group and (by_label := [g.name for g in sample.membership.groups if g.uses_label]):
            raise InputError(
                f"The group {by_label[0]!r} is defined by the label, which is unknown when predicting, so "
                f"{type(self).__name__} cannot route by it. Group by other columns, or use erm or a RAI game."
            )

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None) -> Self:
        codes, classes = encode_labels(y, self._classifies())
        inputs = self._inputs(X)
        self.encoder_: Encoder | None = None
        if self._needs_encoding(inputs):
            checked, (self.encoder_, features) = inputs, TrainingTable.of(inputs).encode()
        else:
            checked, features = self._features(inputs, reset=True)
        check_consistent_length(features.index, codes)
        labels = codes if classes is None else classes[codes]
        table = group_table(X if isinstance(X, pd.DataFrame) else checked, groups)
        formed, table = form_groups(self.groups, table, groups is not None, labels)
        weights = check_weights(sample_weight, len(codes))
        rows = features, Membership.of(formed, table), table, np.arange(len(codes))
        recipe = self.groups if isinstance(self.groups, Groups) else Groups()
        return self.fit_sample(Sample(*rows, codes, classes, weights, self.encoder_, raw=X, recipe=recipe))

    def fit_sample(self, sample: Sample) -> Self:
        """Fit rows that are already checked and encoded. Learners given one sample share their group fits."""
        self.check(sample)
        state = self.random_state
        self.seed_ = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
        self.groups_ = sample.membership.groups
        self.encoder_ = sample.encoder
        if sample.encoder is not None:
            self.feature_names_in_ = np.array(sample.encoder.columns, dtype=object)
            self.n_features_in_ = len(sample.encoder.columns)
        if sample.classes is not None:
            self.classes_ = sample.classes
        self._fit(sample)
        return self

    def predict(self, X: Matrix, groups: Any = None) -> Array:
        return self._decode(self.predict_rows(self.rows(X, groups)))

    @available_if(lambda self: self._classifies() and hasattr(self._given_estimator(), "predict_proba"))
    def predict_proba(self, X: Matrix, groups: Any = None) -> Floats:
        return self.proba_rows(self.rows(X, groups))

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None) -> float:
        """Accuracy, or R² for regression."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = accuracy_score if self._classifies() else r2_score
        return metric(y, self.predict(X, groups), sample_weight=sample_weight)

    def rows(self, X: Matrix, groups: Any = None) -> Rows:
        """New rows, encoded and grouped as the training rows were."""
        check_is_fitted(self, "groups_")
        if isinstance(X, Rows):  # so that one encoding serves several questions
            return X
        checked, features = self._features(self._inputs(X), reset=False)
        table = group_table(X if isinstance(X, pd.DataFrame) else checked, groups)
        routing = self.groups_ if self.routes_by_group else (ALL,)
        needed = dict.fromkeys(column for g in routing for each in g.conditions for column in each.columns)
        if absent := [column for column in needed if column not in table]:
            raise InputError(
                f"The model needs the group column {', '.join(map(repr, absent))}, which the data lacks. "
                "Give it as in fit: in X, or as `groups=`."
            )
        return Rows(features, Membership.of(routing, table), table, np.arange(len(features)), raw=X)

    def _decode(self, predictions: Array) -> Array:
        return self.classes_[predictions] if self._classifies() else predictions

    def _given_estimator(self) -> Any:
        return Logistic() if self.estimator is None else self.estimator

    def _base(self) -> Any:
        """The base estimator, seeded and ready to fit."""
        return seeded(self._given_estimator(), self.seed_)

    def _loss(self) -> Loss:
        return get_loss(self.loss, self._classifies())

    def _classifies(self) -> bool:
        return not is_regressor(self._given_estimator())

    def _inputs(self, X: Matrix) -> Matrix:
        aside = self.non_features()
        return X[other_columns(X.columns, aside)] if aside and isinstance(X, pd.DataFrame) else X

    def _needs_encoding(self, X: Matrix) -> bool:
        if not isinstance(X, pd.DataFrame) or isinstance(self.estimator, Pipeline):
            return False
        return not all(map(pd.api.types.is_numeric_dtype, X.dtypes)) or bool(X.isna().any(axis=None))

    def _features(self, X: Matrix, reset: bool) -> tuple[Matrix, Features]:
        """X as it is checked (a table stays one, for its group columns), and its features."""
        if self.encoder_ is not None:
            if not isinstance(X, pd.DataFrame):
                raise InputError(f"This model takes a DataFrame with the columns {self.encoder_.columns}.")
            return X, self.encoder_.features(X)
        if isinstance(self.estimator, Pipeline):  # it may pick columns by name, or read text
            X = X.tocsr() if hasattr(X, "tocsr") else X if hasattr(X, "shape") else np.asarray(X)
            return X, Features.of(validate_data(self, X, reset=reset, skip_check_array=True))
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        checked = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=(np.float64, np.float32),
            ensure_all_finite=finite,
        )
        return X if isinstance(X, pd.DataFrame) else checked, Features.of(checked)

    def __sklearn_clone__(self) -> Self:
        """A clone shares the user's fitted models, which scikit-learn would reset."""
        given = {name: getattr(self, name) for name in self._NEVER_CLONED}
        bare = copy(self)
        bare.__dict__ |= dict.fromkeys(given)
        twin = BaseEstimator.__sklearn_clone__(bare)
        twin.__dict__ |= given
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        base = get_tags(self._given_estimator())
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = base.input_tags.allow_nan
        return tags
