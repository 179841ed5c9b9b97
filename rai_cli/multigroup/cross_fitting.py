"""Group models as they do on training rows that they were not fitted to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import joblib
import numpy as np

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.hypotheses.fitting import Hypothesis, fits_tallies
from rai_cli.losses import Loss
from rai_cli.multigroup.fits import MEMORY, fit_groups, route
from rai_cli.multigroup.threads import side_by_side, threads_for
from rai_cli.sample import Predictor, Rows, Sample


@dataclass(eq=False)
class CrossFitted:
    """Stands in for a model on its own training rows: each is predicted by a fit that never saw it."""

    models: Sequence[Predictor]
    fold: Ints  # which model predicts each row of the source

    def predict_rows(self, rows: Rows) -> Array:
        return route(rows, self.fold[rows.positions], [model.predict_rows for model in self.models])

    def proba_rows(self, rows: Rows) -> Floats:
        return route(rows, self.fold[rows.positions], [model.proba_rows for model in self.models])


@dataclass(eq=False)
class _Recorded:
    """All that one loss will ask of a model, about some rows. A forest itself is thousands of times as large."""

    positions: Ints  # in the source, rising
    outputs: Array

    @classmethod
    def of(cls, model: Predictor, rows: Rows, loss: Loss) -> Self:
        order = np.argsort(rows.positions)
        return cls(rows.positions[order], loss.output(model, rows)[order])

    def predict_rows(self, rows: Rows) -> Array:
        return self.outputs[np.searchsorted(self.positions, rows.positions)]

    proba_rows = predict_rows


def in_source(sample: Sample, fold: Ints) -> Ints:
    """The sample's folds, by row of its source."""
    spread = np.zeros(len(sample.source), dtype=np.intp)
    spread[sample.positions] = fold
    return spread


def fits_by_fold(sample: Sample, estimator: Any, folds: int, seed: int) -> list[list[Hypothesis]]:
    """For each of `sample.folds(folds, seed)`, the group fits that never saw it."""
    key = "fits by fold", joblib.hash(estimator), sample.membership.groups, folds, seed
    return sample.shared(key, lambda: list(_fits_without(sample, estimator, sample.folds(folds, seed), folds)))


def cross_fit_groups(
    sample: Sample, estimator: Any, folds: int, seed: int, loss: Loss, everywhere: bool = False
) -> list[CrossFitted]:
    """Stand-ins that give what `loss` judges, each on its own group's rows or else `everywhere`."""
    membership = sample.membership
    asked = len(sample) * len(membership.groups) if everywhere else membership.sizes.sum()
    width = sample.n_classes if sample.n_classes and loss.reads_probabilities else 1
    records = not fits_tallies(estimator) and 8 * (1 + width) * asked <= MEMORY

    def recorded(fold: Ints) -> Iterator[list[_Recorded]]:
        fits = _fits_without(sample, estimator, fold, folds)
        return (_record(next(fits), sample.take(np.flatnonzero(fold == k)), loss, everywhere) for k in range(folds))

    def compute() -> list[CrossFitted]:
        fold = sample.folds(folds, seed)
        by_fold = recorded(fold) if records else fits_by_fold(sample, estimator, folds, seed)
        spread = in_source(sample, fold)
        return [CrossFitted(models, spread) for models in zip(*by_fold, strict=True)]

    scope = (loss.name, everywhere) if records else None
    return sample.shared(("cross fits", joblib.hash(estimator), membership.groups, folds, seed, scope), compute)


def _record(models: list[Hypothesis], held_out: Sample, loss: Loss, everywhere: bool) -> list[_Recorded]:
    def of_group(g: int) -> _Recorded:
        return _Recorded.of(models[g], held_out if everywhere else held_out.take(held_out.membership.rows(g)), loss)

    sizes = {g: len(held_out) if everywhere else size for g, size in enumerate(held_out.membership.sizes)}
    return side_by_side(of_group, sizes, threads_for(models[0], held_out.threads))


def _fits_without(sample: Sample, estimator: Any, fold: Ints, folds: int) -> Iterator[list[Hypothesis]]:
    near = fit_groups(sample, estimator) if fits_tallies(estimator) else None
    for held_out in range(folds):
        others = sample.take(np.flatnonzero(fold != held_out))
        yield fit_groups(others if others.group_weights[0] else sample, estimator, near)
