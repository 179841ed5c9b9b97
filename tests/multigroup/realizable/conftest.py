from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

from rai_cli.hypotheses.finite import Finite


@dataclass
class World:
    """A few numbered points, with hypotheses and groups written out."""

    hypotheses: np.ndarray  # by points
    inside: np.ndarray  # groups by points

    @classmethod
    def written(cls, hypotheses, groups):
        return cls(*(np.array([[c == "1" for c in word] for word in words.split()]) for words in (hypotheses, groups)))

    @classmethod
    def random(cls, seed, points=5):
        rng = np.random.default_rng(seed)
        inside = rng.random((rng.integers(1, 4), points)) < 0.6
        inside[rng.integers(len(inside)), ~inside.any(axis=0)] = True
        return cls(rng.random((rng.integers(2, 7), points)) < 0.5, inside)

    @property
    def points(self):
        return np.arange(self.inside.shape[1])

    def realizable(self):
        """By brute force, the labelings that equal some hypothesis on each group."""
        every = np.array(list(product([False, True], repeat=len(self.points))))
        return np.array([v for v in every if all((self.hypotheses == v)[:, g].all(axis=1).any() for g in self.inside)])

    def rows(self, points):
        points = np.asarray(points)
        return {"X": points[:, None].astype(float), "groups": self.inside.T[points]}

    def fit(self, learner, points, labels, **options):
        """Two rows without weight show it both classes, whatever the labels are."""
        weights = np.append(np.ones(len(points)), [0, 0])
        model = learner(Finite(self.hypotheses), **options)
        return model.fit(y=np.append(labels, [0, 1]).astype(int), sample_weight=weights, **self.rows([*points, 0, 0]))


@pytest.fixture(scope="session")
def worlds():
    return World
