"""`auto`: offer every group the best of several kinds of model, and keep what held-out rows support."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.base import is_regressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline

from rai_cli.arrays import Floats, as_list
from rai_cli.errors import InputError, check_count, unknown
from rai_cli.hypotheses import Logistic
from rai_cli.hypotheses.fitting import seeded
from rai_cli.multigroup.auto import boosted
from rai_cli.multigroup.auto.candidates import Average, Candidate, CrossFitter, smooth_losses
from rai_cli.multigroup.auto.selection import improve
from rai_cli.multigroup.decision_list import DecisionList, Rule
from rai_cli.multigroup.listed import require_listed_groups
from rai_cli.sample import Sample

_NAMED = ("boosted", "forest")
_SHARES = (0.25, 0.5, 0.75)
_FALSE_ALARM = 0.05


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
        require_listed_groups(self, sample)
        check_count("folds", self.folds, least=2)
        if (rows := np.count_nonzero(sample.row_weights)) < self.folds:
            raise InputError(f"Cannot make {self.folds} folds of {rows} sample rows. Use algo=erm.")
        for other in as_list(self.also):
            if not hasattr(other, "fit") and other not in _NAMED:
                raise unknown("hypothesis class for auto called", other, _NAMED)
            if hasattr(other, "fit") and is_regressor(other) == self._classifies():
                raise InputError(f"{type(other).__name__} and the estimator must both classify, or both regress.")

    def _fit(self, sample: Sample) -> None:
        sample = sample.with_weight()
        candidates = self._candidates(CrossFitter(sample, self._base(), self.folds, self.seed_))
        owners = [each.group for each in candidates]
        labels = [sample.y[sample.membership.rows(g)] for g in owners]
        smooth = [smooth_losses(y, each.held_out) for y, each in zip(labels, candidates, strict=True)]
        judged = [self._judge(y, each.held_out) for y, each in zip(labels, candidates, strict=True)]
        shared = [c for c, owner in enumerate(owners) if not owner]
        comparisons = len(shared) * len(self.groups_) + len(owners) - len(shared)

        pairs = [(0, min(shared, key=lambda c: sample.weigh(smooth[c]).sum()))]
        for losses in smooth, judged:
            pairs = improve(pairs, losses, owners, sample, z=-ndtri(_FALSE_ALARM / comparisons))

        self.rules_ = [
            Rule(self.groups_[g], Average([candidates[c].predictor], [1.0], sample.n_classes), candidates[c].name)
            for g, c in pairs
        ]
        self.losses_ = {candidates[c].name: float(sample.group_means(judged[c])[0]) for c in shared}

    def _candidates(self, fitter: CrossFitter) -> list[Candidate]:
        """The simplest first, so that it wins a tie."""
        base, sample = fitter.by_group, fitter.sample
        plain, grouped = [fitter.overall(base)], len(self.groups_) > 1
        if grouped and isinstance(base, Logistic):
            plain += fitter.shrunk(base)
        self.skipped_: dict[str, str] = {}
        others = []
        for other in as_list(self.also):
            if isinstance(other, str) and (reason := self._objection(other, sample)):
                self.skipped_[other] = reason
            elif other == "boosted":
                others.append(fitter.boosted())
            else:
                forest = RandomForestClassifier if self._classifies() else RandomForestRegressor
                others.append(
                    fitter.overall(seeded(forest(min_samples_leaf=3) if other == "forest" else other, self.seed_))
                )
        blends = [fitter.blend(other, plain[-1], share) for other in others for share in _SHARES]
        return [*plain, *others, *blends, *(fitter.own() if grouped else [])]

    def _objection(self, name: str, sample: Sample) -> str:
        if isinstance(self.estimator, Pipeline) and sample.encoder is None:
            return "only the Pipeline knows which columns to use, and how"
        if name == "boosted" and boosted.width(sample) > boosted.MAX_WIDTH:
            return f"features times classes is over {boosted.MAX_WIDTH:,}"
        return ""

    def _judge(self, y: Floats, outputs: Floats) -> Floats:
        loss = self._loss()
        return loss.function(y, outputs.argmax(axis=1) if loss.name == "zero_one" else outputs)

    def describe(self) -> str:
        tried = [f"  {loss:.4f}  {name}" for name, loss in self.losses_.items() if " + " not in name]
        skipped = [f"  skipped {name}: {reason}" for name, reason in self.skipped_.items()]
        heading = f"Cross-fitted {self._loss().name} loss on the training rows, before blending:"
        return "\n".join([super().describe(), heading, *tried, *skipped])

    def trace(self) -> dict[str, Any]:
        return {"stopped": "no candidate is better on any group beyond chance", "losses": self.losses_}
