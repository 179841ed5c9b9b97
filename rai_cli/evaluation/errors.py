"""From row losses to a table of groups."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.evaluation.intervals import (
    LEVEL,
    Interval,
    mean_interval,
    paired_interval,
    positive_mean_interval,
    rate_interval,
)
from rai_cli.groups import Membership

# The figures that have an interval of their own, and its columns.
LIMITS = {
    "error": ("ci_low", "ci_high"),
    "vote_error": ("vote_low", "vote_high"),
    "excess": ("excess_low", "excess_high"),
    "change": ("change_low", "change_high"),
}

_TAIL_ROWS = 200  # about how many it takes to see a tail


@dataclass(frozen=True)
class Moments:
    """A value's mean and variance within each group, and the number of rows that they are worth."""

    mean: Floats
    variance: Floats
    n: Floats

    def interval(self, bounded: bool, level: float = LEVEL) -> Interval:
        """For a mean loss, which lies in [0, 1] if `bounded`."""
        if bounded:
            return rate_interval(self.mean, self.n, level)
        return positive_mean_interval(self.mean, self._cautious_variance(), self.n, level)

    def _cautious_variance(self) -> Floats:
        """A few rows seldom show a long tail, so a small group's spread is drawn up towards that of ALL, the first."""
        like_all = self.mean**2 * (self.variance[0] / max(self.mean[0] ** 2, 1e-300))
        return np.maximum(self.variance, (self.n * self.variance + _TAIL_ROWS * like_all) / (self.n + _TAIL_ROWS))

    def difference_interval(self, bounded: bool, level: float = LEVEL) -> Interval:
        """For the mean difference between two such losses on the same rows."""
        return (paired_interval if bounded else mean_interval)(self.mean, self.variance, self.n, level)

    @property
    def simultaneous_level(self) -> float:
        """The level at which each interval must hold for all to hold at once (Bonferroni)."""
        return 1 - (1 - LEVEL) / max(1, int(np.count_nonzero(self.n)))


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """Rows to score: their groups and their weights."""

    membership: Membership
    weights: Floats | None = None

    @cached_property
    def _totals(self) -> Floats:
        return self.membership.sum_by_group(self.weights)

    @cached_property
    def _effective_sizes(self) -> Floats:
        return self.membership.effective_sizes(self.weights)

    def means(self, values: Array) -> Floats:
        weighted = values if self.weights is None else values * self.weights
        with np.errstate(invalid="ignore"):
            return self.membership.sum_by_group(weighted) / self._totals

    def moments(self, values: Array) -> Moments:
        mean = self.means(values)
        return Moments(mean, np.maximum(self.means(values * values) - mean**2, 0), self._effective_sizes)

    def moments_of_each(self, parts: Iterable[tuple[Ints, Floats]]) -> Moments:
        """For a value that differs by group: each group's rows, and its values on them."""
        sums = []
        for rows, values in parts:
            weighted = values if self.weights is None else values * self.weights[rows]
            sums.append((weighted.sum(), weighted @ values))
        with np.errstate(invalid="ignore"):
            mean, square = np.transpose(sums) / self._totals
        return Moments(mean, np.maximum(square - mean**2, 0), self._effective_sizes)


def error_columns(losses: Moments, bounded: bool) -> dict[str, Floats]:
    low, high = losses.interval(bounded)
    all_low, all_high = losses.interval(bounded, losses.simultaneous_level)
    return {
        "error": losses.mean,
        "ci_low": low,
        "ci_high": high,
        "ci_all_low": all_low,
        "ci_all_high": all_high,
    }


def group_errors(
    losses: ArrayLike, membership: Membership, sample_weight: ArrayLike | None = None, bounded: bool = True
) -> pd.DataFrame:
    """Each group's n and mean loss, with 95% intervals: its own (`ci_`) and one for all groups at once (`ci_all_`)."""
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
    moments = GroupedRows(membership, weights).moments(np.asarray(losses, dtype=float))
    return pd.DataFrame({"group": membership.names, "n": membership.sizes, **error_columns(moments, bounded)})
