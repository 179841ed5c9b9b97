"""Differences between two runs, paired on their test rows, and whether they are more than noise.

Two things make a difference look surer than it is. Splits of one data set share their rows, so `over_seeds` does
not narrow an interval as seeds are added. And among many comparisons some stand out by chance, so `judge` allows
for their number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from rai_cli.arrays import Array, Bools, Floats, Ints
from rai_cli.evaluation.errors import Moments
from rai_cli.evaluation.intervals import LEVEL, Interval
from rai_cli.evaluation.summary import seeds_interval
from rai_cli.groups import Membership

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
    """Two runs' losses on the same test rows. `bounded` losses lie in [0, 1]."""

    def __init__(
        self,
        ours: Array,
        theirs: Array,
        names: Sequence[str],
        cell: Ints,
        holds: Bools,
        weights: Floats | None = None,
        bounded: bool = True,
    ) -> None:
        self.names, self.bounded = names, bounded
        if weights is None and ours.dtype == theirs.dtype == np.uint8:  # 0 or 1: a cell has four kinds of row
            counts = np.bincount(4 * cell.astype(np.intp) + (2 * ours + theirs))
            kinds = np.flatnonzero(counts)
            cell, ours, theirs = kinds // 4, kinds // 2 % 2, kinds % 2
            self._mass = self._squared_mass = counts[kinds].astype(float)
        else:
            self._mass = np.ones(len(cell)) if weights is None else weights
            self._squared_mass = self._mass**2
        self._rows = Membership((), cell.astype(np.intp), holds)
        self._ours, self._theirs = ours.astype(float), theirs.astype(float)
        totals = self._rows.sum_by_group(self._mass)
        self._totals = np.where(totals > 0, totals, np.nan)

    @cached_property
    def by_group(self) -> Difference:
        gaps = self._ours - self._theirs
        mean = self._mean(gaps)
        moments = Moments(mean, np.maximum(self._mean(gaps**2) - mean**2, 0), self._sizes)
        return Difference(self.names, mean, lambda level: moments.difference_interval(self.bounded, level))

    @cached_property
    def worst(self) -> Difference:
        """Our largest group loss minus theirs, without assuming that the groups that look worst truly are."""
        above, below = self._most_above(self._ours, self._theirs), self._most_above(self._theirs, self._ours)
        value = np.nanmax(self._mean(self._ours)) - np.nanmax(self._mean(self._theirs))

        def limits(level: float) -> Interval:
            # It also lies among the groups' own differences, which is tighter for models that nearly agree.
            each = (1 + level) / 2
            low, high = self.by_group.limits(each)
            return np.maximum(-below(each), np.nanmin(low)), np.minimum(above(each), np.nanmax(high))

        return Difference([WORST], np.array([value]), limits)

    def _most_above(self, a: Floats, b: Floats) -> Callable[[float], Floats]:
        """An upper limit on max A − max B, which for any group g is at most the largest A_h − B_g.

        The true worst h is one group, whichever it is, so the h need no allowance. The choice of g does.
        """
        mean_a, mean_b = self._mean(a), self._mean(b)
        variance_b = self._variance(b, mean_b)
        lowest_b = mean_b - 2 * np.sqrt(variance_b)
        g = int(np.nanargmax(lowest_b))
        residual = (b - mean_b[g]) * self._rows.mask(g) / self._totals[g]
        covariance = (self._squared_sum(a * residual) - mean_a * self._squared_sum(residual)) / self._totals
        error = np.sqrt(np.maximum(self._variance(a, mean_a) + variance_b[g] - 2 * covariance, 0))
        present = np.count_nonzero(np.isfinite(mean_a))
        gaps = mean_a - mean_b[g]
        return lambda level: np.array([np.nanmax(gaps - ndtri((1 - level) / 2 / present) * error)])

    @cached_property
    def _sizes(self) -> Floats:
        """Kish's effective sizes."""
        return self._totals**2 / self._rows.sum_by_group(self._squared_mass)

    def _mean(self, values: Floats) -> Floats:
        return self._rows.sum_by_group(self._mass * values) / self._totals

    def _squared_sum(self, values: Floats) -> Floats:
        return self._rows.sum_by_group(self._squared_mass * values)

    def _variance(self, values: Floats, mean: Floats) -> Floats:
        """Of each group's mean, with one more typical row, so that a few rows that all agree do not look certain."""
        spread = (self._squared_sum(values**2) - 2 * mean * self._squared_sum(values)) / self._totals**2
        typical = 1 if self.bounded else self._mean(values**2)[0]
        return np.maximum(spread + mean**2 / self._sizes, 0) + typical / self._sizes**2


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
    comparisons = sum(np.count_nonzero(np.isfinite(each.value)) for each in family)
    verdicts = []
    for each in family:
        all_low, all_high = each.limits(1 - (1 - LEVEL) / max(1, comparisons))
        columns = (each.value, *each.limits(LEVEL), (all_low > 0) | (all_high < 0))
        rows = zip(each.names, *(column.tolist() for column in columns), strict=True)
        verdicts.append({name: Verdict(value, *others) for name, value, *others in rows if np.isfinite(value)})
    return verdicts
