"""Multiaccuracy (Kim, Ghorbani & Zou 2019) and multicalibration (Hébert-Johnson, Kim, Reingold & Rothblum 2018)."""

import warnings
from numbers import Real
from typing import Any, ClassVar

import joblib
import numpy as np
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import validate_data

from rai_cli.arrays import Array, Floats, Matrix
from rai_cli.base import Learner
from rai_cli.errors import InputError, check_count
from rai_cli.hypotheses.features import Features
from rai_cli.hypotheses.fitting import Hypothesis, fits_tallies
from rai_cli.multigroup.calibration.boosting import PREDICTED, Step, Threshold, boost, replay
from rai_cli.multigroup.calibration.metrics import BINS
from rai_cli.multigroup.calibration.scores import ColumnScores, FrozenScores
from rai_cli.multigroup.fits import fit_overall
from rai_cli.sample import Rows, Sample

_FALSE_ALARM = 0.05  # the chance of any step, if the scores are right to begin with


class PostProcessor(Learner):
    """Shifts a model's scores on sets of rows where they are wrong on average, until there is no such set.

    Parameters
    ----------
    estimator : gives the scores. To keep a fitted model as it is, pass `sklearn.frozen.FrozenEstimator(model)`,
        and fit on rows that the model has not seen.
    scores : instead, the column that holds each row's chance of the second class, in X or in `groups=`.
    tolerance : "significant": shift a set while its mean residual is beyond chance, allowing for the number of
        sets. A number a: while |mean residual| times its share of the rows is above a, as in the papers.
    folds : the steps are learned from scores cross-fitted on this many folds. 1: from training scores.
    max_steps : a safeguard; reaching it gives a ConvergenceWarning.
    groups, loss, random_state : see `Learner`.

    Attributes
    ----------
    base_ : what gives the initial scores.
    steps_ : the shifts, in the order in which predictions replay them.
    """

    routes_by_group: ClassVar[bool] = True
    bins = 1
    base_: Hypothesis | FrozenScores | ColumnScores

    def __init__(
        self,
        estimator: Any = None,
        *,
        groups: Any = None,
        scores: str | None = None,
        tolerance: float | str = "significant",
        folds: int = 3,
        max_steps: int = 1_000,
        loss: str = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(estimator, groups=groups, loss=loss, random_state=random_state)
        self.scores = scores
        self.tolerance = tolerance
        self.folds = folds
        self.max_steps = max_steps

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if sample.classes is None or not hasattr(self._given_estimator(), "predict_proba"):
            raise InputError(f"{type(self).__name__} needs a classifier with probabilities, such as logistic.")
        if self.tolerance != "significant" and not (isinstance(self.tolerance, Real) and float(self.tolerance) > 0):
            raise InputError(f"tolerance must be a positive number or 'significant', not {self.tolerance!r}.")
        for name in ("bins", "folds", "max_steps"):
            check_count(name, getattr(self, name))
        if self.scores is not None:
            if sample.n_classes != 2:
                raise InputError(f"One column of scores describes two classes, and there are {sample.n_classes}.")
            ColumnScores(self.scores).proba_rows(sample)

    def _fit(self, sample: Sample) -> None:
        if self.scores is not None:
            self.base_ = ColumnScores(self.scores)
        elif self._is_frozen():
            self.base_ = FrozenScores.of(self.estimator, self.classes_)
        else:
            self.base_ = fit_overall(sample, self._base())
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        problem = self._honest_scores(sample), sample.y, weights, sample.membership, self.bins
        self.steps_, self.converged_ = boost(*problem, self._threshold(weights), self.max_steps)
        if not self.converged_:
            message = f"{type(self).__name__} stopped at max_steps={self.max_steps}. Raise it, or the tolerance."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def proba_rows(self, rows: Rows) -> Floats:
        position = {group: g for g, group in enumerate(rows.membership.groups)}
        membership = rows.membership.select([position[group] for group in self.groups_])
        return replay(self.steps_, self.base_.proba_rows(rows), membership, self.bins)

    def predict_rows(self, rows: Rows) -> Array:
        return self.proba_rows(rows).argmax(axis=1)

    def _honest_scores(self, sample: Sample) -> Floats:
        """A flexible model is too sure of the rows that it was fitted to, so each is scored by one that was not."""
        overall, count = self.base_, min(self.folds, len(sample))
        if count == 1 or not isinstance(overall, Hypothesis):
            return overall.proba_rows(sample)
        estimator = self._base()

        def cross_fitted() -> Floats:
            fold = sample.folds(count, self.seed_)
            scores = overall.proba_rows(sample)
            for held_out in range(count):
                others, own = sample.take(np.flatnonzero(fold != held_out)), np.flatnonzero(fold == held_out)
                if others.group_weights[0]:
                    model = others.fit(estimator, start=overall if fits_tallies(estimator) else None)
                    scores[own] = model.proba_rows(sample.take(own))
            return scores

        return sample.shared(("cross-fitted scores", joblib.hash(estimator), count, self.seed_), cross_fitted)

    def _threshold(self, weights: Floats) -> Threshold:
        if not isinstance(self.tolerance, str):
            constant = self.tolerance * weights.sum()
            return lambda size, variance: constant
        one_row = weights @ weights / weights.sum()

        def beyond_chance(size: Floats, variance: Floats) -> Floats:
            z = -ndtri(_FALSE_ALARM / 2 / np.count_nonzero(size > 1e-9 * one_row))
            return z * np.sqrt(np.maximum(variance, 0) + one_row**2)  # one surprising row must not earn a step

        return beyond_chance

    def _is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def _needs_encoding(self, X: Matrix) -> bool:
        return not self._is_frozen() and super()._needs_encoding(X)

    def _features(self, X: Matrix, reset: bool) -> tuple[Matrix, Features]:
        if not self._is_frozen():
            return super()._features(X, reset)
        X = X.tocsr() if hasattr(X, "tocsr") else X if hasattr(X, "shape") else np.asarray(X)
        return X, Features.of(validate_data(self, X, reset=reset, skip_check_array=True))  # as the model takes it

    def describe(self) -> str:
        return "\n".join(map(self._in_words, self.steps_)) or "No set of rows is off by enough to shift its scores."

    def _in_words(self, step: Step) -> str:
        chance = f"P({'predicted class' if step.label == PREDICTED else self.classes_[step.label]})"
        within = f" and {step.bin / self.bins:.2g} <= {chance} < {(step.bin + 1) / self.bins:.2g}" * (self.bins > 1)
        return f"if {self.groups_[step.group].describe()}{within}: {chance} {step.shift:+.4f}"

    def trace(self) -> dict[str, Any]:
        steps = [vars(step) | {"group": self.groups_[step.group].name} for step in self.steps_]
        return {
            "stopped": "no set is off by more than its tolerance" if self.converged_ else "max_steps",
            "steps": steps,
        }


class Multiaccuracy(PostProcessor):
    """Scores whose mean is right on every group, by adding each group's mean residual in turn.

    With a tolerance a it ends, within 2/a² steps, with |mean(g · (y − p))| ≤ a for every group and class on the
    scores that it learned from. The paper updates by multiplying. For the parameters, see `PostProcessor`.
    """


class Multicalibration(PostProcessor):
    """Scores whose mean is right on every group, within every bin of the score. Rows change bins as they move.

    With a tolerance a it ends, within 2/a² steps, with |mean(g · bin · (y − p))| ≤ a for every group, class and
    bin on the scores that it learned from. That does not bound a group's excess error.

    Parameters
    ----------
    bins : how many equal bins of [0, 1]. For the others, see `PostProcessor`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        groups: Any = None,
        bins: int = BINS,
        scores: str | None = None,
        tolerance: float | str = "significant",
        folds: int = 3,
        max_steps: int = 1_000,
        loss: str = "auto",
        random_state: Any = 0,
    ) -> None:
        shared: dict[str, Any] = {"groups": groups, "loss": loss, "random_state": random_state}
        super().__init__(estimator, scores=scores, tolerance=tolerance, folds=folds, max_steps=max_steps, **shared)
        self.bins = bins
