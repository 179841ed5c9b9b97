"""Hypothesis classes that can be listed on a finite set of points: constants, thresholds, stumps and `Finite`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from rai_cli.basics.arrays import Bools, Floats, Ints, Matrix
from rai_cli.errors import InputError
from rai_cli.hypotheses.plain.simple import point_numbers

MAX_ENTRIES = 50_000_000  # of any table that is written out: hypotheses by points, or points by features
_SHATTERING_WORK = 20_000_000


@dataclass
class Cuts:
    """Hypotheses that each predict 1 on one side of a threshold in one column."""

    column: Ints
    threshold: Floats
    above: Bools

    def __len__(self) -> int:
        return len(self.column)

    def take(self, chosen: Any) -> Self:
        return type(self)(self.column[chosen], self.threshold[chosen], self.above[chosen])

    def label(self, points: Floats) -> Bools:
        """Hypotheses by points."""
        check_entries(len(self), "hypotheses", len(points), "points")
        labels = np.empty((len(self), len(points)), dtype=bool)
        for column in np.unique(self.column):
            own = self.column == column
            labels[own] = (points[:, column] > self.threshold[own, None]) == self.above[own, None]
        return labels

    def consistent(self, points: Floats, y: Bools) -> Self:
        """Those that make no error. A cut is right on a class if it is right on that class's extremes."""
        right = np.ones(len(self), dtype=bool)
        for label in np.unique(y):
            own = points[y == label]
            for extreme in own.min(axis=0), own.max(axis=0):
                right &= ((extreme[self.column] > self.threshold) == self.above) == label
        return self.take(right)


@dataclass
class Listing:
    """A class, as cuts of the `points` that rows are to it. By default, that of stumps."""

    feature: int | None = None  # the only one that may be cut
    table: Bools | None = None  # hypotheses by points, for a class that is written out
    is_constant: bool = False

    def points(self, X: Matrix) -> Floats:
        """What the class can see of each row."""
        if self.table is not None:
            return self.table.T[point_numbers(X, self.table.shape[1])].astype(float)
        if self.is_constant:
            return np.zeros((X.shape[0], 1))
        if (feature := self.feature) is not None:
            if feature not in range(X.shape[1]):
                raise InputError(f"feature must be a position from 0 to {X.shape[1] - 1}, not {feature!r}.")
            X = X[:, [feature]]
        check_entries(X.shape[0], "rows", X.shape[1], "features")
        return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)

    def hypotheses(self, points: Floats) -> Cuts:
        """At least one for each way in which the class can label these points. Thresholds lie midway."""
        width = points.shape[1]
        if self.table is not None:
            return Cuts(np.arange(width), np.full(width, 0.5), np.ones(width, dtype=bool))
        thresholds = [np.array([np.inf]), *map(_midpoints, points.T)]  # the first gives the constants
        column = np.repeat([0, *range(width)], list(map(len, thresholds)))
        return Cuts(column.repeat(2), np.concatenate(thresholds).repeat(2), np.tile([True, False], len(column)))

    def labelings(self, points: Floats) -> Bools:
        """The different ways in which the class labels these points, sorted."""
        return distinct(self.hypotheses(points).label(points))[0]

    def dimension(self, points: Floats) -> int:
        """The class's VC dimension on these points, or an upper bound where that would take long to find."""
        if self.table is None and points.shape[1] == 1:
            return min(2, len(np.unique(points)))
        return vc_dimension(self.labelings(points))


def vc_dimension(labelings: Bools) -> int:
    """The size of the largest shattered set of columns; log₂ of the number of labelings if the search is long."""
    most = int(np.log2(len(labelings)))
    largest, work = 0, 0
    # A shattered set: its size, the next column to try, and each labeling's pattern on it.
    stack: list[tuple[int, Any, Ints]] = [(0, 0, np.zeros(len(labelings), dtype=np.intp))]
    while stack and largest < most:
        size, first, pattern = stack.pop()
        largest = max(largest, size)
        if (work := work + labelings.size + 2_000) > _SHATTERING_WORK:
            return most
        parts = [labelings[pattern == each, first:] for each in range(2**size)]
        splits_all = np.all([part.any(axis=0) & ~part.all(axis=0) for part in parts], axis=0)
        stack += [(size + 1, i + 1, 2 * pattern + labelings[:, i]) for i in first + np.flatnonzero(splits_all)]
    return largest


def distinct(table: Bools) -> tuple[Bools, Ints, Ints]:
    """A table's different rows in sorted order, the first place of each, and each row's place among them."""
    packed = np.ascontiguousarray(np.packbits(np.pad(table, ((0, 0), (0, 1))), axis=1))
    _, first, place = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return table[first], first, place


def check_entries(rows: int, of_rows: str, columns: int, of_columns: str) -> None:
    if rows * columns > MAX_ENTRIES:
        raise InputError(
            f"That needs a table of {rows:,} {of_rows} by {columns:,} {of_columns}, and the limit is "
            f"{MAX_ENTRIES:,} entries. Use fewer rows, or algo=consistent_majority, which has no limit."
        )


def _midpoints(column: Floats) -> Floats:
    values = np.unique(column)
    middle = values[:-1] / 2 + values[1:] / 2
    return np.where(middle < values[1:], middle, values[:-1])
