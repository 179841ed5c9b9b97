"""A weighted ensemble, as a randomized predictor and as a vote."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Array, Floats
from rai_cli.fitting.rows import Rows
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.metrics.metric import output_of
from rai_cli.metrics.predictions import SCORES, Costs, decide
from rai_cli.predictors.blending import Mixing


@dataclass(eq=False)
class Member:
    hypothesis: Hypothesis
    class_weights: Floats | None = None  # multiply its probabilities, which shifts a softmax's intercepts


def tilted(chances: Floats, class_weights: Floats, reads: str, costs: Costs | None) -> Array:
    """What a model says once its classes are reweighted: probabilities, or its decision."""
    odds = (chances + 1e-30) * class_weights.astype(chances.dtype)
    return odds / odds.sum(axis=1, keepdims=True) if reads == SCORES else decide(odds, costs)


@dataclass(eq=False)
class Ensemble:
    members: list[Member]
    weights: Floats  # the chance that each is drawn
    mixing: Mixing

    def draws(self, rows: Rows) -> Iterator[tuple[float, Array]]:
        return zip(self.weights, self.outputs(rows, self.mixing.reads), strict=True)

    def proba_rows(self, rows: Rows) -> Floats:
        """Where decisions are mixed, each class's share of the vote, which is its chance in a draw."""
        return self.mixing.mean(self.draws(rows), len(rows))

    def predict_rows(self, rows: Rows) -> Array:
        return self.mixing.settle(self.proba_rows(rows))

    def outputs(self, rows: Rows, reads: str) -> Iterator[Array]:
        shared = None  # members that differ in their class weights alone have one model
        for member in self.members:
            hypothesis = member.hypothesis
            if member.class_weights is None:
                yield output_of(hypothesis, rows, reads)
                continue
            if hypothesis is not shared:
                shared, chances = hypothesis, hypothesis.proba_rows(rows).astype(np.float32)
            yield tilted(chances, member.class_weights, reads, self.mixing.costs)
