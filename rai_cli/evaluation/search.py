"""A beam search for the conjunction of conditions whose rows are wrong most clearly more often than expected."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, rel_entr

from rai_cli.arrays import Bools, Floats, Ints
from rai_cli.evaluation.binning import Binned

MOST_COLUMNS = 4  # in one conjunction
FEWEST_ROWS = 10

_MOST_LISTED = 6  # categories that one condition names, so that a group can be read
_BEAM = 20
_COARSE_EDGES = 12
_MARGIN = 1.0  # what a condition must add to the score beyond the best that chance would offer

Test = tuple[int, tuple[int, ...]]  # a column, and the bins that pass
Conjunction = tuple[Test, ...]


@dataclass(frozen=True)
class _Ranges:
    """Runs of bins, by their places among all columns' bins. The beam takes only the best run of each family."""

    column: Ints
    start: Ints
    stop: Ints
    family: Ints
    cost: Floats


class Search:
    """The score is a log likelihood ratio, less for each condition the log of how many were on offer."""

    def __init__(self, columns: Sequence[Binned], wrong: Bools, weights: Floats) -> None:
        self.columns, self.wrong, self.weights = columns, wrong, weights
        self._starts = np.cumsum([0, *(column.size for column in columns)])
        self._codes = np.column_stack([column.codes + at for column, at in zip(columns, self._starts, strict=False)])
        self._rate = weights @ wrong / weights.sum()

    def best(self, expected: Floats) -> tuple[Conjunction, float]:
        """`expected` is each row's chance of being wrong, by what is known so far."""
        self._values = np.array([self.weights, self.weights * self.wrong, self.weights * expected])
        self._totals = self._values.sum(axis=1)
        beam: list[tuple[Conjunction, Ints]] = [((), np.arange(len(self.wrong)))]
        leaders: list[Conjunction] = []
        for _ in range(min(MOST_COLUMNS, len(self.columns))):
            offers = sorted(
                ((score, (*tests, test), rows) for tests, rows in beam for score, test in self._offers(tests, rows)),
                key=lambda offer: -offer[0],
            )
            distinct = {frozenset(tests): (tests, rows) for _, tests, rows in offers[: 2 * _BEAM]}
            beam = [(tests, self._passing(tests[-1:], rows)) for tests, rows in list(distinct.values())[:_BEAM]]
            leaders += [tests for tests, _ in beam[:2]]
        return max(map(self._polished, leaders), key=lambda found: found[1], default=((), -np.inf))

    def _offers(self, tests: Conjunction, rows: Ints) -> list[tuple[float, Test]]:
        ranges = self._coarse
        scores = self._range_scores(self._sums(rows), ranges, tests)
        ranked = np.argsort(-scores, kind="stable")
        first_of_family = np.sort(np.unique(ranges.family[ranked], return_index=True)[1])
        return [(scores[at], self._test(ranges, at)) for at in ranked[first_of_family[:_BEAM]] if scores[at] > -np.inf]

    def _polished(self, tests: Conjunction) -> tuple[Conjunction, float]:
        """Drop, replace or add one condition at a time, now with every edge and with sets of categories."""
        best = self._score(self._values[:, self._passing(tests)].sum(axis=1)[:, None])[0] - self._cost(tests)
        while True:
            bases = [tests[:at] + tests[at + 1 :] for at in range(len(tests))] + [tests] * (len(tests) < MOST_COLUMNS)
            score, better = max((move for base in bases for move in self._moves(base)), key=lambda move: move[0])
            if score <= best + 1e-6:
                return tuple(sorted(tests)), float(best)
            best, tests = score, better

    def _moves(self, base: Conjunction) -> list[tuple[float, Conjunction]]:
        sums, cost = self._sums(self._passing(base)), self._cost(base)
        scores = self._range_scores(sums, self._fine, base)
        moves = [(scores.max(), (*base, self._test(self._fine, int(scores.argmax()))))]
        if base:
            moves.append((self._score(sums[:, : self._starts[1]].sum(axis=1, keepdims=True))[0] - cost, base))
        for at, column in enumerate(self.columns):
            if not column.ordered and len(column.values) > 2 and at not in dict(base):
                own = sums[:, self._starts[at] : self._starts[at] + len(column.values)]
                order = np.argsort(-(own[1] - own[2]) / np.maximum(own[0], 1e-300), kind="stable")
                scores = self._score(own[:, order].cumsum(axis=1)) - self._set_costs(len(order))
                scores[_MOST_LISTED : max(0, len(order) - _MOST_LISTED - 1) if column.is_complete else None] = -np.inf
                chosen = tuple(sorted(order[: scores.argmax() + 1].tolist()))
                moves.append((scores.max() - cost, (*base, (at, chosen))))
        return moves

    def _passing(self, tests: Conjunction, rows: Ints | None = None) -> Ints:
        rows = np.arange(len(self.wrong)) if rows is None else rows
        for at, bins in tests:
            passes = np.zeros(self.columns[at].size, dtype=bool)
            passes[list(bins)] = True
            rows = rows[passes[self.columns[at].codes[rows]]]
        return rows

    def _sums(self, rows: Ints) -> Floats:
        """The rows' weight, mistakes and expected mistakes in every bin of every column."""
        codes, width = self._codes[rows].ravel(), len(self.columns)
        return np.array([np.bincount(codes, each.repeat(width), self._starts[-1]) for each in self._values[:, rows]])

    def _range_scores(self, sums: Floats, ranges: _Ranges, base: Conjunction) -> Floats:
        running = np.hstack([np.zeros((3, 1)), sums.cumsum(axis=1)])
        scores = self._score(running[:, ranges.stop] - running[:, ranges.start]) - ranges.cost - self._cost(base)
        for at, _ in base:
            scores[ranges.column == at] = -np.inf
        return scores

    def _score(self, sums: Floats) -> Floats:
        n, wrong, expected = sums
        others = self._totals[0] - n
        scores = np.full(len(n), -np.inf)
        at = np.flatnonzero((n >= FEWEST_ROWS) & (others >= 1) & (wrong > np.maximum(expected, self._rate * n) + 1e-6))
        n, wrong, expected = sums[:, at]
        inside = rel_entr(wrong, expected + 1e-9) + rel_entr(np.maximum(n - wrong, 0), n - expected + 1e-9)
        scores[at] = inside + (wrong - expected) ** 2 / (2 * others[at] * self._rate * (1 - self._rate))
        return scores

    def _test(self, ranges: _Ranges, at: int) -> Test:
        column = int(ranges.column[at])
        return column, tuple(range(ranges.start[at] - self._starts[column], ranges.stop[at] - self._starts[column]))

    def _cost(self, tests: Conjunction) -> float:
        return float(sum(self._run_costs(self.columns[at], bins[0], bins[-1] + 1, len(bins)) for at, bins in tests))

    def _run_costs(self, column: Binned, start: Ints | int, stop: Ints | int, count: Ints | int) -> Floats:
        size = len(column.values)
        if not column.ordered:
            return np.append(self._set_costs(size), self._set_costs(1))[np.where(start == size, -1, count - 1)]
        free_ends = np.where(start == size, 0, np.add(start > 0, stop < size, dtype=int))
        return _MARGIN + np.log(len(self.columns)) + free_ends * np.log(min(max(size, 2), _COARSE_EDGES))

    def _set_costs(self, size: int) -> Floats:
        """Of choosing 1, 2, ... of so many categories."""
        chosen = np.arange(1, size + 1)
        ways = gammaln(size + 1) - gammaln(chosen + 1) - gammaln(size - chosen + 1)
        return _MARGIN + np.log(len(self.columns)) + ways

    @cached_property
    def _coarse(self) -> _Ranges:
        return self._ranges(_COARSE_EDGES)

    @cached_property
    def _fine(self) -> _Ranges:
        return self._ranges(None)

    def _ranges(self, most_edges: int | None) -> _Ranges:
        parts = []
        for at, (column, offset) in enumerate(zip(self.columns, self._starts, strict=False)):
            size = len(column.values)
            start, stop = np.arange(size + 1), np.arange(size + 1) + 1  # each category, and the missing values
            family = start
            if column.ordered and size:
                spread = np.linspace(0, size, min(most_edges or size, size) + 1).round().astype(int)
                edges = np.union1d(spread, [1, size - 1])
                low, high = np.triu_indices(len(edges), 1)
                narrow = np.arange(size - 1)  # so that a thin slice is not lost between coarse edges
                start, stop = np.r_[edges[low], narrow, size], np.r_[edges[high], narrow + 2, size + 1]
                family = np.where(start == 0, 0, np.where(stop == size, 1, 2))
            cost = self._run_costs(column, start, stop, stop - start)
            parts.append((np.full(len(start), at), start + offset, stop + offset, family + offset, cost))
        return _Ranges(*map(np.concatenate, zip(*parts, strict=True)))
