"""The rows that an algorithm learns from."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rai_cli.basics.arrays import Array, Floats, Ints
from rai_cli.errors import InputError
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.rows import Rows
from rai_cli.groups import ALL, Groups
from rai_cli.hypotheses.backends.base import Training
from rai_cli.hypotheses.backends.fitting import fit_hypothesis
from rai_cli.hypotheses.encoding.encoder import Encoder, Standardised
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.metrics.predictions import Costs
from rai_cli.splits.splitter import Splitter


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    y: Array  # positions in `classes`, or numbers for regression
    classes: Array | None  # None for regression
    weights: Floats | None = None
    encoder: Encoder | None = None  # what made the features from a table, if anything did
    _: KW_ONLY
    cache: FitCache
    cluster: Ints | None = None  # each row's, if rows belong together
    given_folds: Ints | None = None  # each row's, if the user chose them
    costs: Costs | None = None  # which every fit then minimises
    recipe: Groups = field(default_factory=Groups)  # what formed the groups, and may search for more
    searchable: list[str] | None = None  # the columns fit for that; None: all of `source`

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    def _taken(self, rows: Ints) -> dict[str, Any]:
        by_row = {name: getattr(self, name) for name in ("y", "weights", "cluster", "given_folds")}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        return super()._taken(rows) | taken | {"cache": FitCache()}

    def beside(self, inputs: Floats) -> Self:
        numbers = [Standardised(f"input {at}", 0.0, 1.0, False) for at in range(inputs.shape[1])]
        encoder = self.encoder and Encoder([*self.encoder.parts, *numbers])
        return replace(super().beside(inputs), encoder=encoder, cache=FitCache())

    @property
    def row_weights(self) -> Floats:
        """`weights`, or else ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def with_weight(self) -> Self:
        """Without the rows of weight 0, which nothing may bring back."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def with_costs(self, costs: Costs | None) -> Self:
        if costs == self.costs:
            return self
        return replace(self, costs=costs, cache=self.cache.once(("costs", costs), FitCache))

    def ungrouped(self) -> Self:
        """With ALL as its only group. It keeps its cells, and so its folds."""
        return replace(self, membership=self.membership.select([0]))

    def weigh(self, row_values: Array) -> Array:
        return row_values if self.weights is None else row_values * self.weights

    @cached_property
    def group_weights(self) -> Floats:
        membership = self.membership
        return membership.sizes.astype(float) if self.weights is None else membership.sum_by_group(self.weights)

    @cached_property
    def effective_sizes(self) -> Floats:
        """How many independent rows each group is worth, if a cluster's rows are all alike."""
        if self.cluster is None:
            return self.membership.effective_sizes(self.weights)
        squares = self.membership.sum_by_group(self.weigh(np.bincount(self.cluster, self.weights)[self.cluster]))
        return self.group_weights**2 / np.maximum(squares, 1e-300)

    def group_means(self, row_values: Array) -> Floats:
        """The weighted mean in each group; NaN in an empty one."""
        with np.errstate(invalid="ignore"):
            return self.membership.sum_by_group(self.weigh(row_values)) / self.group_weights

    def noise(self, rows: Ints, values: Floats) -> float:
        """The standard deviation of the weighted sum of these rows' values, if in truth they average 0."""
        values = values if self.weights is None else values * self.weights[rows]
        return float(np.linalg.norm(values if self.cluster is None else np.bincount(self.cluster[rows], values)))

    def is_beyond_noise(self, saved: Floats, z: float) -> bool:
        """Whether the loss saved on each row adds up to more than z of its standard deviations."""
        return bool(self.weigh(saved).sum() > z * self.noise(np.arange(len(self)), saved))

    @property
    def splitter(self) -> Splitter:
        return Splitter(len(self), self.cluster)

    def folds(self, count: int, seed: int) -> Ints:
        """A fold for each row: the user's, or else dealt to spread every class, or for amounts every cell, evenly."""
        return self.deal(count, seed) if self.given_folds is None else self.given_folds

    def deal(self, count: int, seed: int) -> Ints:
        """Just so many parts. They are made of the user's folds, if there are enough."""
        if self.given_folds is not None and self.given_folds.max(initial=0) + 1 >= count:
            return self.given_folds % count
        # Never by class within a cell: each fold would then repeat the others' luck, and confirm it.
        return self.splitter.folds(count, seed, self.y if self.n_classes else self.membership.cell)

    def check_folds(self, count: int, advice: str = "Give more rows.") -> None:
        if (units := self.splitter.units()[1]) < count:
            of = f"{units} sample rows" if self.cluster is None else f"{units} clusters"
            raise InputError(f"Cannot make {count} folds of {of}. {advice}")

    def training(self, weights: Floats | None = None) -> Training:
        # The total sets the strength of a penalty.
        weights = self.weights if weights is None else weights * (self.group_weights[0] / weights.sum())
        return Training(self.features, self.y, weights, self.n_classes, self.costs, self.encoder, self.cluster)

    def fit(self, estimator: Any, weights: Floats | None = None, start: Hypothesis | None = None) -> Hypothesis:
        """Fit a copy of the estimator. `weights` stand in for the sample's own, scaled to the same total."""
        return fit_hypothesis(estimator, self.training(weights), start)

    def fit_overall(self, estimator: Any, start: Hypothesis | None = None) -> Hypothesis:
        """The plain fit to these rows, made once however many algorithms ask for it."""
        fits = self.cache.fits(estimator)
        if ALL not in fits:
            fits[ALL] = self.fit(estimator, start=start)
        return fits[ALL]
