"""A Responsible AI game: the ensemble with the least worst-case loss over a set of row weightings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from rai_cli.basics.arrays import Floats
from rai_cli.basics.settings import check_count, check_not_negative, check_positive
from rai_cli.errors import InputError, unknown
from rai_cli.fitting.sample import Sample
from rai_cli.games.adversary import Adversary
from rai_cli.games.boosting import GeneralisedAdaBoost
from rai_cli.games.bounds import Bounds
from rai_cli.games.corrective import FullyCorrective
from rai_cli.games.ensemble import EnsembleLearner
from rai_cli.games.frank_wolfe import FrankWolfe
from rai_cli.games.oracle import CuttingOracle, Oracle, ShiftingOracle
from rai_cli.games.play import GamePlay
from rai_cli.games.solver import Setting, Solver
from rai_cli.hypotheses.weights import weight_argument
from rai_cli.metrics.metric import Loss
from rai_cli.metrics.predictions import SCORES
from rai_cli.predictors.ensemble import Ensemble
from rai_cli.risks import ChiSquare, GroupRisk, Risk, Simplex

SOLVERS: dict[str, type[Solver]] = {
    "play": GamePlay,
    "fw": FrankWolfe,
    "ga": GeneralisedAdaBoost,
    "lp": FullyCorrective,
}
MAX_ROUNDS = 10_000
_CHOICES = {"solver": tuple(SOLVERS), "response": ("auto", "refit", "shift"), "keep": ("best", "last")}
_ROUNDS, _ROUNDS_IF_EXACT = 10, 50
_PATIENCE = 3  # useless members in a row
_NO_USE = "no new member lowered the risk"

# The automatic η, as a share of the first member's excess of risk over mean loss. A set of groups puts no
# limit on one group's weight, and an inexact learner overshoots when it gets nearly all. Chosen on validation rows.
_SMOOTHING, _SMOOTHING_OF_GROUPS = 0.25, 0.75


@dataclass(eq=False, repr=False, kw_only=True)
class RAIGame(EnsembleLearner):
    """Minimises, over mixtures q of models, the worst weighted loss: max over w in `risk` of <w, l_q>.

    In each round the adversary weights the rows, the base estimator is fitted to those weights, and the solver
    mixes the new member in (Gupta, Zhai, Suggala & Ravikumar 2023). Groups are not needed to predict.

    Parameters
    ----------
    risk : an uncertainty set from `rai_cli.risks`. Default: `ChiSquare(0.95)`.
    solver : "fw" (Frank-Wolfe), "play", "ga" (generalised AdaBoost) or "lp" (fully corrective).
    rounds : the most members to fit. "auto" is 10, or 50 for an exact learner such as `Stump`.
    eta : the smoothing; a smaller one gives up more of the average for the worst case. "auto" takes it from the
        scale of the losses and lowers it round by round.
    folds : judge members by losses cross-fitted in so many folds, or by training losses if 0. "auto" is 3 if
        training losses flatter the first member, except for AdaBoost ("ga" on the simplex).
    response : "refit" fits a model in each round. "shift" reweights one model's class probabilities, which suits
        groups that are classes. "auto" shifts for such groups if the model is linear or a network.
    keep : the "best" round, of least risk, or the "last".
    max_rise : keep only a round whose mean loss is at most this far above the first member's.
    tol : stop when the bounds are this close.

    Attributes
    ----------
    upper_bounds_, mean_losses_ : the ensemble's risk and mean loss after each round.
    lower_bounds_ : a risk below which no mixture goes, of the whole class or of the members found by then.
    certifies_ : which of those two: "class" or "members".
    kept_round_, stopped_, folds_, response_ : the round kept, from 1; why it stopped; what "auto" chose.
    """

    randomized = True

    risk: Risk | None = None
    solver: str = "fw"
    rounds: int | str = "auto"
    eta: float | str = "auto"
    folds: int | str = "auto"
    response: str = "auto"
    keep: str = "best"
    max_rise: float | None = None
    tol: float = 1e-6

    def _fit(self, sample: Sample) -> None:
        sample = sample.with_weight()
        adversary = Adversary(self._risk(), sample)
        oracle = self._oracle(sample, adversary)
        weights = adversary.respond(np.zeros(len(sample)), 1.0).weights  # the data's own, if the set holds them
        replies = [oracle.reply(weights)]
        solver = SOLVERS[self.solver](self._setting(sample, adversary, oracle, replies[0].losses), replies[0].losses)
        bounds = Bounds(adversary, oracle.exact)
        mixtures, useless = [], 0
        while True:
            bounds.record(solver, weights)
            mixtures.append(solver.q)
            if stopped := self._stop(solver, bounds, useless):
                break
            previous, weights = weights, solver.row_weights()
            if useless and not oracle.exact and np.abs(weights - previous).sum() < 1e-3:
                stopped = _NO_USE  # the same weights would bring the same member
                break
            replies.append(oracle.reply(weights))
            useless = 0 if solver.add(replies[-1].losses) else useless + 1

        self.upper_bounds_, self.lower_bounds_ = np.array(bounds.upper), np.array(bounds.lower)
        self.mean_losses_, self.stopped_ = np.array(bounds.mean), stopped
        self.certifies_, self.folds_ = "class" if oracle.exact else "members", oracle.n_folds
        self.response_ = "shift" if isinstance(oracle, ShiftingOracle) else "refit"
        self.kept_round_ = self._round_to_keep()
        q = mixtures[self.kept_round_ - 1]
        members = [replies[position].member() for position in np.flatnonzero(q)]
        self.predictor_ = Ensemble(members, q[q > 0] / q.sum(), self._mixing())

    def _stop(self, solver: Solver, bounds: Bounds, useless: int) -> str:
        if bounds.upper[-1] - bounds.lower[-1] <= self.tol:
            return "the bounds met"
        if len(solver.q) == solver.setting.rounds:
            return "it reached the limit on rounds"
        return _NO_USE if useless == _PATIENCE else ""

    def _round_to_keep(self) -> int:
        rise = np.inf if self.max_rise is None else self.max_rise
        allowed = self.mean_losses_ <= self.mean_losses_[0] + rise
        if self.keep == "best":
            allowed &= self.upper_bounds_ <= self.upper_bounds_[allowed].min() + 1e-12
        return int(np.flatnonzero(allowed)[-1]) + 1

    def _risk(self) -> Risk:
        return ChiSquare() if self.risk is None else self.risk

    def _oracle(self, sample: Sample, adversary: Adversary) -> Oracle:
        shifts = self.response == "shift"
        if self.response == "auto" and self._can_shift(sample, adversary):
            model = sample.fit_overall(self._base()).model
            model = model[-1] if isinstance(model, Pipeline) else model
            shifts = hasattr(model, "coef_") or hasattr(model, "coefs_")  # then the members stay in the class
        is_adaboost = self.solver == "ga" and isinstance(self._risk(), Simplex)
        folds = 0 if is_adaboost and self.folds == "auto" else self.folds
        kind = ShiftingOracle if shifts else CuttingOracle if self.solver == "lp" else Oracle
        return kind(sample, self._base(), self._loss(), folds, self.seed_)

    def _can_shift(self, sample: Sample, adversary: Adversary) -> bool:
        return hasattr(self._given_estimator(), "predict_proba") and adversary.weighs_classes_only(sample.y)

    def _setting(self, sample: Sample, adversary: Adversary, oracle: Oracle, first: Floats) -> Setting:
        excess = abs(adversary.respond(first, 0.0).value - adversary.mass @ first)
        smoothing = _SMOOTHING_OF_GROUPS if adversary.risk.needs_groups and not oracle.exact else _SMOOTHING
        rounds = _ROUNDS_IF_EXACT if oracle.exact else _ROUNDS
        unsmoothed = (
            self.solver == "lp" and isinstance(self._risk(), GroupRisk) and not isinstance(oracle, ShiftingOracle)
        )
        return Setting(
            adversary=adversary,
            eta=(0.0 if unsmoothed else None) if isinstance(self.eta, str) else self.eta,
            scale=smoothing * float(excess) or 1e-9,
            rounds=rounds if isinstance(self.rounds, str) else self.rounds,
            exact=oracle.exact,
            guess=_loss_of_guessing(sample, self._loss()),
        )

    def check(self, sample: Sample) -> None:
        super().check(sample)
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise unknown(f"value of {name} called", getattr(self, name), choices)
        if not isinstance(self._risk(), Risk):
            raise InputError(f"risk must be a set from rai_cli.risks, such as CVaR(0.2), not {self.risk!r}.")
        if self.rounds != "auto":
            check_count("rounds", self.rounds)
            if int(self.rounds) > MAX_ROUNDS:
                raise InputError(f"A game has at most {MAX_ROUNDS:,} rounds, not {self.rounds:,}.")
        check_not_negative("tol", self.tol)
        if self.max_rise is not None:
            check_not_negative("max_rise", self.max_rise)
        if self.eta != "auto":
            (check_not_negative if self.solver == "lp" else check_positive)("eta", self.eta, " or 'auto'")
        sample = sample.with_weight()
        if self.folds not in ("auto", 0):
            check_count("folds (other than 0 or auto)", self.folds, least=2)
            sample.check_folds(int(self.folds), "These folds are too many.")
        adversary = Adversary(self._risk(), sample)
        adversary.check()
        if self.response != "shift":
            weight_argument(self._given_estimator())
        elif not self._can_shift(sample, adversary):
            raise InputError(
                "response=shift needs a model with probabilities, the risk group or group_chi2, "
                "and known groups that are made of whole classes. Use response=refit."
            )

    def describe(self) -> str:
        kept = self.kept_round_ - 1
        losses = f"losses cross-fitted in {self.folds_} folds" if self.folds_ else "training losses"
        among = "the whole class" if self.certifies_ == "class" else "the members found"
        return (
            f"{super().describe()}\n"
            f"Kept round {self.kept_round_} of {len(self.upper_bounds_)}; it stopped as {self.stopped_}.\n"
            f"On {losses}, the risk {self._risk()!r} went from {self.upper_bounds_[0]:.4g} to "
            f"{self.upper_bounds_[kept]:.4g}, and the mean from {self.mean_losses_[0]:.4g} to "
            f"{self.mean_losses_[kept]:.4g}.\nNo mixture of {among} has a risk below {self.lower_bounds_[-1]:.4g}."
        )

    def trace(self) -> dict[str, Any]:
        by_round = {"upper": self.upper_bounds_, "lower": self.lower_bounds_, "mean_loss": self.mean_losses_}
        return super().trace() | {
            **{name: values.tolist() for name, values in by_round.items()},
            "stopped": self.stopped_,
            "kept_round": self.kept_round_,
            "certifies": self.certifies_,
            "folds": self.folds_,
            "response": self.response_,
        }


def _loss_of_guessing(sample: Sample, loss: Loss) -> float:
    """Of a class drawn at random, equal probabilities, or the mean label."""
    y, k = sample.y, sample.n_classes
    if k is None:
        losses = loss.function(y, np.full(len(y), np.average(y, weights=sample.weights)))
    elif loss.reads == SCORES:
        return float(loss.function(y[:1], np.full((1, k), 1 / k))[0])
    else:
        losses = (1 - 1 / k) * loss.function(y, (y + 1) % k)
    return float(np.average(losses, weights=sample.weights))
