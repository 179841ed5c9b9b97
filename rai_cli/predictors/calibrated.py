"""A model's scores, with the corrections of multiaccuracy or multicalibration replayed on them."""

from dataclasses import dataclass, field

import numpy as np

from rai_cli.basics.arrays import Array, Bools, Floats, Ints
from rai_cli.fitting.rows import Rows
from rai_cli.groups import Group, Membership
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.metrics.calibration import bin_of
from rai_cli.metrics.metric import Predictor
from rai_cli.metrics.predictions import Costs, decide
from rai_cli.predictors.logits import Recalibration, to_chances
from rai_cli.predictors.repaired import OperatingPoint

PREDICTED = -1  # in place of a class: whichever one the row's scores favour
REGIONS = {"everyone": (-1, 1), "initial scores up to 0.5": (-1, 0.5), "initial scores above 0.5": (0.5, 1)}


@dataclass
class Step:
    """Add `shift` to the logit of `label`, for the rows of `group` on which its chance is in `bin`."""

    group: int
    label: int
    bin: int
    shift: float
    share: float  # of the rows that it was learned from

    def locate(self, scores: Floats, membership: Membership, bins: int) -> tuple[Ints, Ints]:
        """The rows that it moves, and the class of each."""
        rows = membership.rows(self.group)
        labels, chances = claim(scores[rows], self.label)
        inside = bin_of(chances, bins) == self.bin
        return rows[inside], labels[inside]


@dataclass(eq=False)
class Correction:
    """Add `rate` times an auditor's estimate of the residual, on the rows whose initial score is in the region."""

    model: Hypothesis
    region: str
    rate: float = 1.0

    def direction(self, rows: Rows, initial: Floats) -> Floats:
        return self.model.predict_rows(rows) * in_region(initial, self.region)


def claim(scores: Floats, label: int) -> tuple[Ints, Floats]:
    labels = scores.argmax(axis=1) if label == PREDICTED else np.full(len(scores), label)
    return labels, scores[np.arange(len(scores)), labels]


def in_region(initial: Floats, region: str) -> Bools:
    low, high = REGIONS[region]
    return (initial > low) & (initial <= high)


def shift_logits(scores: Floats, labels: Ints | int, shift: Floats | float) -> Floats:
    logs = np.log(scores)
    logs[np.arange(len(scores)), labels] += shift
    return to_chances(np.diff(logs, axis=1) if scores.shape[1] == 2 else logs)


def shift_chances(scores: Floats, labels: Ints | int, shift: Floats | float) -> Floats:
    """Then the nearest probabilities: with two classes, that is clipping."""
    others = np.reshape(shift, (-1, 1)) / (scores.shape[1] - 1)
    moved = scores - others
    moved[np.arange(len(scores)), labels] += shift + others[:, 0]
    if moved.shape[1] > 2:
        surplus = np.sort(moved, axis=1)[:, ::-1].cumsum(axis=1) - 1
        moved -= (surplus / np.arange(1, moved.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.clip(moved, 0, 1)


@dataclass(eq=False)
class Calibrated:
    base: Predictor
    groups: tuple[Group, ...]
    bins: int
    recalibration: Recalibration | None  # None in a model of format 1, whose shifts are added to the chances
    corrections: list[Correction] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    costs: Costs | None = None
    point: OperatingPoint | None = None  # in a repair

    def proba_rows(self, rows: Rows) -> Floats:
        return self.replay(self.base.proba_rows(rows), rows)

    def predict_rows(self, rows: Rows) -> Array:
        return decide(self.proba_rows(rows), self.costs) if self.point is None else self.point.decide(self, rows)

    def replay(self, initial: Floats, rows: Rows) -> Floats:
        first, membership = self.recalibration, rows.membership.only(self.groups)
        scores, shift = (
            (initial.copy(), shift_chances) if first is None else (to_chances(first.logits(initial)), shift_logits)
        )
        for correction in self.corrections:
            scores = shift(scores, 1, correction.rate * correction.direction(rows, initial[:, 1]))
        for step in self.steps:
            own, labels = step.locate(scores, membership, self.bins)
            scores[own] = shift(scores[own], labels, step.shift)
        return scores
