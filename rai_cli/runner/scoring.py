"""A fitted learner's figures on every group of a sample, beside those of the hypothesis class alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rai_cli.arrays import Array, Floats, Ints, renumber
from rai_cli.base import Learner
from rai_cli.evaluation.errors import LIMITS, GroupedRows, Moments, error_columns
from rai_cli.hypotheses.fitting import Hypothesis
from rai_cli.losses import Loss
from rai_cli.multigroup import GroupERM
from rai_cli.multigroup.calibration import PostProcessor, group_calibration
from rai_cli.multigroup.fits import own_losses
from rai_cli.sample import Sample


@dataclass(eq=False)
class Scorer:
    sample: Sample
    benchmarks: list[Hypothesis]  # each group's own model
    loss: Loss
    exact: bool = False  # the sample is a whole population, so its figures have no sampling error

    @cached_property
    def _grouped(self) -> GroupedRows:
        return GroupedRows(self.sample.membership, self.sample.weights)

    @cached_property
    def _own(self) -> Sequence[tuple[Ints, Floats]]:
        return own_losses(self.sample, self.benchmarks, self.loss)

    @cached_property
    def _benchmark(self) -> Moments:
        return self._grouped.moments_of_each(self._own)

    def score(self, learner: Learner) -> tuple[dict[str, Floats], Floats | None]:
        """The figures by group, and the loss on each row if the learner is one predictor."""
        sample, bounded = self.sample, self.loss.for_classes
        losses, vote = None, {}
        if isinstance(learner, GroupERM) and not learner.is_single_predictor(sample):
            own = self._benchmark
            excess = self._grouped.moments(np.zeros(len(sample)))
        else:
            losses = self.loss.of(learner, sample)
            if learner.randomized:
                votes = self._grouped.moments(losses)
                vote["vote_error"] = votes.mean
                vote["vote_low"], vote["vote_high"] = votes.interval(bounded)
                losses = self._expected_losses(learner)
            own = self._grouped.moments(losses)
            excess = self._grouped.moments_of_each((rows, losses[rows] - others) for rows, others in self._own)
        low, high = excess.difference_interval(bounded)
        figures: dict[str, Array] = {"n": sample.membership.sizes, **error_columns(own, bounded), **vote}
        figures |= {"benchmark_error": self._benchmark.mean, "excess": excess.mean, "excess_low": low}
        figures |= {"excess_high": high, "erm_error": self._grouped.means(self._own[0][1])}
        if (start := learner.starting_model()) is not None and losses is not None:
            figures |= self._change(self.loss.of(start, sample), losses)
        if self.exact:
            figures |= {end: figures[name] for name, ends in LIMITS.items() if name in figures for end in ends}
            figures |= {"ci_all_low": own.mean, "ci_all_high": own.mean}
        return figures | (self._calibration(learner) if isinstance(learner, PostProcessor) else {}), losses

    def _change(self, before: Floats, after: Floats) -> dict[str, Floats]:
        change = self._grouped.moments(after - before)
        low, high = change.difference_interval(self.loss.for_classes)
        return {
            "start_error": self._grouped.means(before),
            "change": change.mean,
            "change_low": low,
            "change_high": high,
        }

    def _calibration(self, learner: PostProcessor) -> dict[str, Floats]:
        """Of the learner's scores, and (`base_`) of those that it started from."""
        sample = self.sample
        after, before = (
            group_calibration(each.proba_rows(sample), sample.y, sample.membership, sample.weights)
            for each in (learner, learner.base_)
        )
        return after | {f"base_{name}": values for name, values in before.items()}

    def _expected_losses(self, learner: Learner) -> Floats:
        expected = np.zeros(len(self.sample))
        for chance, output in learner.draws(self.sample):
            expected += chance * self.loss.function(self.sample.y, output)
        return expected

    def rows_to_keep(self, losses: Floats | None) -> dict[str, Array]:
        """What a later paired comparison needs, in the smallest types that hold it."""
        if losses is None:
            return {}
        membership, weights = self.sample.membership, self.sample.weights
        used, cell = renumber(membership.cell, membership.holds.shape[1])
        kept: dict[str, Any] = {
            "losses": losses.astype(np.uint8 if ((losses == 0) | (losses == 1)).all() else np.float32),
            "cell": cell.astype(np.min_scalar_type(len(used))),
            "holds": np.packbits(membership.holds[:, used], axis=1),
        }
        return kept if weights is None else kept | {"weights": weights}
