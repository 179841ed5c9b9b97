"""Cross-fitting: each training row is predicted by a fit that never saw it."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from rai_cli.basics.arrays import Array, Floats, Ints, renumber
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.rows import Rows, route
from rai_cli.fitting.sample import Sample
from rai_cli.fitting.threads import side_by_side
from rai_cli.metrics.metric import Predictor

T = TypeVar("T")


@dataclass(eq=False)
class Fold:
    number: int
    train_rows: Ints
    train: Sample
    held: Sample


@dataclass(eq=False)
class CrossFitted:
    """Stands in for a model on its own training rows."""

    models: Sequence[Predictor]
    fold: Ints  # which model predicts each row of the source

    def predict_rows(self, rows: Rows) -> Array:
        return route(rows, self.fold[rows.positions], [model.predict_rows for model in self.models])

    def proba_rows(self, rows: Rows) -> Floats:
        return route(rows, self.fold[rows.positions], [model.proba_rows for model in self.models])


@dataclass(eq=False)
class Recorded:
    """All that will be asked of a model, about some rows. A forest itself is thousands of times as large."""

    positions: Ints  # in the source, rising
    outputs: Array

    @classmethod
    def of(cls, rows: Rows, outputs: Array) -> Self:
        order = np.argsort(rows.positions)
        return cls(rows.positions[order], outputs[order])

    def predict_rows(self, rows: Rows) -> Array:
        return self.outputs[np.searchsorted(self.positions, rows.positions)]

    proba_rows = predict_rows


class Folds:
    """A sample, dealt into folds. They are dealt once and keep their caches, so algorithms share the folds' fits."""

    def __init__(self, sample: Sample, fold: Ints) -> None:
        used, self.fold = renumber(fold, int(fold.max(initial=0)) + 1)
        self.sample, self.key = sample, hashlib.sha256(self.fold.tobytes()).digest()
        self._caches = sample.cache.once(("folds", self.key), lambda: [FitCache() for _ in used])
        self._ready: list[Fold] = []

    @classmethod
    def of(cls, sample: Sample, count: int, seed: int) -> Self:
        return cls(sample, sample.folds(count, seed))

    def held_ready(self) -> Self:
        """For fitting again and again: each fold's rows are then gathered once, and kept."""
        self._ready = list(self)
        return self

    def __iter__(self) -> Iterator[Fold]:
        return iter(self._ready) if self._ready else self._gathered()

    def _gathered(self) -> Iterator[Fold]:
        sample = self.sample
        for number, cache in enumerate(self._caches):
            train, held = np.flatnonzero(self.fold != number), np.flatnonzero(self.fold == number)
            if not sample.row_weights[train].any():  # there is nothing else to learn from
                train = np.arange(len(sample))
            yield Fold(number, train, replace(sample.take(train), cache=cache), sample.take(held))

    def __len__(self) -> int:
        return len(self._caches)

    def stand_in(self, models: Sequence[Predictor]) -> CrossFitted:
        """For a model of which these are the fits without each fold."""
        return CrossFitted(models, self._by_source_row)

    def cross_fit(self, fit: Callable[[Fold], Predictor], is_slow: bool = False) -> CrossFitted:
        return self.stand_in(self.map(fit, is_slow))

    def map(self, work: Callable[[Fold], T], is_slow: bool = False) -> list[T]:
        """Slow work takes any spare threads."""
        if not is_slow or self.sample.threads == 1:
            return list(map(work, self))
        folds = list(self)
        return side_by_side(
            lambda at: work(folds[at]), {at: len(fold.train) for at, fold in enumerate(folds)}, self.sample.threads
        )

    @cached_property
    def _by_source_row(self) -> Ints:
        spread = np.zeros(len(self.sample.source), dtype=np.intp)
        spread[self.sample.positions] = self.fold
        return spread
