"""The rows that an algorithm predicts (`Rows`) or learns from (`Sample`)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import joblib
import numpy as np
import pandas as pd

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.groups import Groups, Membership
from rai_cli.hypotheses.encoding import Encoder
from rai_cli.hypotheses.features import Features
from rai_cli.hypotheses.fitting import Hypothesis, fit_hypothesis

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Rows:
    features: Features
    membership: Membership
    source: pd.DataFrame  # the columns that groups are defined on, for these rows and perhaps others
    positions: Ints  # these rows' places in `source`
    raw: Any = field(default=None, kw_only=True)  # X as the user gave it, row for row with `source`
    threads: int = field(default=1, kw_only=True)  # how many groups may be worked on at once

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The columns that groups are defined on, for just these rows."""
        return self.source.take(self.positions)

    def take(self, rows: Ints) -> Self:
        return replace(self, **self._taken(rows))

    def _taken(self, rows: Ints) -> dict[str, Any]:
        return {
            "features": self.features.take(rows),
            "membership": self.membership.take(rows),
            "positions": self.positions[rows],
        }


class Predictor(Protocol):
    """A fitted hypothesis or algorithm. Class labels are positions in the sample's `classes`."""

    def predict_rows(self, rows: Rows) -> Array: ...

    def proba_rows(self, rows: Rows) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    y: Array  # positions in `classes`, or numbers for regression
    classes: Array | None  # None for regression
    weights: Floats | None = None
    encoder: Encoder | None = None  # what made the features from a table, if anything did
    memo: dict[object, Any] = field(default_factory=dict)
    recipe: Groups = field(default_factory=Groups, kw_only=True)  # what formed the groups, and may search for more
    searchable: list[str] | None = field(default=None, kw_only=True)  # the columns fit for that; None: all of `source`

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    def _taken(self, rows: Ints) -> dict[str, Any]:
        weights = None if self.weights is None else self.weights[rows]
        return super()._taken(rows) | {"y": self.y[rows], "weights": weights, "memo": {}}

    @property
    def row_weights(self) -> Floats:
        """`weights`, or else ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def with_weight(self) -> Self:
        """Without the rows of weight 0, which nothing may bring back."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def weigh(self, row_values: Array) -> Array:
        return row_values if self.weights is None else row_values * self.weights

    @cached_property
    def group_weights(self) -> Floats:
        membership = self.membership
        return membership.sizes.astype(float) if self.weights is None else membership.sum_by_group(self.weights)

    @cached_property
    def effective_sizes(self) -> Floats:
        return self.membership.effective_sizes(self.weights)

    def group_means(self, row_values: Array) -> Floats:
        """The weighted mean in each group; NaN in an empty one."""
        with np.errstate(invalid="ignore"):
            return self.membership.sum_by_group(self.weigh(row_values)) / self.group_weights

    def fit(self, estimator: Any, weights: Floats | None = None, start: Hypothesis | None = None) -> Hypothesis:
        """Fit a copy of the estimator. `weights` stand in for the sample's own, scaled to the same total."""
        # The total sets the strength of a penalty.
        weights = self.weights if weights is None else weights * (self.group_weights[0] / weights.sum())
        return fit_hypothesis(estimator, self.features, self.y, weights, self.n_classes, start)

    def fit_overall(self, estimator: Any) -> Hypothesis:
        """The plain fit to these rows, made once however many algorithms ask for it."""
        return self.shared(("overall fit", joblib.hash(estimator)), lambda: self.fit(estimator))

    def folds(self, count: int, seed: int) -> Ints:
        """A fold for each row, dealt so that every cell and class is spread evenly."""
        shuffled = np.random.default_rng(seed).permutation(len(self))
        strata = self.membership.cell * (self.n_classes or 1) + (self.y if self.n_classes else 0)
        fold = np.empty(len(self), dtype=np.intp)
        fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(self)) % count
        return fold

    def shared(self, key: object, compute: Callable[[], T]) -> T:
        """Compute once what several algorithms on these same rows would each compute."""
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]
