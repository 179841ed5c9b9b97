"""The parts of a repaired model: corrected scores, models that read the start, and where decisions are cut."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rai_cli.basics.arrays import Array, Floats, Matrix
from rai_cli.fitting.rows import Rows
from rai_cli.groups import Group, Membership
from rai_cli.hypotheses.encoding.columns import Columns
from rai_cli.hypotheses.encoding.factored import plain
from rai_cli.hypotheses.plain.trees import Trees
from rai_cli.metrics.metric import Predictor
from rai_cli.metrics.predictions import decide
from rai_cli.predictors.logits import Recalibration


@dataclass(eq=False)
class OperatingPoint:
    """Decisions from repaired scores."""

    start: Predictor
    stakes: Floats | None  # the class with the largest chance times stake is predicted. None: the start decides

    def decide(self, scorer: Predictor, rows: Rows) -> Array:
        if self.stakes is None:
            return self.start.predict_rows(rows)
        return (scorer.proba_rows(rows) * self.stakes).argmax(axis=1)


@dataclass(eq=False)
class GroupTerms:
    """Each group adds to its rows' logits a multiple of them, and an intercept."""

    groups: tuple[Group, ...]
    slopes: Floats
    intercepts: Floats  # groups by scores

    def added_to(self, logits: Floats, membership: Membership) -> Floats:
        own = membership.only(self.groups)
        return logits * (1 + self.slopes @ own.holds)[own.cell, None] + (own.holds.T @ self.intercepts)[own.cell]


@dataclass(eq=False)
class Corrected:
    """The start's logits or amounts, recalibrated, and then with any group terms and any trees added."""

    start: Predictor
    recalibration: Recalibration
    terms: GroupTerms | None = None
    trees: Trees | None = None  # they read the features, and then the logits so far
    columns: Columns | None = None

    def logits(self, rows: Rows) -> Floats:
        logits = self.recalibration.logits(output_to_correct(self.start, self.recalibration, rows))
        if self.terms is not None:
            logits = self.terms.added_to(logits, rows.membership)
        return logits if self.trees is None else logits + self.trees.outputs(tree_inputs(rows, self.columns, logits))

    def proba_rows(self, rows: Rows) -> Floats:
        return self.recalibration.outputs(self.logits(rows))

    def predict_rows(self, rows: Rows) -> Array:
        outputs = self.proba_rows(rows)
        return outputs if self.recalibration.floor is None else decide(outputs, None)


@dataclass(eq=False)
class Informed:
    """A model whose last features are the start's logits or amounts, so that it need not learn what the start knew."""

    hypothesis: Predictor
    start: Corrected

    def predict_rows(self, rows: Rows) -> Array:
        return self.hypothesis.predict_rows(rows.beside(self.start.logits(rows)))

    def proba_rows(self, rows: Rows) -> Floats:
        return self.hypothesis.proba_rows(rows.beside(self.start.logits(rows)))


def output_to_correct(start: Predictor, scale: Recalibration, rows: Rows) -> Floats:
    return start.predict_rows(rows) if scale.floor is None else start.proba_rows(rows)


def tree_inputs(rows: Rows, columns: Columns | None, logits: Floats) -> Floats:
    X, index = rows.features.for_products
    own: Matrix = plain(X) if columns is None else columns.fold(X)
    return np.hstack([(own.toarray() if sparse.issparse(own) else own)[index], logits])
