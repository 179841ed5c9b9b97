"""Multiaccuracy (Kim, Ghorbani & Zou 2019) and multicalibration (Hébert-Johnson, Kim, Reingold & Rothblum 2018)."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from rai_cli.arrays import Array, Floats
from rai_cli.base import Learner
from rai_cli.errors import InputError, check_count, check_positive
from rai_cli.losses import LOSSES
from rai_cli.multigroup.calibration.auditing import Correction, audit, get_auditor
from rai_cli.multigroup.calibration.boosting import PREDICTED, Step, Threshold, boost, replay
from rai_cli.multigroup.calibration.metrics import BINS
from rai_cli.multigroup.cross_fitting import cross_fit_groups
from rai_cli.multigroup.given import as_predictor
from rai_cli.multigroup.listed import require_listed_groups
from rai_cli.sample import Predictor, Rows, Sample

_FALSE_ALARM = 0.05  # the chance of any step, if the scores are right to begin with


@dataclass(eq=False, repr=False, kw_only=True)
class PostProcessor(Learner):
    """Shifts a model's scores on sets of rows where they are wrong on average, until there is no such set.

    Parameters
    ----------
    estimator : gives the scores.
    start : instead, a model that is already fitted, which sees X as given and is never refitted, or the name of a
        column of its scores. It should not have been trained on these rows.
    tolerance : "significant": shift a set while its mean residual is beyond chance, allowing for the number of
        sets. A number a: while |mean residual| times its share of the rows is above a, as in the papers.
    auditor : with two classes, first correct what a regressor on the features can find in the residual, which
        needs no groups: "tree", "linear" or any regressor, for at most `rounds` rounds. None: only the groups.
    folds : the steps are learned from scores cross-fitted on this many folds. 1: from training scores.
    max_steps : a safeguard; reaching it gives a ConvergenceWarning.
    groups, loss, random_state : see `Learner`.

    Attributes
    ----------
    base_ : what gives the initial scores.
    corrections_, steps_ : the auditor's changes and the shifts, in the order in which predictions replay them.
    """

    routes_by_group: ClassVar[bool] = True
    _NEVER_CLONED: ClassVar[tuple[str, ...]] = ("start",)

    start: Any = None
    tolerance: float | str = "significant"
    auditor: Any = None
    rounds: int = 20
    folds: int = 3
    max_steps: int = 1_000

    def columns_set_aside(self) -> list[str]:
        return [self.start] if isinstance(self.start, str) else []

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if sample.classes is None or not hasattr(self._given_estimator(), "predict_proba"):
            raise InputError(f"{type(self).__name__} needs a classifier with probabilities, such as logistic.")
        if self.tolerance != "significant":
            check_positive("tolerance", self.tolerance, " or 'significant'")
        for name, count in ("bins", self._bins()), ("folds", self.folds), ("max_steps", self.max_steps):
            check_count(name, count)
        require_listed_groups(self, sample)
        if self.auditor is not None:
            get_auditor(self.auditor)
            check_count("rounds", self.rounds)
            if sample.n_classes != 2:
                raise InputError(f"An auditor needs two classes, and there are {sample.n_classes}. Drop the auditor.")
        if (given := self._given()) is not None:
            as_predictor(given, sample).proba_rows(sample if isinstance(given, str) else sample.take(np.arange(1)))

    def _fit(self, sample: Sample) -> None:
        given = self._given()
        self.base_: Predictor = sample.fit_overall(self._base()) if given is None else as_predictor(given, sample)
        weights = sample.row_weights
        scores, threshold = self._honest_scores(sample), self._threshold(weights)
        self.corrections_: list[Correction] = []
        if self.auditor is not None:
            auditor = get_auditor(self.auditor)
            self.corrections_ = audit(sample, scores[:, 1], auditor, threshold, self.rounds, self.seed_)
        problem = self._corrected(scores, sample), sample.y, weights, sample.membership, self._bins()
        self.steps_, self.converged_ = boost(*problem, threshold, self.max_steps)
        if not self.converged_:
            message = f"{type(self).__name__} stopped at max_steps={self.max_steps}. Raise it, or the tolerance."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def proba_rows(self, rows: Rows) -> Floats:
        membership = rows.membership.only(self.groups_)
        return replay(self.steps_, self._corrected(self.base_.proba_rows(rows), rows), membership, self._bins())

    def predict_rows(self, rows: Rows) -> Array:
        return self.proba_rows(rows).argmax(axis=1)

    def _corrected(self, scores: Floats, rows: Rows) -> Floats:
        chance = scores[:, 1]
        for correction in self.corrections_:
            chance = correction.apply(chance, rows, scores[:, 1])
        return np.column_stack([1 - chance, chance]) if self.corrections_ else scores

    def _honest_scores(self, sample: Sample) -> Floats:
        """A flexible model is too sure of the rows that it was fitted to, so each is scored by one that was not."""
        count = min(self.folds, len(sample))
        if count == 1 or self._given() is not None:
            return self.base_.proba_rows(sample)
        everyone = replace(sample, membership=sample.membership.select([0]))
        return cross_fit_groups(everyone, self._base(), count, self.seed_, LOSSES["brier"])[0].proba_rows(sample)

    def _threshold(self, weights: Floats) -> Threshold:
        if not isinstance(self.tolerance, str):
            constant = float(self.tolerance * weights.sum())
            return lambda size, variance: constant
        one_row = weights @ weights / weights.sum()

        def beyond_chance(size: Floats, variance: Floats) -> Floats:
            z = -ndtri(_FALSE_ALARM / 2 / (int(np.count_nonzero(size > 1e-9 * one_row)) or 1))
            return z * np.sqrt(np.maximum(variance, 0) + one_row**2)  # one surprising row must not earn a step

        return beyond_chance

    def _given(self) -> Any:
        return self.estimator if self.start is None and isinstance(self.estimator, FrozenEstimator) else self.start

    def _bins(self) -> int:
        return 1

    def describe(self) -> str:
        found = [f"add the auditor's correction for {each.region}" for each in self.corrections_]
        return (
            "\n".join([*found, *map(self._in_words, self.steps_)])
            or "No set of rows is off by enough to shift its scores."
        )

    def _in_words(self, step: Step) -> str:
        chance = f"P({'predicted class' if step.label == PREDICTED else self.classes_[step.label]})"
        bins = self._bins()
        below = "<=" if step.bin == bins - 1 else "<"
        within = f" and {step.bin / bins:.3g} <= {chance} {below} {(step.bin + 1) / bins:.3g}" * (bins > 1)
        return f"if {self.groups_[step.group].describe()}{within}: {chance} {step.shift:+.4f}"

    def trace(self) -> dict[str, Any]:
        steps = [vars(step) | {"group": self.groups_[step.group].name} for step in self.steps_]
        return {
            "stopped": "no set is off by more than its tolerance" if self.converged_ else "max_steps",
            "corrections": len(self.corrections_),
            "steps": steps,
        }


class Multiaccuracy(PostProcessor):
    """Scores whose mean is right on every group, by adding each group's mean residual in turn.

    With a tolerance a it ends, within 2/a² steps, with |mean(g · (y − p))| ≤ a for every group and class on the
    scores that it learned from. The paper updates by multiplying. For the parameters, see `PostProcessor`.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class Multicalibration(PostProcessor):
    """Scores whose mean is right on every group, within every bin of the score. Rows change bins as they move.

    With a tolerance a it ends, within 2/a² steps, with |mean(g · bin · (y − p))| ≤ a for every group, class and
    bin on the scores that it learned from. That does not bound a group's excess error.

    Parameters
    ----------
    bins : how many equal bins of [0, 1]. For the others, see `PostProcessor`.
    """

    bins: int = BINS

    def _bins(self) -> int:
        return self.bins
