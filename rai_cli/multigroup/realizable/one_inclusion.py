"""The multi-group one-inclusion graph predictor (after Bergam, Deng & Hsu 2026)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rai_cli.arrays import Array, Bools, Floats, Ints, Matrix
from rai_cli.errors import InputError
from rai_cli.multigroup.realizable.base import ListingLearner, Points, not_realizable
from rai_cli.multigroup.realizable.graph import (
    Graph,
    all_labelings,
    fewest_mistakes,
    realizable_labelings,
    too_many_labelings,
)
from rai_cli.multigroup.realizable.listing import distinct
from rai_cli.sample import Rows, Sample

MAX_VERTICES = 10_000
MAX_AGNOSTIC_ROWS = 11
MAX_PROGRAMS = 1_000  # in one call
_BLOCK = 2_000  # queries whose consistent hypotheses are listed together


@dataclass
class Oriented:
    graph: Graph
    place: Ints  # each given point's column
    twins: Ints  # for each column, a number that it shares with those of equal points
    caps: Floats
    chances: Floats
    t: float

    def chance_at_last(self, others: Bools) -> float:
        """The chance of predicting 1 at the last point, given the labels of the others."""
        graph, query = self.graph, self.place[-1]
        known = np.zeros(len(self.twins))
        known[self.place[:-1]] = others
        # Equal points have no order of their own, so average over all their orders.
        by_point = self.twins[:, None] == np.unique(self.twins)
        edges = np.flatnonzero(self.twins[graph.point] == self.twins[query])
        matching = (graph.vertices[graph.low[edges]].astype(float) @ by_point == known @ by_point).all(axis=1)
        return float(self.chances[edges[matching]].mean())


@dataclass(eq=False, repr=False, kw_only=True)
class OneInclusion(ListingLearner):
    """Predicts each row so that, on it and the training rows, leave-one-out mistakes are few on every group.

    For each row a linear program finds the least t such that, whatever the true labeling, the expected
    leave-one-out mistakes on each group g are at most t·d_g, with d_g the class's VC dimension there. So
    E err(f|g) ≤ E[t·d_g] / ((n+1)·P(g)). The program is our own construction, and t ≤ 1 is not proved, so t is
    reported. The predictor is randomised: `predict_proba` gives its chances, and `predict` their vote.

    Parameters
    ----------
    agnostic : allow any labels. The bound is then t·√(m_g·d_g) mistakes more than the best hypothesis makes on
        the group's m_g points, and the program has 2^(n+1) vertices.
    estimator, groups, include_all, loss, random_state : see `RealizableLearner`.

    Attributes
    ----------
    t_ : what the program achieves on the training rows alone.
    bounds_ : {group: the bound that this puts on its leave-one-out mistakes}; if agnostic, on their excess.
    """

    randomized: ClassVar[bool] = True

    agnostic: bool = False
    include_all: bool = False

    def check(self, sample: Sample) -> None:
        super().check(sample)
        points, _ = self._training_points(sample)
        if sample.weights is not None and len(np.unique(sample.weights[sample.weights > 0])) > 1:
            raise InputError("OneInclusion counts mistakes row by row, so it takes no row weights. Give plain rows.")
        if not self.agnostic:
            self._check_realizable(sample)
            self._vertices(points.distinct()[0], MAX_VERTICES)
        elif len(points) > MAX_AGNOSTIC_ROWS:
            raise InputError(
                f"The agnostic one-inclusion graph doubles with each row. The limit is {MAX_AGNOSTIC_ROWS} training "
                f"rows, and there are {len(points):,}. Try dataset=thresholds_noisy, or algo=sleeping_experts."
            )

    def _fit(self, sample: Sample) -> None:
        super()._fit(sample)
        oriented = self._orient(self.points_)
        self.t_ = oriented.t
        names = [group.name for group in self._family(self.groups_)]
        self.bounds_ = dict(zip(names, (oriented.t * oriented.caps).tolist(), strict=True))

    def proba_rows(self, rows: Rows) -> Floats:
        if isinstance(rows, Sample):  # scoring asks twice: for the vote, and for the draws
            return rows.shared(("one-inclusion", self.points_), lambda: self._chances(rows))
        return self._chances(rows)

    def _chances(self, rows: Rows) -> Floats:
        queries, place = self._queries(rows).distinct()
        chance = np.full(len(queries), np.nan) if self.agnostic else self._forced(queries)
        covered = queries.inside.sum(axis=0) > 0
        for alike in self._alike(queries, np.flatnonzero(np.isnan(chance) & covered)):
            chance[alike] = self._orient(self.points_ + queries.take(alike[:1])).chance_at_last(self.labels_)
        chance = np.where(covered[place], chance[place], self.overall_.predict_rows(rows))
        return np.column_stack([1 - chance, chance])

    def predict_rows(self, rows: Rows) -> Array:
        return self.proba_rows(rows).argmax(axis=1)

    def draws(self, rows: Rows) -> Iterable[tuple[Floats | float, Array]]:
        return [(chance, np.full(len(rows), label)) for label, chance in enumerate(self.proba_rows(rows).T)]

    def achieved(self, X: Matrix, groups: Any = None) -> Floats:
        """For each row, the t of the program on it and the training rows."""
        queries = self._queries(self.rows(X, groups))
        t = np.full(len(queries), self.t_)
        for alike in self._alike(queries, np.flatnonzero(queries.inside.any(axis=0))):
            t[alike] = self._orient(self.points_ + queries.take(alike[:1])).t
        return t

    def _orient(self, given: Points) -> Oriented:
        """The solved graph of these points. It depends neither on their order nor on their labels."""
        listing = self._listing()
        points, place = given.distinct()
        twins = np.arange(len(points))
        caps = np.array([listing.dimension(points.values[own]) for own in points.inside], dtype=float)
        allowance: Floats | float = 0.0
        if self.agnostic:
            twins, place = np.sort(place), np.argsort(np.argsort(place, kind="stable"))
            points = points.take(twins)
            graph = Graph.of(all_labelings(len(points)), points.inside, np.ones(len(points), dtype=bool))
            options = [listing.labelings(points.values[own]) for own in points.inside]
            allowance = fewest_mistakes(graph.vertices, options, points.inside)
            caps = np.sqrt(points.inside.sum(axis=1) * np.maximum(caps, 1))
        else:  # a query can at most double the labelings that `check` allowed
            graph = Graph.of(self._vertices(points, 2 * MAX_VERTICES), points.inside, np.bincount(place) == 1)
        return Oriented(graph, place, twins, caps, *graph.orient(caps, allowance))

    def _vertices(self, points: Points, limit: int) -> Bools:
        listing = self._listing()
        for own in points.inside:  # before any table is made
            if (fewest := len(np.unique(points.values[own, 0]))) > limit:
                raise too_many_labelings(fewest, limit)
        options = [listing.labelings(points.values[own]) for own in points.inside]
        return realizable_labelings(options, points.inside, limit)

    def _forced(self, queries: Points) -> Floats:
        """Each query's label where only one fits the training rows, which needs no program; elsewhere NaN."""
        fits = np.ones((2, len(queries)), dtype=bool)
        for g, inside in enumerate(queries.inside):
            own = np.flatnonzero(inside)
            for block in np.split(own, range(_BLOCK, len(own), _BLOCK)):
                labels = self._consistent(self.points_, self.labels_, g, queries.take(block)).label(
                    queries.values[block]
                )
                fits[:, block] &= [~labels.all(axis=0), labels.any(axis=0)]
        if not fits.any(axis=0).all():
            raise not_realizable("no hypotheses that fit their groups' training rows agree on a row to predict")
        return np.where(fits.all(axis=0), np.nan, fits[1])

    def _alike(self, queries: Points, chosen: Ints) -> list[Ints]:
        """The chosen queries, in sets that have one program: the same groups, and ranks among the training points."""
        queries = queries.take(chosen)
        ranks = [
            np.searchsorted(seen, asked, "left") + np.searchsorted(seen, asked, "right")
            for seen, asked in zip(np.sort(self.points_.values.T), queries.values.T, strict=True)
        ]
        kinds, kind = np.unique([*ranks, distinct(queries.inside.T)[2]], axis=1, return_inverse=True)
        if kinds.shape[1] > MAX_PROGRAMS:
            raise InputError(
                f"These rows need {kinds.shape[1]:,} linear programs, and the limit is {MAX_PROGRAMS:,}. "
                "Predict fewer rows, or use algo=realizable_erm."
            )
        return [chosen[kind.ravel() == each] for each in range(kinds.shape[1])]

    def describe(self) -> str:
        what = "beyond the best hypothesis's " * self.agnostic
        sizes = self.points_.inside.sum(axis=1)
        lines = [f"{g}: {bound:.3f} in {n:,} rows" for (g, bound), n in zip(self.bounds_.items(), sizes, strict=True)]
        return "\n".join([f"t = {self.t_:.3f}. Expected leave-one-out mistakes {what}are at most:", *lines])

    def trace(self) -> dict[str, Any]:
        return {"t": self.t_, "leave_one_out_bounds": self.bounds_}
