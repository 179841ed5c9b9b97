"""Logistic models for groups and cells, of which a row gets the most particular."""

from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Array, Bools, Floats, Ints
from rai_cli.fitting.rows import Rows
from rai_cli.groups.rules import Group
from rai_cli.hypotheses.plain.layers import class_chances
from rai_cli.metrics.predictions import Costs, decide


@dataclass(eq=False)
class Shrunk:
    """A model for each group, and for each large cell: a set of rows that are in just the same groups.

    A group's parents are the smallest groups around it, and a cell's are the smallest that hold it. A row gets its
    cell's model, or else the mean of the coefficients of that cell's parents.
    """

    groups: tuple[Group, ...]
    nested: Ints  # pairs of groups (outer, inner)
    cells: Bools  # those with a model, by groups
    coefficients: Floats  # the groups' and then the cells', each (features + 1) by scores
    classes: Ints  # those that the overall model knows
    n_classes: int
    pull: float
    costs: Costs | None = None

    def proba_rows(self, rows: Rows) -> Floats:
        membership = rows.membership
        holds = membership.only(self.groups).holds
        known = {cell.tobytes(): c for c, cell in enumerate(self.cells)}
        own = np.array([known.get(pattern.tobytes(), -1) for pattern in holds.T])
        uses = np.vstack([smallest_groups(holds, self.nested) & (own < 0), own == np.arange(len(self.cells))[:, None]])
        scores = np.zeros((len(rows), self.coefficients.shape[2]))
        for model in np.flatnonzero(uses.any(axis=1)):
            if len(served := np.flatnonzero(uses[model][membership.cell])):
                X, index = rows.features.take(served).for_products
                scores[served] += (X @ self.coefficients[model, :-1] + self.coefficients[model, -1])[index]
        chances = np.zeros((len(rows), self.n_classes))
        chances[:, self.classes] = class_chances(scores / uses.sum(axis=0)[membership.cell, None])
        return chances

    def predict_rows(self, rows: Rows) -> Array:
        return decide(self.proba_rows(rows), self.costs)


def smallest_groups(holds: Bools, nested: Ints) -> Bools:
    """Groups by cells: those that hold the cell, with no group inside them that does."""
    smallest = holds.copy()
    for outer, inner in nested:
        smallest[outer] &= ~holds[inner]
    return smallest
