from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from rai_cli.base.inputs import form_groups
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.sample import Sample
from rai_cli.groups import Membership
from rai_cli.hypotheses.encoding.features import Features


@dataclass
class Table:
    """Rows with boolean groups, and a finite class given as columns of predictions."""

    X: pd.DataFrame
    y: np.ndarray
    masks: pd.DataFrame
    weights: np.ndarray | None = None

    @property
    def hypotheses(self):
        return [name for name in self.X if name.startswith("h")]

    @property
    def members(self):
        """Groups by rows, ALL first."""
        return np.vstack([np.ones(len(self.y), dtype=bool), self.masks.to_numpy().T])

    @property
    def w(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def fit(self, kind, **settings):
        return kind(hypotheses=self.hypotheses, **settings).fit(self.X, self.y, self.weights, groups=self.masks)

    def sample(self):
        groups, table = form_groups(None, self.masks, True, self.y)
        rows = Features.of(self.X.to_numpy()), Membership.of(groups, table), table, np.arange(len(self.y))
        return Sample(*rows, self.y, np.arange(2), self.weights, raw=self.X, cache=FitCache())

    def predict(self, model):
        return model.predict(self.X, groups=self.masks)

    def chance_of_one(self, model):
        return model.predict_proba(self.X, groups=self.masks)[:, 1]

    def means(self, row_values):
        """By group, with 0 for an empty one."""
        return self.members @ (self.w * row_values) / np.maximum(self.members @ self.w, 1e-300)

    def errors(self, predictions):
        """By group. A fraction is read as the chance of predicting 1."""
        return self.means(np.abs(predictions - self.y))

    @property
    def best_errors(self):
        return np.min([self.errors(self.X[name].to_numpy()) for name in self.hypotheses], axis=0)

    @property
    def shares(self):
        return self.members @ self.w / self.w.sum()


class Tables:
    @staticmethod
    def of_points(ones, rows, groups):
        """Points with so many rows each, of which so many are labelled 1. The class is the two constants."""
        point = np.repeat(np.arange(len(ones)), rows)
        y = np.concatenate([np.arange(n) < k for k, n in zip(ones, np.broadcast_to(rows, len(ones)), strict=True)])
        masks = pd.DataFrame({name: np.isin(point, held) for name, held in groups.items()})
        return Table(pd.DataFrame({"point": point, "h0": 0, "h1": 1}), y.astype(int), masks)

    def three_points(self, ones):
        return self.of_points(ones, 5, {"g1": [0, 1], "g2": [1, 2]})

    @staticmethod
    def random(seed, weighted=False, laminar=False):
        """A few points with their own label rates, groups of points (some empty), and arbitrary hypotheses."""
        rng = np.random.default_rng(seed)
        n, n_points, n_groups = rng.integers(8, 120), rng.integers(2, 12), rng.integers(1, 8)
        point = rng.integers(0, n_points, n)
        y = (rng.random(n) < rng.random(n_points)[point]).astype(int)
        y[:2] = 0, 1
        if laminar:
            nodes = [(width, at) for width in (6, 3, 1) for at in range(12 // width) if rng.random() < 0.7]
            masks = {f"g{width}.{at}": point // width == at for width, at in rng.permutation([*nodes, (12, 0)])}
        else:
            masks = {f"g{g}": (rng.random(n_points) < rng.random())[point] for g in range(n_groups)}
        columns = {f"h{h}": rng.integers(0, 2, n_points)[point] for h in range(rng.integers(2, 6))}
        weights = rng.exponential(size=n) * (rng.random(n) < 0.9) + (np.arange(n) < 2) if weighted else None
        return Table(pd.DataFrame({"point": point, **columns}), y, pd.DataFrame(masks), weights)


@pytest.fixture(scope="session")
def tables():
    return Tables()
