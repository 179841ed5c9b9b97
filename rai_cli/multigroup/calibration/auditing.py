"""Multiaccuracy beyond the listed groups: a regressor on the features looks for where the scores are wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from rai_cli.arrays import Floats
from rai_cli.errors import unknown
from rai_cli.hypotheses.fitting import Hypothesis, fit_hypothesis, seeded
from rai_cli.multigroup.calibration.boosting import Threshold
from rai_cli.sample import Rows, Sample

REGIONS = {"everyone": (-1, 1), "initial scores up to 0.5": (-1, 0.5), "initial scores above 0.5": (0.5, 1)}


def get_auditor(auditor: Any) -> Any:
    from sklearn.linear_model import Ridge  # late, since every run imports this module
    from sklearn.tree import DecisionTreeRegressor

    named = {"tree": DecisionTreeRegressor(max_depth=4, min_samples_leaf=20), "linear": Ridge()}
    if isinstance(auditor, str) and auditor in named:
        return named[auditor]
    if not (hasattr(auditor, "__sklearn_tags__") and is_regressor(auditor)):
        raise unknown("auditor", auditor, [*named, "a scikit-learn regressor"])
    return auditor


@dataclass(eq=False)
class Correction:
    """Add `rate` times the auditor's estimate of the residual, on the rows whose initial score is in the region."""

    model: Hypothesis
    region: str
    rate: float = 1.0

    def direction(self, rows: Rows, initial: Floats) -> Floats:
        return self.model.predict_rows(rows) * _inside(initial, self.region)

    def apply(self, chance: Floats, rows: Rows, initial: Floats) -> Floats:
        return np.clip(chance + self.rate * self.direction(rows, initial), 0, 1)


def audit(
    sample: Sample, initial: Floats, auditor: Any, threshold: Threshold, rounds: int, seed: int
) -> list[Correction]:
    """Each round fits the residual on half of the rows, and takes the best fit if the other half confirms it."""
    rng, auditor = np.random.default_rng(seed), seeded(auditor, seed)
    weights = sample.row_weights
    chance, corrections = initial, list[Correction]()
    for _ in range(rounds):
        residual, fitting = sample.y - chance, rng.permutation(len(sample)) % 2 == 0
        tried, sums = [], []
        for region in REGIONS:
            if len(rows := np.flatnonzero(fitting & _inside(initial, region) & (weights > 0))) < 2:
                continue
            model = fit_hypothesis(auditor, sample.features.take(rows), residual[rows], weights[rows], None)
            direction = Correction(model, region).direction(sample, initial) * ~fitting
            if scale := np.abs(direction).max():  # like a group's indicator, an auditor is at most 1 in size
                terms = weights * residual * direction / scale
                sums.append((weights @ (direction / scale) ** 2, terms.sum(), terms @ terms))
                tried.append(Correction(model, region, sums[-1][1] / max(sums[-1][0], 1e-300) / scale))
        size, correlation, variance = np.reshape(sums, (-1, 3)).T
        confirmed = correlation > threshold(size, variance) if tried else size
        if not confirmed.any():
            break
        corrections.append(tried[np.argmax(confirmed * correlation**2 / np.maximum(size, 1e-300))])
        chance = corrections[-1].apply(chance, sample, initial)
    return corrections


def _inside(initial: Floats, region: str) -> Any:
    low, high = REGIONS[region]
    return (initial > low) & (initial <= high)
