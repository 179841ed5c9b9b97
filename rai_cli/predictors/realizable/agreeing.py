"""A perfect hypothesis for each group, made to agree wherever the groups overlap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from rai_cli.basics.arrays import Array, Bools, Floats
from rai_cli.errors import InputError
from rai_cli.fitting.rows import Rows
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.predictors.realizable.listing import Cuts, distinct
from rai_cli.predictors.realizable.points import LabelledPoints, Points, not_realizable

MAX_COEFFICIENTS = 5_000_000
MAX_SECONDS = 60


def agreeing_choice(options: Sequence[Bools], inside: Bools, costs: Sequence[Floats]) -> list[int] | None:
    """The cheapest choice of one labeling for each group such that groups agree on the points that they share.

    `options[g]` is labelings by the points of group g, and `inside` is groups by points. None if there is no such
    choice. The program has a binary z for each option and a label c for each shared point, with Σ_h z(g,h) = 1 and
    Σ_h h(u)·z(g,h) = c(u).
    """
    shared = inside.sum(axis=0) > 1
    kept, blocks, links = [], [], []
    for labelings, own, cost in zip(options, inside, costs, strict=True):
        by_cost = np.argsort(cost, kind="stable")
        overlap, first, _ = distinct(labelings[by_cost][:, shared[own]])  # the cheapest of those alike where it counts
        kept.append(by_cost[first])
        blocks.append(np.vstack([np.ones(len(first), dtype=bool), overlap.T]))
        links += [-1, *np.flatnonzero(own[shared])]
        if sum(map(np.count_nonzero, blocks)) > MAX_COEFFICIENTS:
            raise InputError(
                f"The exact program has over {MAX_COEFFICIENTS:,} coefficients, which is the limit. "
                "Predict fewer rows at a time, or use algo=consistent_majority."
            )
    point = np.array(links)
    linked = np.flatnonzero(point >= 0)
    labels = sparse.coo_array((-np.ones(len(linked)), (linked, point[linked])), shape=(len(point), shared.sum()))
    matrix = sparse.hstack([sparse.block_diag(list(map(sparse.coo_array, blocks)), dtype=float), labels])
    objective = np.concatenate([*(cost[each] for cost, each in zip(costs, kept, strict=True)), np.zeros(shared.sum())])
    result = milp(
        objective,
        constraints=LinearConstraint(matrix, point < 0, point < 0),
        integrality=np.ones(len(objective)),
        bounds=Bounds(0, 1),
        options={"time_limit": MAX_SECONDS},
    )
    if result.status == 2:
        return None
    if result.x is None:
        raise InputError(f"The exact program found no answer in {MAX_SECONDS} s. Use algo=consistent_majority.")
    chosen = np.split(result.x, np.cumsum(list(map(len, kept))))
    return [int(each[z.argmax()]) for each, z in zip(kept, chosen, strict=False)]


@dataclass(eq=False)
class Agreeing:
    labelled: LabelledPoints
    hypotheses: list[Cuts]  # one for each group, to start from
    overall: Hypothesis  # for the rows in no group

    def predict_rows(self, rows: Rows) -> Array:
        queries, place = self.labelled.queries(rows).distinct()
        labelings = [h.label(queries.values[own])[0] for h, own in zip(self.hypotheses, queries.inside, strict=True)]
        ones, voters = _count(labelings, queries.inside), queries.inside.sum(axis=0)
        if ((ones > 0) & (ones < voters)).any():
            ones = _count(self._reconciled(queries, labelings), queries.inside)
        return np.where(voters[place] > 0, ones[place] > 0, self.overall.predict_rows(rows))

    def proba_rows(self, rows: Rows) -> Floats:
        return np.eye(2)[self.predict_rows(rows)]

    def _reconciled(self, queries: Points, fitted: list[Bools]) -> list[Bools]:
        options = [
            self.labelled.consistent(g, queries).label(queries.values[own]) for g, own in enumerate(queries.inside)
        ]
        changes = [(each != own).sum(axis=1) for each, own in zip(options, fitted, strict=True)]
        choice = agreeing_choice(options, queries.inside, [each * 1.0 for each in changes])
        if choice is None:
            raise not_realizable("no hypotheses that fit their groups' training rows agree on the rows to predict")
        return [each[h] for each, h in zip(options, choice, strict=True)]


def _count(labelings: list[Bools], inside: Bools) -> Array:
    """How many groups give each point the label 1."""
    ones = np.zeros(inside.shape[1], dtype=np.intp)
    for labels, own in zip(labelings, inside, strict=True):
        ones[own] += labels
    return ones
