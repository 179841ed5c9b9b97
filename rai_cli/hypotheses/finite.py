"""A hypothesis class that is written out in full."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rai_cli.basics.arrays import Array, Bools, Floats, Matrix
from rai_cli.errors import InputError
from rai_cli.hypotheses.plain.simple import point_numbers
from rai_cli.hypotheses.tallied import TalliedClassifier


class Finite(TalliedClassifier):
    """The listed hypothesis with the least weighted 0-1 loss; the first, in a tie.

    Parameters
    ----------
    hypotheses : hypotheses by points, of 0 and 1. The first feature is a point's number, from 0.
    """

    minimises = "zero_one"

    def __init__(self, hypotheses: ArrayLike = ((0,), (1,))) -> None:
        self.hypotheses = hypotheses

    def table(self) -> Bools:
        table = np.asarray(self.hypotheses)
        if table.ndim != 2 or not table.size or not np.isin(table, (0, 1)).all():
            raise InputError("hypotheses must be a table of 0 and 1, with one row for each hypothesis.")
        return table == 1

    def votes(self, X: Matrix) -> Bools:
        """Rows by hypotheses: what each predicts."""
        table = self.table()
        return table.T[point_numbers(X, table.shape[1])]

    def fit_tallies(self, X: Matrix, tallies: Floats, start: Self | None = None) -> Self:
        if tallies.shape[1] != 2:
            raise InputError(f"Finite needs two classes, and there are {tallies.shape[1]}.")
        self.n_features_in_, self.classes_ = X.shape[1], np.arange(2)
        self.chosen_ = int(((tallies[:, 0] - tallies[:, 1]) @ self.votes(X)).argmin())
        return self

    def predict(self, X: Matrix) -> Array:
        X = self._checked(X)
        return self.classes_[self.votes(X)[:, self.chosen_].astype(np.intp)]

    def predict_proba(self, X: Matrix) -> Floats:
        return (self.predict(X)[:, None] == self.classes_).astype(float)
