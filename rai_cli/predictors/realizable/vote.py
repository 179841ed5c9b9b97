"""A vote among the models of a row's groups. The last class wins a tie."""

from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Array, Floats
from rai_cli.fitting.rows import Rows
from rai_cli.groups.rules import Group
from rai_cli.hypotheses.hypothesis import Hypothesis


@dataclass(eq=False)
class Vote:
    voters: tuple[Group, ...]
    hypotheses: list[Hypothesis]
    overall: Hypothesis  # for the rows in no group
    n_classes: int

    def proba_rows(self, rows: Rows) -> Floats:
        """Each class's share of the votes."""
        votes = np.zeros((len(rows), self.n_classes))
        for cells, hypothesis in zip(rows.membership.only(self.voters).holds, self.hypotheses, strict=True):
            own = np.flatnonzero(cells[rows.membership.cell])
            votes[own, hypothesis.predict_rows(rows.take(own))] += 1
        alone = np.flatnonzero(~votes.any(axis=1))
        votes[alone, self.overall.predict_rows(rows.take(alone))] = 1
        return votes / votes.sum(axis=1, keepdims=True)

    def predict_rows(self, rows: Rows) -> Array:
        return self.n_classes - 1 - self.proba_rows(rows)[:, ::-1].argmax(axis=1)
