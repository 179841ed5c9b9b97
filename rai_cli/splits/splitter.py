"""The one splitter: of test rows, validation rows, folds, and the halves that screens and searches use."""

import warnings
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Array, Ints, first_rows, renumber
from rai_cli.errors import InputError


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits n rows, and keeps the rows of a cluster on one side."""

    n: int
    cluster: Ints | None = None  # each row's, numbered from 0
    time: Array | None = None  # if given, the rows held out are the latest

    def take(self, rows: Ints) -> Self:
        return type(self)(len(rows), *(each if each is None else each[rows] for each in (self.cluster, self.time)))

    def units(self) -> tuple[Ints, int]:
        """Each row's cluster, or else the row itself, numbered without gaps; and how many there are."""
        if self.cluster is None:
            return np.arange(self.n), self.n
        used, unit = renumber(self.cluster, int(self.cluster.max(initial=0)) + 1)
        return unit, len(used)

    def hold_out(self, size: float, seed: int) -> tuple[Ints, Ints]:
        """The rows kept, and those held out. `size` is their share or, from 1 up, their number.

        It is scikit-learn's `train_test_split`, or with clusters its `GroupShuffleSplit`. It is written out so that
        reading data need not wait for that import. A split by time may part a cluster: see `unseen`.
        """
        share = size if size < 1 else size / max(self.n, 1)
        if self.time is not None:
            return self._latest(share)
        unit, count = self.units()
        held = ceil(share * count) if size < 1 else round(share * count)
        order = np.random.RandomState(seed).permutation(count)
        if self.cluster is None:
            return order[held:], order[:held]
        is_held = np.zeros(count, dtype=bool)
        is_held[order[:held]] = True
        return np.flatnonzero(~is_held[unit]), np.flatnonzero(is_held[unit])

    def _latest(self, share: float) -> tuple[Ints, Ints]:
        """The rows of one moment stay together, so the cut is at the change of time nearest to the share."""
        assert self.time is not None
        moments, counts = np.unique(self.time, return_counts=True)
        if len(moments) < 2:
            raise InputError("The rows to split by time all have the same time. Check dataset.time, or leave it out.")
        later = self.time > moments[np.abs(counts.cumsum()[:-1] - (1 - share) * self.n).argmin()]
        return np.flatnonzero(~later), np.flatnonzero(later)

    def unseen(self, rows: Ints, seen: Ints) -> Ints:
        """Those of the rows whose cluster has no row among `seen`."""
        return rows if self.cluster is None else rows[~np.isin(self.cluster[rows], self.cluster[seen])]

    def folds(self, count: int, seed: int, strata: Ints | None = None) -> Ints:
        """A fold for each row, dealt so that every stratum is spread evenly. A cluster is in its first row's."""
        unit, n_units = self.units()
        shuffled = np.random.default_rng(seed).permutation(n_units)
        if strata is not None:  # numbered afresh, so that no other row has a bearing on their order
            stratum = pd.factorize(strata if self.cluster is None else strata[first_rows(unit)])[0]
            shuffled = shuffled[np.argsort(stratum[shuffled], kind="stable")]
        fold = np.empty(n_units, dtype=np.intp)
        fold[shuffled] = np.arange(n_units) % count
        return fold[unit]

    def folds_of(self, cv: Any, X: Any, y: Array) -> Ints:
        """The folds of a scikit-learn splitter, or of a list of its (train, test) pairs."""
        fold, times_held = np.zeros(self.n, dtype=np.intp), np.zeros(self.n, dtype=int)
        is_partition = True
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            splits = list(cv.split(X, y, self.cluster) if hasattr(cv, "split") else cv)
        for number, (train, test) in enumerate(splits):
            fold[test] = number
            times_held[test] += 1
            is_partition &= len(train) + len(test) == self.n
        if not (is_partition and (times_held == 1).all() and fold.any()):
            raise InputError("cv must hold each row out once and train on all the others, as KFold and GroupKFold do.")
        unit, _ = self.units()
        if (fold != fold[first_rows(unit)][unit]).any():
            raise InputError(
                "cv parts the rows of a cluster. Use GroupKFold, or cluster=False if rows are independent."
            )
        return fold
