"""The two baselines that train one model by reweighting minibatches. Both start from the ERM fit."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rai_cli.base import Learner
from rai_cli.basics.arrays import Floats, Ints
from rai_cli.basics.settings import check_count, check_not_negative, check_positive
from rai_cli.fitting.sample import Sample
from rai_cli.games.adversary import known_groups
from rai_cli.games.descent import Descent, check_model
from rai_cli.hypotheses.plain.simple import Constant
from rai_cli.risks import ChiSquare, GroupRisk, Population
from rai_cli.risks.base import check_alpha, tilt
from rai_cli.risks.population import shares

Batch = tuple[Ints, Callable[[Floats], Floats]]  # its rows, and their weights given their losses


@dataclass(eq=False, repr=False, kw_only=True)
class _Minibatch(Learner):
    steps: int = 2_000
    batch_size: int = 256
    learning_rate: float = 0.01

    def _batches(self, sample: Sample, rng: np.random.Generator) -> Iterator[Batch]:
        raise NotImplementedError

    def check(self, sample: Sample) -> None:
        super().check(sample)
        check_model(self._given_estimator(), type(self).__name__)
        check_count("steps", self.steps)
        check_count("batch_size", self.batch_size, least=2)
        check_positive("learning_rate", self.learning_rate)

    def _fit(self, sample: Sample) -> None:
        sample = sample.with_weight()
        self.predictor_ = deepcopy(sample.fit_overall(self._base()))
        model = self.predictor_.model
        if isinstance(model, Constant):
            return
        X, index = sample.features.compact
        y = np.searchsorted(model.classes_, sample.y)
        descent = Descent(model, X, sample.group_weights[0])
        batches = self._batches(sample, np.random.default_rng(self.seed_))
        for step, (rows, weigh) in zip(range(self.steps), batches, strict=False):
            batch = X[index[rows]].toarray() if sparse.issparse(X) else X[index[rows]]
            descent.step(batch, y[rows], weigh, self.learning_rate * (1 - step / self.steps))

    def _drawn(self, cumulative: Floats, rng: np.random.Generator) -> Ints:
        """Positions in proportion to their weights: one from each of `batch_size` equal stretches."""
        points = (np.arange(self.batch_size) + rng.random(self.batch_size)) / self.batch_size
        return np.searchsorted(cumulative, points * cumulative[-1])


@dataclass(eq=False, repr=False, kw_only=True)
class OnlineGroupDRO(_Minibatch):
    """Online group DRO (Sagawa et al. 2019): minimises the worst known group's log loss.

    Batches draw the groups evenly. Each multiplies a group's weight by exp(`group_step` · its loss), then
    takes a step on the weighted loss.
    """

    group_step: float = 0.01

    def check(self, sample: Sample) -> None:
        super().check(sample)
        check_not_negative("group_step", self.group_step)
        GroupRisk().check(self._population(sample.with_weight()))

    def _population(self, sample: Sample) -> Population:
        cell, holds = known_groups(sample, unions=False)
        return Population(shares(sample.weights, len(sample)), sparse.csr_array(holds.T)[cell])

    def _batches(self, sample: Sample, rng: np.random.Generator) -> Iterator[Batch]:
        population = self._population(sample)
        entries, count = population.distributions.tocoo(), population.n_groups
        cumulative = np.cumsum(entries.data)
        drawn_share = min(1.0, self.batch_size / count)  # of the groups, in a batch
        log_weights, latest = np.log(population.group_mass), np.zeros(count)

        def weigh(losses: Floats) -> Floats:
            sizes = np.bincount(group, minlength=count)
            np.divide(np.bincount(group, losses, count), sizes, out=latest, where=sizes > 0)
            log_weights[:] += self.group_step * latest
            weights = tilt(log_weights, 1.0)
            return (weights / weights.sum())[group] / (sizes[group] * drawn_share)

        while True:
            drawn = self._drawn(cumulative, rng)
            group = entries.row[drawn]
            yield entries.col[drawn], weigh


@dataclass(eq=False, repr=False, kw_only=True)
class ChiSquareSGD(_Minibatch):
    """χ² DRO by minibatch steps (Zhai et al. 2021): minimises the χ² risk of the log loss. It ignores the groups.

    Each step descends s + √(mean((loss − s)₊²)/`alpha`) at the batch's best s.
    """

    alpha: float = 0.95

    def check(self, sample: Sample) -> None:
        super().check(sample)
        check_alpha(self.alpha)

    def _batches(self, sample: Sample, rng: np.random.Generator) -> Iterator[Batch]:
        ball, even = ChiSquare(self.alpha), shares(None, self.batch_size)
        cumulative = np.cumsum(shares(sample.weights, len(sample)))
        while True:
            yield self._drawn(cumulative, rng), lambda losses: ball.reweigh(losses, 0.0, even).weights
