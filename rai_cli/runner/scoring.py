"""A fitted learner's figures on every group of a sample, beside those of the hypothesis class alone."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rai_cli.base import Learner
from rai_cli.basics.arrays import Array, Floats, Ints
from rai_cli.errors import InputError
from rai_cli.evaluation.changes import change_figures
from rai_cli.evaluation.errors import LIMITS, error_columns
from rai_cli.evaluation.scored import ScoredRows
from rai_cli.fitting.sample import Sample
from rai_cli.groups.rules import spell
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.metrics.calibration import Calibration
from rai_cli.metrics.catalogue import ABSOLUTE, allowed_metrics, cheap_metrics, cost
from rai_cli.metrics.changes import compared_metrics
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Estimate, Loss, Predictor
from rai_cli.metrics.moments import GroupedRows, Moments
from rai_cli.metrics.predictions import DECISIONS, SCORES, Costs, Predictions, decide
from rai_cli.multigroup.calibration import PostProcessor
from rai_cli.multigroup.fits import own_losses
from rai_cli.predictors.rule_list import OwnModels
from rai_cli.runner.problem import Split
from rai_cli.tables.screening import GIVES_AWAY

_SURELY_MISTAKES = 30  # of the best constant
_TOO_GOOD = "The model is all but perfect on test rows. Check that no columns, alone or together, give away the label."


@dataclass
class Scores:
    figures: dict[str, Floats]  # the columns of errors.csv
    metrics: list[str]
    metric_figures: Floats
    rows: dict[str, Array]  # what the record keeps of held-out rows
    scored: ScoredRows | None = None


@dataclass(eq=False)
class Scorer:
    split: Split
    part: str
    benchmarks: list[Hypothesis]  # each group's own model
    loss: Loss
    exact: bool = False  # the sample is a whole population, so its figures have no sampling error

    @property
    def sample(self) -> Sample:
        return self.split.samples[self.part]

    @cached_property
    def grouped(self) -> GroupedRows:
        return GroupedRows(self.sample.membership, self.sample.weights, self.sample.cluster)

    @cached_property
    def _own(self) -> Sequence[tuple[Ints, Floats]]:
        return own_losses(self.sample, self.benchmarks, self.loss)

    @cached_property
    def _benchmark(self) -> Moments:
        return self.grouped.moments_of_each(self._own, self.loss.most)

    def score(self, learner: Learner) -> Scores:
        predictor, most = getattr(learner, "predictor_", None), self.loss.most
        if isinstance(predictor, OwnModels) and predictor.overlap_on(self.sample):
            return self._each_by_its_own_model()
        scored = self._scored(
            learner, self.sample, self.grouped, self.part != "train" or isinstance(learner, PostProcessor)
        )
        losses = self.loss.checked(self.loss.values(scored.predictions))
        own, vote = scored.estimate(self.loss), {}
        if learner.randomized:
            vote = dict(zip(("vote_error", *LIMITS["vote_error"]), (own.value, *own.limits(LEVEL)), strict=True))
            losses = self._expected_losses(learner)
            own = self._estimate(self.grouped.moments(losses, most))
        excess = self.grouped.moments_of_each(((rows, losses[rows] - others) for rows, others in self._own), most)
        figures = self._figures(own, vote, excess)
        if (start := learner.starting_model()) is not None:
            before = self.loss.of(start, self.sample)
            figures["start_error"] = self.grouped.means(before)
            figures |= self._difference("change", self.grouped.moments(losses - before, most))
        if isinstance(learner, PostProcessor):
            base = self._scored(learner.base_, self.sample, self.grouped, with_scores=True)
            figures |= Calibration(scored.predictions, self.grouped).columns()
            figures |= {
                f"base_{name}": each for name, each in Calibration(base.predictions, self.grouped).columns().items()
            }
        metrics = cheap_metrics(scored.allowed(), self.loss)
        return Scores(
            figures,
            [each.name for each in metrics],
            scored.figures(metrics),
            self._rows_to_keep(scored, losses),
            scored,
        )

    def changes(self, learner: Learner, after: ScoredRows) -> tuple[list[str], Floats] | None:
        """For a repair: metrics, and their figures beside the start's."""
        if (start := learner.starting_model()) is None:
            return None
        before = self._scored(start, self.sample, self.grouped, getattr(start, "has_scores", True)).predictions
        both = before if after.predictions.score is not None else after.predictions
        metrics = compared_metrics(allowed_metrics(both, after.classes, self._costs(learner)))
        return [each.name for each in metrics], change_figures(after, before, metrics)

    def constant_as_good(self, learner: Learner, scored: ScoredRows, suspects: bool) -> str | None:
        """The best constant of the training rows, in words, unless the model beats it beyond noise.

        If it `suspects` the data, it warns of a model that is all but perfect.
        """
        train, labels, loss = self.split.samples["train"], self.split.labels, self.loss
        if loss.reads == DECISIONS and (costs := self._costs(learner)):
            loss = cost(costs)
        if labels is None:
            is_median = loss is ABSOLUTE and train.weights is None
            output = np.median(train.y) if is_median else np.average(train.y, weights=train.weights)
            name = f"{output:.4g}"
        else:
            shares = np.bincount(train.y, train.weights) / train.group_weights[0]
            output = shares if loss.reads == SCORES else decide(shares[None], loss.costs)[0]
            name = "the same chances" if loss.reads == SCORES else spell(labels[output])
        outputs = np.broadcast_to(output, (len(self.sample), *np.shape(output)))
        plain = loss.function(self.sample.y, outputs)
        saved = self.grouped.moments(plain - loss.values(scored.predictions), loss.most)
        if (
            suspects
            and labels
            and plain.sum() >= _SURELY_MISTAKES
            and saved.mean[0] >= (1 - GIVES_AWAY) * self.grouped.means(plain)[0]
        ):
            warnings.warn(_TOO_GOOD, stacklevel=1)
        return None if (saved.mean if self.exact else saved.difference_interval()[0])[0] > 0 else name

    def _costs(self, learner: Learner) -> Costs | None:
        """As stated, or as a repair inferred them."""
        miss, positive = getattr(learner, "miss_cost_", None), self.split.positive
        return self.sample.costs if miss in (None, 1) or positive is None else Costs(positive, float(miss or 1))

    def _scored(self, predictor: Predictor, sample: Sample, rows: GroupedRows, with_scores: bool) -> ScoredRows:
        chances = None
        if self.loss.reads == SCORES:
            chances = predictor.proba_rows(sample)
        elif with_scores and sample.classes is not None:
            with suppress(InputError, NotImplementedError):  # some models give only labels
                chances = predictor.proba_rows(sample)
        predictions = Predictions.of(sample.y, predictor.predict_rows(sample), self.split.positive, chances)
        return ScoredRows(predictions, rows, self.split.labels, sample.costs, self.exact)

    def _each_by_its_own_model(self) -> Scores:
        """Group ERM on overlapping groups is no one predictor, so it has no predictions to keep."""
        parts = []
        for group, model in enumerate(self.benchmarks):
            own = self.sample.take(self.sample.membership.rows(group))
            scored = self._scored(
                model, own, GroupedRows(own.membership.select([group]), own.weights, own.cluster), False
            )
            metrics = cheap_metrics(scored.allowed(), self.loss)
            parts.append(scored.figures(metrics))
        excess = self.grouped.moments(np.zeros(len(self.sample)), self.loss.most)
        figures = self._figures(self._estimate(self._benchmark), {}, excess)
        return Scores(figures, [each.name for each in metrics], np.concatenate(parts, axis=2), {})

    def _figures(self, own: Estimate, vote: dict[str, Floats], excess: Moments) -> dict[str, Any]:
        figures = {
            "n": self.sample.membership.sizes,
            **error_columns(own),
            **vote,
            "benchmark_error": self._benchmark.mean,
        }
        return figures | self._difference("excess", excess) | {"erm_error": self.grouped.means(self._own[0][1])}

    def _estimate(self, moments: Moments) -> Estimate:
        limits = (lambda _: (moments.mean, moments.mean)) if self.exact else moments.interval
        return Estimate(moments.mean, self.sample.membership.sizes, limits)

    def _difference(self, name: str, moments: Moments) -> dict[str, Floats]:
        limits = (moments.mean, moments.mean) if self.exact else moments.difference_interval()
        return dict(zip((name, *LIMITS[name]), (moments.mean, *limits), strict=True))

    def _expected_losses(self, learner: Learner) -> Floats:
        expected = np.zeros(len(self.sample))
        for chance, output in learner.draws(self.sample):
            expected += chance * self.loss.function(self.sample.y, output)
        return expected

    def _rows_to_keep(self, scored: ScoredRows, losses: Floats) -> dict[str, Array]:
        if self.part == "train":
            return {}
        small = losses.astype(np.uint8 if ((losses == 0) | (losses == 1)).all() else np.float32)
        return scored.to_arrays() | {"row": self.split.rows[self.part].astype(np.int32), "losses": small}
