"""A threshold on one model's score for each combination of groups."""

from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Array, Bools, Floats, Ints
from rai_cli.fitting.rows import Rows
from rai_cli.groups import Group
from rai_cli.metrics.metric import Predictor

_SCRAMBLE = 1_000 * np.pi


@dataclass(eq=False)
class Thresholds:
    """Where no one threshold gives a cell the rates that it needs, its rows are shared out among several."""

    base: Predictor
    positive: int
    groups: tuple[Group, ...]
    cells: Bools  # cells by groups, the largest cell first
    cuts: Floats  # cells by any number: a score from here up is flagged
    shares: Floats  # of the cell's rows, for each of those

    def proba_rows(self, rows: Rows) -> Floats:
        return self.base.proba_rows(rows)

    def predict_rows(self, rows: Rows) -> Array:
        flagged = self.flags(self.proba_rows(rows)[:, self.positive], rows)
        return np.where(flagged, self.positive, 1 - self.positive)

    def flags(self, scores: Floats, rows: Rows) -> Bools:
        cell = self._cell(rows)
        chosen = (self.shares.cumsum(axis=1)[cell, :-1] < _lots(scores, rows)[:, None]).sum(axis=1)
        return scores >= self.cuts[cell, chosen]

    def _cell(self, rows: Rows) -> Ints:
        """A combination of groups that training lacked takes the nearest one's thresholds."""
        own = rows.membership.only(self.groups)
        return ((2.0 * own.holds.T - 1) @ (2.0 * self.cells.T - 1)).argmax(axis=1)[own.cell]


def _lots(scores: Floats, rows: Rows) -> Floats:
    """A number in [0, 1) from each row's own values, so that it gets the same decision in any batch."""
    X, index = rows.features.for_products
    mixed = scores * _SCRAMBLE
    if getattr(X, "ndim", 2) == 2 and getattr(getattr(X, "dtype", None), "kind", "") == "f":  # not a Pipeline's table
        mixed = mixed + np.nan_to_num(X @ np.random.RandomState(0).random_sample(X.shape[1]))[index] * _SCRAMBLE
    return mixed % 1
