"""Predicting with several hypotheses at once, each having a share of each row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Array, Floats
from rai_cli.fitting.rows import Rows
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.metrics.metric import Predictor, output_of
from rai_cli.metrics.predictions import DECISIONS, SCORES, Costs, decide

Shares = Iterable[tuple[Floats, Predictor]]  # by row; they add up to 1


@dataclass(frozen=True)
class Mixing:
    """What is mixed: decisions, which are then drawn or voted on; or scores or amounts, which are averaged."""

    reads: str
    n_classes: int | None
    costs: Costs | None = None

    def outcomes(self, shares: Shares, rows: Rows) -> Iterator[tuple[Floats, Array]]:
        """Each hypothesis's share, and its output on the rows where it has any."""
        for share, hypothesis in shares:
            if len(own := np.flatnonzero(share)):
                part = output_of(hypothesis, rows.take(own), self.reads)
                output = np.zeros((len(rows), *part.shape[1:]), dtype=part.dtype)
                output[own] = part
                yield share, output

    def mean(self, outcomes: Iterable[tuple[Floats | float, Array]], n: int) -> Floats:
        """That of decisions is the chance of drawing each."""
        mean = np.zeros((n, self.n_classes) if self.n_classes else n)
        for share, output in outcomes:
            if self.reads == DECISIONS:
                mean[np.arange(n), output] += share
            else:
                mean += (share * output.T).T
        return mean

    def settle(self, mean: Floats) -> Array:
        """The prediction. Each decision in a vote has weighed the costs already."""
        return mean if self.n_classes is None else decide(mean, self.costs if self.reads == SCORES else None)


def smooth_output(predictor: Predictor, rows: Rows, n_classes: int | None) -> Floats:
    """What can be averaged: numbers, or chances. A model without chances is sure of its label."""
    if n_classes is None:
        return predictor.predict_rows(rows)
    if isinstance(predictor, Hypothesis) and not predictor.has_chances:
        return np.eye(n_classes)[predictor.predict_rows(rows)]
    return predictor.proba_rows(rows)


@dataclass(eq=False)
class Average:
    """The weighted mean of some models' chances or amounts."""

    members: list[Predictor]
    shares: list[float]
    n_classes: int | None
    costs: Costs | None = None

    def proba_rows(self, rows: Rows) -> Floats:
        outputs = [smooth_output(each, rows, self.n_classes) for each in self.members]
        return outputs[0] if len(outputs) == 1 else np.average(outputs, axis=0, weights=self.shares)

    def predict_rows(self, rows: Rows) -> Array:
        mean = self.proba_rows(rows)
        return mean if self.n_classes is None else decide(mean, self.costs)
