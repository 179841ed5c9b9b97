"""Differences between two runs, paired on their test rows, and whether they are more than noise.

Two things make a difference look surer than it is. Splits of one data set share their rows, so `over_seeds` does
not narrow an interval as seeds are added. And among many comparisons some stand out by chance, so `judge` allows
for their number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from scipy.special import ndtri

from rai_cli.basics.arrays import Array, Bools, Floats
from rai_cli.evaluation.summary import seeds_interval
from rai_cli.metrics.intervals import LEVEL, Interval, level_for
from rai_cli.metrics.moments import GroupedRows

WORST = "worst group"


@dataclass(frozen=True)
class Difference:
    """Our figures minus theirs. A group without rows has NaN."""

    names: Sequence[str]
    value: Floats
    limits: Callable[[float], Interval]  # at any level

    def of(self, positions: slice) -> "Difference":
        def limits(level: float) -> Interval:
            low, high = self.limits(level)
            return low[positions], high[positions]

        return Difference(self.names[positions], self.value[positions], limits)


@dataclass(frozen=True)
class Verdict:
    value: float
    low: float  # the difference's own 95% interval
    high: float
    is_clear: bool  # zero is still ruled out when all the comparisons judged with it are allowed for

    @property
    def is_noise(self) -> bool:
        return not (self.low > 0 or self.high < 0)

    @property
    def figures(self) -> tuple[float, float, float, str]:
        """The difference, its limits, and the verdict in words."""
        unclear = "within noise" if self.is_noise else "may be chance"
        return self.value, self.low, self.high, ("better" if self.value < 0 else "worse") if self.is_clear else unclear


class PairedRows:
    """Two runs' losses, which are at most `most`, on the same test rows. Only `eligible` groups can be the worst."""

    def __init__(
        self, ours: Array, theirs: Array, rows: GroupedRows, most: float = 1.0, eligible: Bools | None = None
    ) -> None:
        if ours.dtype == theirs.dtype == np.uint8:  # 0 or 1: a cell has four kinds of row
            rows, kept = rows.merged(2 * ours + theirs)
            ours, theirs = ours[kept], theirs[kept]
        self._ours, self._theirs, self._rows, self._most = ours.astype(float), theirs.astype(float), rows, most
        self._or_nan = 1.0 if eligible is None else np.where(eligible, 1.0, np.nan)

    @cached_property
    def by_group(self) -> Difference:
        moments = self._rows.moments(self._ours - self._theirs, self._most)
        return Difference(self._rows.membership.names, moments.mean, moments.difference_interval)

    @cached_property
    def worst(self) -> Difference:
        """Our largest group loss minus theirs, without assuming that the groups that look worst truly are."""
        above, below = self._most_above(self._ours, self._theirs), self._most_above(self._theirs, self._ours)
        value = np.nanmax(self._mean(self._ours)) - np.nanmax(self._mean(self._theirs))

        def limits(level: float) -> Interval:
            # It also lies among the groups' own differences, which is tighter for models that nearly agree.
            each = (1 + level) / 2
            low, high = (side * self._or_nan for side in self.by_group.limits(each))
            return np.maximum(-below(each), np.nanmin(low)), np.minimum(above(each), np.nanmax(high))

        return Difference([WORST], np.array([value]), limits)

    def _most_above(self, a: Floats, b: Floats) -> Callable[[float], Floats]:
        """An upper limit on max A − max B, which for any group g is at most the largest A_h − B_g.

        The true worst h is one group, whichever it is, so the h need no allowance. The choice of g does.
        """
        mean_a, mean_b = self._mean(a), self._mean(b)
        variance_b = self._variance(b)
        lowest_b = mean_b - 2 * np.sqrt(variance_b)
        g = int(np.nanargmax(lowest_b))
        covariance = self._rows.covariances(a, b, g)
        error = np.sqrt(np.maximum(self._variance(a) + variance_b[g] - 2 * covariance, 0))
        present = np.count_nonzero(np.isfinite(mean_a))
        gaps = mean_a - mean_b[g]
        return lambda level: np.array([np.nanmax(gaps - ndtri((1 - level) / 2 / present) * error)])

    def _mean(self, values: Floats) -> Floats:
        return self._rows.means(values) * self._or_nan

    def _variance(self, values: Floats) -> Floats:
        """Of each group's mean, with one more typical row, so that a few rows that all agree do not look certain."""
        moments = self._rows.moments(values, self._most)
        typical = self._most**2 if self._most < inf else moments.variance[0] + moments.mean[0] ** 2
        n = np.where(moments.n > 0, moments.n, np.nan)
        return moments.variance / n + typical / n**2


def from_interval(names: Sequence[str], value: Floats, low: Floats, high: Floats) -> Difference:
    """A difference of which only the 95% interval was kept. Other levels stretch it as a normal one stretches."""

    def limits(level: float) -> Interval:
        stretch = ndtri((1 + level) / 2) / ndtri((1 + LEVEL) / 2)
        return value - stretch * (value - low), value + stretch * (high - value)

    return Difference(names, value, limits)


def over_seeds(seeds: Sequence[Difference], independent: bool) -> Difference:
    """The mean difference, with no narrower an interval than one seed's unless each seed drew its own data."""
    if len(seeds) == 1:
        return seeds[0]
    names = list(dict.fromkeys(name for seed in seeds for name in seed.names))
    column = {name: position for position, name in enumerate(names)}
    columns = [[column[name] for name in seed.names] for seed in seeds]

    def stack(rows: Sequence[Floats]) -> Floats:
        stacked = np.full((len(seeds), len(names)), np.nan)
        for row, own, values in zip(stacked, columns, rows, strict=True):
            row[own] = values
        return stacked

    values = stack([seed.value for seed in seeds])
    present = np.isfinite(values)
    count = present.sum(axis=0)

    def average(stacked: Floats) -> Floats:
        return np.where(present, stacked, 0).sum(axis=0) / np.where(count > 0, count, np.nan)

    mean = average(values)

    def limits(level: float) -> Interval:
        low, high = (average(stack(side)) for side in zip(*(seed.limits(level) for seed in seeds), strict=True))
        return seeds_interval((low, high), mean, average((values - mean) ** 2), count * 1.0, level, independent)

    return Difference(names, mean, limits)


def judge(family: Sequence[Difference]) -> list[dict[str, Verdict]]:
    """Each difference's verdicts, by name. The chance that any is wrongly called clear is 5% (Bonferroni)."""
    comparisons = sum(int(np.count_nonzero(np.isfinite(each.value))) for each in family)
    verdicts = []
    for each in family:
        all_low, all_high = each.limits(level_for(comparisons))
        columns = (each.value, *each.limits(LEVEL), (all_low > 0) | (all_high < 0))
        rows = zip(each.names, *(column.tolist() for column in columns), strict=True)
        verdicts.append({name: Verdict(value, *others) for name, value, *others in rows if np.isfinite(value)})
    return verdicts
