"""A constant, and a table of points."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rai_cli.basics.arrays import Bools, Floats, Ints, Matrix, n_rows
from rai_cli.errors import InputError
from rai_cli.hypotheses.plain.base import Plain


@dataclass(eq=False)
class Constant(Plain):
    values: Floats

    def outputs(self, X: Matrix) -> Floats:
        return np.tile(self.values, (n_rows(X), 1))


@dataclass(eq=False)
class Lookup(Plain):
    """A label, 0 or 1, for each point."""

    labels: Bools

    def outputs(self, X: Matrix) -> Floats:
        return np.eye(2)[self.labels[point_numbers(X, len(self.labels))].astype(np.intp)]


def point_numbers(X: Matrix, count: int) -> Ints:
    points = (X[:, [0]].toarray() if sparse.issparse(X) else X)[:, 0]
    if not np.isin(points, np.arange(count)).all():
        raise InputError(f"The first feature must be a point's number, from 0 to {count - 1}.")
    return points.astype(np.intp)
