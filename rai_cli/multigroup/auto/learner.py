"""`auto`: offer every group the best of several kinds of model, and keep what held-out rows support."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from rai_cli.basics.settings import as_list, check_count
from rai_cli.errors import InputError, unknown
from rai_cli.fitting.cross_fitting import Folds
from rai_cli.fitting.sample import Sample
from rai_cli.hypotheses.backends import seeded
from rai_cli.hypotheses.logistic import Logistic
from rai_cli.metrics.catalogue import BRIER, LOG, SQUARED
from rai_cli.multigroup.auto import boosted
from rai_cli.multigroup.auto.candidates import Candidate, Contest
from rai_cli.multigroup.candidates import Candidates
from rai_cli.multigroup.decision_list import DecisionList
from rai_cli.multigroup.evidence import Evidence, RunningLosses
from rai_cli.multigroup.prepend import as_rules, prepend
from rai_cli.multigroup.threshold import Threshold, by_gain
from rai_cli.predictors.rule_list import Update

_NAMED = ("boosted", "forest")
_SHARES = (0.25, 0.5, 0.75)
_FALSE_ALARM = 0.1  # two-sided, so 5% that any group gets a rule that it should not


@dataclass(eq=False, repr=False, kw_only=True)
class Auto(DecisionList):
    """A decision list over the estimator (overall, by group, and shrunk if logistic), other classes, and blends.

    It begins with the candidate of least cross-fitted Brier or squared loss, and gives a group another where that
    is clearly better. Then it does the same in `loss`, so that on the cross-fitted rows no candidate, the group's
    own model included, beats it on any group by more than chance.

    Parameters
    ----------
    also : other hypothesis classes, each fitted on everyone: "boosted", "forest" or estimators. Empty: none.
    folds : how many folds to cross-fit on.
    estimator, groups, loss, random_state : see `Learner`.

    Attributes
    ----------
    rules_ : the list; `print(model)` shows it.
    losses_ : {candidate: its cross-fitted mean loss on everyone}.
    skipped_ : the classes that did not suit the data, with the reason.
    """

    also: Sequence[Any] = ("boosted",)
    folds: int = 3

    def check(self, sample: Sample) -> None:
        super().check(sample)
        check_count("folds", self.folds, least=2)
        sample.with_weight().check_folds(self.folds, "Use algo=erm.")
        for other in as_list(self.also):
            if not hasattr(other, "fit") and other not in _NAMED:
                raise unknown("hypothesis class for auto called", other, _NAMED)
            if hasattr(other, "fit") and is_regressor(other) == self._classifies():
                raise InputError(f"{type(other).__name__} and the estimator must both classify, or both regress.")

    def _fit(self, sample: Sample) -> None:
        sample = sample.with_weight()
        contest = Contest(Folds.of(sample, self.folds, self.seed_), self._base(), self.seed_)
        own, shared = contest.own(), self._shared(contest)
        stand_ins, first = [each.held_out for each in own + shared], len(own)
        smooth = self._loss() if self.loss == LOG.key else BRIER if self._classifies() else SQUARED
        evidence = Evidence(sample, smooth, stand_ins, first, initial=first)
        evidence.initial += int(evidence.totals[0, 1:].argmin())

        updates: list[Update] = []
        for loss in dict.fromkeys([smooth, self._loss()]):
            evidence = Evidence(sample, loss, stand_ins, first, evidence.initial)
            losses = RunningLosses(evidence).replay(updates)
            updates += prepend(losses, Threshold.validated(losses, _FALSE_ALARM), by_gain)

        names = [each.name for each in own + shared]
        self.rules_ = as_rules(
            updates, self.groups_, Candidates(evidence, [each.predictor for each in own + shared], names, names)
        )
        self.losses_ = dict(
            zip(names[first:], (evidence.totals[0, 1:] / sample.group_weights[0]).tolist(), strict=True)
        )

    def _shared(self, contest: Contest) -> list[Candidate]:
        """The candidates that every group is offered. The simplest is first, so that it wins a tie."""
        plain = [contest.overall(contest.estimator)]
        if len(self.groups_) > 1 and isinstance(contest.estimator, Logistic):
            plain += contest.shrunk()
        self.skipped_: dict[str, str] = {}
        others = []
        for other in as_list(self.also):
            if isinstance(other, str) and (reason := self._objection(other, contest.sample)):
                self.skipped_[other] = reason
            elif other == "boosted":
                others.append(contest.boosted())
            else:
                others.append(contest.overall(seeded(self._forest() if other == "forest" else other, self.seed_)))
        return [*plain, *others, *(contest.blend(other, plain[-1], share) for other in others for share in _SHARES)]

    def _forest(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        return (RandomForestClassifier if self._classifies() else RandomForestRegressor)(min_samples_leaf=3)

    def _objection(self, name: str, sample: Sample) -> str:
        if isinstance(self.estimator, Pipeline) and sample.encoder is None:
            return "only the Pipeline knows which columns to use, and how"
        if name == "boosted" and boosted.width(sample) > boosted.MAX_WIDTH:
            return f"features times classes is over {boosted.MAX_WIDTH:,}"
        return ""

    def describe(self) -> str:
        tried = [f"  {loss:.4f}  {name}" for name, loss in self.losses_.items() if " + " not in name]
        skipped = [f"  skipped {name}: {reason}" for name, reason in self.skipped_.items()]
        heading = f"Cross-fitted {self._loss().key} loss on the training rows, before blending:"
        return "\n".join([super().describe(), heading, *tried, *skipped])

    def trace(self) -> dict[str, Any]:
        return {"stopped": "no candidate is better on any group beyond chance", "losses": self.losses_}
