"""The loop behind both post-processors: find the rows whose scores are most wrong on average, and shift them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rai_cli.arrays import Floats, Ints
from rai_cli.groups import Membership
from rai_cli.multigroup.calibration.metrics import bin_of, sum_by_bin

PREDICTED = -1  # in place of a class: whichever one the row's scores favour

# What a set's summed residual must pass, given the weight of each set of rows and the variance of that sum.
Threshold = Callable[[Floats, Floats], Floats | float]


@dataclass
class Step:
    """Add `shift` to the chance of `label`, for the rows of `group` on which that chance is in `bin`."""

    group: int
    label: int
    bin: int
    shift: float
    share: float  # of the rows that it was learned from

    def apply(self, scores: Floats, membership: Membership, bins: int) -> tuple[Ints, Floats]:
        """The rows that it moves, and their new scores."""
        rows = membership.rows(self.group)
        labels, chances = _claim(scores[rows], self.label)
        inside = bin_of(chances, bins) == self.bin
        rows, labels = rows[inside], labels[inside]
        others = self.shift / (scores.shape[1] - 1)
        moved = scores[rows] - others
        moved[np.arange(len(rows)), labels] += self.shift + others
        return rows, onto_simplex(moved)


def boost(
    scores: Floats, y: Ints, weights: Floats, membership: Membership, bins: int, threshold: Threshold, max_steps: int
) -> tuple[list[Step], bool]:
    """The steps, and whether they leave no violation. Each lowers the Brier score by at least shift² · share / 2."""
    scores, n_classes = scores.copy(), scores.shape[1]
    labels = [1] if n_classes == 2 else [*range(n_classes), PREDICTED]

    def sums(rows: Ints) -> Floats:
        own = scores[rows], y[rows], weights[rows], membership.take(rows)
        return np.stack([_sums(*own, label, bins) for label in labels], axis=2)

    table = sums(np.arange(len(y)))  # three sums, by groups, labels and bins
    rounding = 1e-12 * weights.sum()
    steps: list[Step] = []
    while True:
        size, residual, variance = table
        violated = (np.abs(residual) > threshold(size, variance) + rounding) & (size > rounding)
        if not violated.any() or len(steps) == max_steps:
            return steps, not violated.any()
        gain = np.divide(residual**2, size, out=np.zeros_like(size), where=violated)
        g, claim, b = at = np.unravel_index(gain.argmax(), gain.shape)
        steps.append(
            Step(int(g), labels[claim], int(b), float(residual[at] / size[at]), float(size[at] / weights.sum()))
        )
        rows, moved = steps[-1].apply(scores, membership, bins)
        table -= sums(rows)
        scores[rows] = moved
        table += sums(rows)


def replay(steps: list[Step], scores: Floats, membership: Membership, bins: int) -> Floats:
    scores = scores.copy()
    for step in steps:
        rows, moved = step.apply(scores, membership, bins)
        scores[rows] = moved
    return scores


def onto_simplex(points: Floats) -> Floats:
    """The nearest probabilities to rows that sum to 1. With two classes that is clipping."""
    if points.shape[1] > 2:
        surplus = np.sort(points, axis=1)[:, ::-1].cumsum(axis=1) - 1
        points = points - (surplus / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.clip(points, 0, 1)


def _claim(scores: Floats, label: int) -> tuple[Ints, Floats]:
    labels = scores.argmax(axis=1) if label == PREDICTED else np.full(len(scores), label)
    return labels, scores[np.arange(len(scores)), labels]


def _sums(scores: Floats, y: Ints, weights: Floats, membership: Membership, label: int, bins: int) -> Floats:
    labels, chances = _claim(scores, label)
    residual = weights * ((y == labels) - chances)
    # Half seen and half claimed: alone, either can be near 0 on a few rows.
    variance = (residual**2 + weights**2 * chances * (1 - chances)) / 2
    row_bins = bin_of(chances, bins)
    return np.array([sum_by_bin(membership, row_bins, bins, values) for values in (weights, residual, variance)])
