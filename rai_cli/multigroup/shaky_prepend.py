"""ShakyPrepend (Zhang, Hsu & Balakrishnan 2026)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rai_cli.basics.arrays import Floats
from rai_cli.basics.settings import check_not_negative
from rai_cli.fitting.sample import Sample
from rai_cli.multigroup.evidence import RunningLosses
from rai_cli.multigroup.prepend import Prepend
from rai_cli.multigroup.threshold import Pair, Ranking, Threshold


@dataclass(eq=False, repr=False, kw_only=True)
class ShakyPrepend(Prepend):
    """Group Prepend with Laplace noise on every gain and on the threshold, taking a random pair of those that pass.

    The noise limits how much the list can adapt to its rows, which gives the rate n^(-2/5). With B the largest
    noise drawn, each update gains over λ − 2B and no pair is left with a gain over λ + 2B. The output is not private.

    Parameters
    ----------
    noise : the scale σ as a fraction of λ (`epsilon`); the authors use 0.1. "safe": so small that, but for a
        chance `delta`, no draw exceeds λ/4. For the other parameters, see `Prepend`.

    Attributes
    ----------
    largest_noise_ : B.
    """

    _EPSILON_IS_ON_GAIN: ClassVar[bool] = True

    noise: float | str = 0.1

    def _ranking(self, losses: RunningLosses) -> Ranking:
        rng, occupied = np.random.default_rng(self.seed_), losses.sizes[:, None] > 0
        self.largest_noise_ = 0.0

        def at_random(savings: Floats, threshold: Threshold) -> Iterator[Pair]:
            least = threshold.least[0]
            sigma = self._relative_noise(losses, least) * least
            on_threshold, on_pairs = rng.laplace(0, sigma), rng.laplace(0, sigma, savings.shape)
            largest = max(abs(on_threshold), np.abs(on_pairs).max()) / losses.sizes[0]
            self.largest_noise_ = max(self.largest_noise_, float(largest))
            passing = rng.permutation(np.argwhere(occupied & (savings + on_pairs > least + on_threshold)))
            return threshold.likely_first(((g, h) for g, h in passing.tolist()), savings)

        return at_random

    def _relative_noise(self, losses: RunningLosses, least: float) -> float:
        if not isinstance(self.noise, str):
            return self.noise
        most_rounds = 2 * losses.initial_loss * losses.sizes[0] / (least or 1) + 2
        return 1 / (4 * np.log((losses.evidence.offered.size + 1) * most_rounds / self.delta))

    def _theory(self, sizes: Floats, initial_loss: float, n_pairs: int) -> Floats | float:
        """λ = (ln(KM/δ)/n)^(2/5) · ln(1/δ)^(1/5). The constant, 1, is ours."""
        return (np.log(n_pairs / self.delta) / sizes[0]) ** 0.4 * np.log(1 / self.delta) ** 0.2

    def check(self, sample: Sample) -> None:
        if self.noise != "safe":
            check_not_negative("noise", self.noise, ", or 'safe'")
        super().check(sample)

    def trace(self) -> dict[str, Any]:
        return super().trace() | {"largest_noise": self.largest_noise_}
