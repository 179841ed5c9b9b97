"""Gradient-boosted trees, made quick: one column for each categorical, and one weighted row for each repeat."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from rai_cli.arrays import Array, Floats, Ints, Matrix
from rai_cli.hypotheses.encoding import OneHot
from rai_cli.hypotheses.weights import tally
from rai_cli.sample import Rows, Sample

MAX_WIDTH = 2_000  # columns times trees in a round, of which there is one for each class beyond two
_ROWS_PER_LEAF = 200
_PRIOR_ROWS = 20  # a rarer category is ranked near the middle
_SETTINGS = {
    "learning_rate": 0.15,
    "max_iter": 300,
    "min_samples_leaf": 5,
    "l2_regularization": 1.0,
    "n_iter_no_change": 8,
}


def width(sample: Sample) -> int:
    columns = sample.features.distinct.shape[1] if sample.encoder is None else len(sample.encoder.parts)
    return columns * _trees(sample)


def _trees(sample: Sample) -> int:
    return sample.n_classes if sample.n_classes and sample.n_classes > 2 else 1


@dataclass(eq=False)
class Boosted:
    model: Any
    ranking: tuple[Floats, Ints] | None  # what each encoded feature is worth, and in which of the trees' columns
    n_classes: int | None

    @classmethod
    def fit(cls, sample: Sample, held_out: Sample, seed: int) -> Self:
        """Add trees while they help on the held-out rows."""
        kind = HistGradientBoostingRegressor if sample.classes is None else HistGradientBoostingClassifier
        leaves = int(np.clip(len(sample) // (_ROWS_PER_LEAF * _trees(sample)), 6, 31))
        unit = 1.0 if sample.classes is not None else float(np.var(sample.y))
        tol = unit / max(len(held_out), 1)  # stop once several rounds save less than one row's loss
        self = cls(
            kind(**_SETTINGS, max_leaf_nodes=leaves, tol=tol, random_state=seed), _ranking(sample), sample.n_classes
        )
        X, y, weights = self._merged(sample)
        X_val, y_val, weights_val = self._merged(held_out)
        known = np.isin(y_val, y) | (sample.classes is None)
        stopping = {"X_val": X_val[known], "y_val": y_val[known], "sample_weight_val": weights_val[known]}
        self.model.set_params(early_stopping=bool(known.any())).fit(X, y, weights, **(stopping if known.any() else {}))
        return self

    def predict_rows(self, rows: Rows) -> Array:
        X, index = rows.features.compact
        return self.model.predict(self._columns(X))[index] if len(rows) else np.empty(0, self._kind())

    def proba_rows(self, rows: Rows) -> Floats:
        X, index = rows.features.compact
        chances = np.zeros((X.shape[0], self.n_classes or 0))
        if len(rows):
            seen = self.model.classes_
            chances[:, seen] = self.model.predict_proba(self._columns(X)) if len(seen) > 1 else 1
        return chances[index]

    def _kind(self) -> type:
        return float if self.n_classes is None else np.intp

    def _columns(self, X: Matrix) -> Floats:
        if self.ranking is not None:
            X = X @ sparse.csr_matrix((*self.ranking, np.arange(X.shape[1] + 1)))
        return X.toarray() if sparse.issparse(X) else X

    def _merged(self, sample: Sample) -> tuple[Floats, Array, Floats]:
        X, index = sample.features.compact
        weights = sample.row_weights
        kept = np.flatnonzero(weights)
        weights = weights[kept] / weights[kept].mean() if len(kept) else weights[kept]
        if self.n_classes is None:
            return self._columns(X)[index[kept]], sample.y[kept], weights
        tallies = tally(index[kept], sample.y[kept], weights, (X.shape[0], self.n_classes))
        rows, y = tallies.nonzero()
        return self._columns(X)[rows], y, tallies[rows, y]


def _ranking(sample: Sample) -> tuple[Floats, Ints] | None:
    """Turns a one-hot block into its category's mean label; with many classes, along their principal axis."""
    if sample.encoder is None:
        return None
    X, index = sample.features.compact
    weights = sample.row_weights
    weights = weights / weights.mean()
    counts = np.bincount(index, weights, X.shape[0])
    labels: Array
    if sample.n_classes is None:
        labels = np.bincount(index, weights * sample.y, X.shape[0])[:, None]
    else:
        labels = tally(index, sample.y, weights, (X.shape[0], sample.n_classes))
    totals, sizes = X.T @ (labels - counts[:, None] * labels.sum(axis=0) / counts.sum()), X.T @ counts
    worth, opens_column, start = np.ones(len(sizes)), np.ones(len(sizes), dtype=bool), 0
    for part in sample.encoder.parts:
        own = slice(start, start := start + len(part.names))
        if isinstance(part, OneHot):
            size = sizes[own, None] + _PRIOR_ROWS
            axis = np.linalg.svd(totals[own] / np.sqrt(size), full_matrices=False)[2][:1]
            worth[own] = (totals[own] / size @ axis.T).ravel()
            opens_column[own][1:] = False
    return worth, opens_column.cumsum() - 1
