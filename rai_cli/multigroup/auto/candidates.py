"""The models that `auto` chooses among, each with its outputs on rows that it was not fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.hypotheses import Logistic
from rai_cli.hypotheses.fitting import Hypothesis
from rai_cli.losses import LOSSES
from rai_cli.multigroup.auto.boosted import Boosted
from rai_cli.multigroup.auto.shrunk import Shrunk
from rai_cli.multigroup.cross_fitting import fits_by_fold
from rai_cli.multigroup.fits import fit_groups
from rai_cli.sample import Predictor, Rows, Sample

_PULLS = (0.5, 4.0, 32.0, 256.0, 2048.0)
_FIRST_PULL = 2  # its position


def output(predictor: Predictor, rows: Rows, n_classes: int | None) -> Floats:
    """What can be averaged: numbers, or chances. A model without chances is sure of its label."""
    if n_classes is None:
        return predictor.predict_rows(rows)
    if isinstance(predictor, Hypothesis) and not hasattr(predictor.model, "predict_proba"):
        return np.eye(n_classes)[predictor.predict_rows(rows)]
    return predictor.proba_rows(rows)


def smooth_losses(y: Array, outputs: Floats) -> Floats:
    """Brier or squared loss, which tells two close models apart with far fewer rows than 0-1 loss does."""
    return LOSSES["brier" if outputs.ndim == 2 else "squared"].function(y, outputs)


@dataclass(eq=False)
class Average:
    members: list[Predictor]
    shares: list[float]
    n_classes: int | None

    def proba_rows(self, rows: Rows) -> Floats:
        return np.average([output(each, rows, self.n_classes) for each in self.members], axis=0, weights=self.shares)

    def predict_rows(self, rows: Rows) -> Array:
        mean = self.proba_rows(rows)
        return mean if self.n_classes is None else mean.argmax(axis=1)


@dataclass(eq=False)
class Candidate:
    name: str
    predictor: Predictor
    held_out: Floats  # its cross-fitted outputs, on the rows of `group`
    group: int = 0  # if not ALL, the only one that it is offered to


@dataclass(eq=False)
class CrossFitter:
    sample: Sample
    by_group: Any  # the estimator that is also fitted to each group
    folds: int
    seed: int

    @cached_property
    def _fold(self) -> Ints:
        return self.sample.folds(self.folds, self.seed)

    @cached_property
    def _splits(self) -> list[tuple[Sample, Sample]]:
        masks = (self._fold == fold for fold in range(self.folds))
        return [(self.sample.take(np.flatnonzero(~mask)), self.sample.take(np.flatnonzero(mask))) for mask in masks]

    def overall(self, estimator: Any) -> Candidate:
        name = f"{type(estimator).__name__}, fitted on everyone"
        return Candidate(name, self.sample.fit_overall(estimator), self._held_out(self._overall_by_fold(estimator)))

    def own(self) -> list[Candidate]:
        """Each group's own model."""
        estimator = self.by_group
        fitted = fit_groups(self.sample, estimator)
        by_fold = fits_by_fold(self.sample, estimator, self.folds, self.seed)
        return [
            Candidate(
                f"{type(estimator).__name__}, fitted on {group.name}",
                fitted[g],
                self._held_out([each[g] for each in by_fold], self.sample.membership.rows(g)),
                g,
            )
            for g, group in enumerate(self.sample.membership.groups)
            if g and self.sample.group_weights[g]
        ]

    def shrunk(self, estimator: Logistic) -> list[Candidate]:
        """The pull is chosen on the first fold. There is no candidate if a fold has one class."""
        roots = [each.model for each in self._overall_by_fold(estimator)]
        if not all(isinstance(root, Logistic) for root in roots):
            return []
        others, held_out = self._splits[0]
        first = _descend(
            lambda pull, near: Shrunk.fit(others, roots[0], pull, near),
            lambda model: held_out.weigh(smooth_losses(held_out.y, model.proba_rows(held_out))),
        )
        final = Shrunk.fit(self.sample, self.sample.fit_overall(estimator).model, first.pull, first)
        rest = zip(self._splits[1:], roots[1:], strict=True)
        # Not from `final`: a fit that stops early would carry what that learned from the held-out rows.
        by_fold = [first, *(Shrunk.fit(others, root, first.pull) for (others, _), root in rest)]
        return [Candidate(f"shrunk group models (pull {first.pull:g})", final, self._held_out(by_fold))]

    def boosted(self) -> Candidate:
        """The mean of the folds' models does as well as one more fit would."""
        by_fold: list[Predictor] = [Boosted.fit(*split, self.seed) for split in self._splits]
        mean = Average(by_fold, [1.0] * self.folds, self.sample.n_classes)
        return Candidate("boosted trees", mean, self._held_out(by_fold))

    def blend(self, first: Candidate, second: Candidate, share: float) -> Candidate:
        name = f"{share:.0%} {first.name} + {1 - share:.0%} {second.name}"
        mean = Average([first.predictor, second.predictor], [share, 1 - share], self.sample.n_classes)
        return Candidate(name, mean, share * first.held_out + (1 - share) * second.held_out)

    def _overall_by_fold(self, estimator: Any) -> list[Hypothesis]:
        sample = self.sample
        if estimator is not self.by_group:
            sample = replace(sample, membership=sample.membership.select([0]))
        return [fits[0] for fits in fits_by_fold(sample, estimator, self.folds, self.seed)]

    def _held_out(self, by_fold: Sequence[Predictor], rows: Ints | None = None) -> Floats:
        sample = self.sample
        rows = np.arange(len(sample)) if rows is None else rows
        outputs = np.empty((len(rows), sample.n_classes) if sample.n_classes else len(rows))
        for fold, predictor in enumerate(by_fold):
            own = self._fold[rows] == fold
            outputs[own] = output(predictor, sample.take(rows[own]), sample.n_classes)
        return outputs


def _descend(fit: Callable[[float, Shrunk | None], Shrunk], losses: Callable[[Shrunk], Floats]) -> Shrunk:
    """Weaken the pull while that lowers the loss beyond noise, or else strengthen it while that lowers it at all."""
    best = fit(_PULLS[_FIRST_PULL], None)
    least = losses(best)
    for pulls, z in (_PULLS[:_FIRST_PULL][::-1], 2), (_PULLS[_FIRST_PULL + 1 :], 0):
        for pull in pulls:
            model = fit(pull, best)
            saved = least - (reached := losses(model))
            if saved.sum() <= z * np.linalg.norm(saved):
                break
            best, least = model, reached
        if best.pull != _PULLS[_FIRST_PULL]:
            break
    return best
