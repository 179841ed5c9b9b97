"""The linear program behind `parity`: for each cell, the share of its rows that each threshold decides."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from rai_cli.basics.arrays import Bools, Floats, Ints
from rai_cli.errors import InputError

_OVERSTEP = 100.0  # the price of a gap beyond its bounds, which keeps the program feasible


@dataclass
class Flagged:
    """Cells by thresholds: the weight of the negatives and of the positives that each flags. The first flags all."""

    negatives: Floats
    positives: Floats

    @classmethod
    def of(cls, cell: Ints, place: Ints, shape: tuple[int, int], weights: Floats, positive: Floats) -> Self:
        """`place` is the highest threshold that flags each row, and `positive` its label or its chance."""
        sums = (
            np.bincount(cell * shape[1] + place, weights * each, np.prod(shape)) for each in (1 - positive, positive)
        )
        return cls(*(each.reshape(shape)[:, ::-1].cumsum(axis=1)[:, ::-1] for each in sums))

    def smoothed(self, share: float) -> Self:
        """Each cell gets that share of everyone too, so that a threshold between its few rows is not arbitrary."""
        return type(self)(*(each + share * each.sum(axis=0) for each in (self.negatives, self.positives)))

    def under(self, shares: Floats) -> Floats:
        """Each cell's flagged negatives, and then each cell's flagged positives."""
        return np.concatenate([(each * shares).sum(axis=1) for each in (self.negatives, self.positives)])

    def gaps(self, holds: Bools, among: Floats) -> Floats:
        """The matrix that takes `under` to each group's flagged share minus everyone's.

        `holds` is constraints by cells, and `among` says for each whether it counts negatives, and positives.
        """
        totals = np.concatenate([self.negatives[:, 0], self.positives[:, 0]])
        counted = among.repeat(holds.shape[1], axis=1)
        inside = np.tile(holds, 2) * counted
        return inside / (inside @ totals)[:, None] - counted / (counted @ totals)[:, None]


def cheapest(flagged: Flagged, miss: float, gaps: Floats, low: Floats, high: Floats, total: float | None) -> Floats:
    """The shares, cells by thresholds, of least cost with the gaps within bounds and perhaps that `total` flagged."""
    (cells, cuts), count = flagged.negatives.shape, len(gaps)
    sums, slack = sparse.kron(sparse.eye_array(cells), np.ones((1, cuts)), "csr"), sparse.eye_array(count)
    counts = sparse.vstack([sums.multiply(each.ravel()) for each in (flagged.negatives, flagged.positives)])
    # The variables are the shares, what they flag in each cell, and the overstep of each constraint.
    equalities = [[sums, None, sparse.csr_array((cells, count))], [counts, -sparse.eye_array(2 * cells), None]]
    sides = [np.ones(cells), np.zeros(2 * cells)]
    if total is not None:
        equalities.append([None, sparse.csr_array(np.ones((1, 2 * cells))), None])
        sides.append(np.array([total]))
    nothing, whole = (
        sparse.csr_array((count, cells * cuts)),
        flagged.negatives[:, 0].sum() + miss * flagged.positives[:, 0].sum(),
    )
    found = linprog(
        np.concatenate([np.zeros(cells * cuts), np.repeat([1, -miss], cells), np.full(count, _OVERSTEP * whole)]),
        sparse.block_array([[nothing, sparse.csr_array(sign * gaps), -slack] for sign in (1, -1)]),
        np.concatenate([high, -low]),
        sparse.block_array(equalities),
        np.concatenate(sides),
    )
    if not found.success:
        raise InputError(f"No thresholds were found ({found.message}). Use fewer groups, or a wider gap.")
    shares = found.x[: cells * cuts].reshape(cells, cuts)
    return np.where(shares > 1e-6, shares, 0)
