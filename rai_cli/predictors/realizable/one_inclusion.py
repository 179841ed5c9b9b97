"""Predicting each row from the oriented one-inclusion graph of it and the training points."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Array, Bools, Floats, Ints
from rai_cli.errors import InputError
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.rows import Rows
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.predictors.realizable.graph import (
    Graph,
    all_labelings,
    fewest_mistakes,
    realizable_labelings,
    too_many_labelings,
)
from rai_cli.predictors.realizable.listing import Listing, distinct
from rai_cli.predictors.realizable.points import LabelledPoints, Points, not_realizable

MAX_VERTICES = 10_000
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


def vertices_of(listing: Listing, points: Points, limit: int) -> Bools:
    for own in points.inside:  # before any table is made
        if (fewest := len(np.unique(points.values[own, 0]))) > limit:
            raise too_many_labelings(fewest, limit)
    options = [listing.labelings(points.values[own]) for own in points.inside]
    return realizable_labelings(options, points.inside, limit)


@dataclass(eq=False)
class GraphPredictor:
    labelled: LabelledPoints
    agnostic: bool
    overall: Hypothesis  # for the rows in no group

    def proba_rows(self, rows: Rows) -> Floats:
        cache = getattr(rows, "cache", None) or FitCache()  # a run asks about its sample for the vote and the draws
        return cache.once(("one-inclusion", self), lambda: self._chances(rows))

    def _chances(self, rows: Rows) -> Floats:
        queries, place = self.labelled.queries(rows).distinct()
        chance = np.full(len(queries), np.nan) if self.agnostic else self._forced(queries)
        covered = queries.inside.sum(axis=0) > 0
        for alike in self._alike(queries, np.flatnonzero(np.isnan(chance) & covered)):
            chance[alike] = self.orient(self.labelled.points + queries.take(alike[:1])).chance_at_last(
                self.labelled.labels
            )
        chance = np.where(covered[place], chance[place], self.overall.predict_rows(rows))
        return np.column_stack([1 - chance, chance])

    def predict_rows(self, rows: Rows) -> Array:
        return self.proba_rows(rows).argmax(axis=1)

    def draws(self, rows: Rows) -> Iterable[tuple[Floats | float, Array]]:
        return [(chance, np.full(len(rows), label)) for label, chance in enumerate(self.proba_rows(rows).T)]

    def achieved(self, rows: Rows, of_training: float) -> Floats:
        """For each row, the t of the program on it and the training rows."""
        queries = self.labelled.queries(rows)
        t = np.full(len(queries), of_training)
        for alike in self._alike(queries, np.flatnonzero(queries.inside.any(axis=0))):
            t[alike] = self.orient(self.labelled.points + queries.take(alike[:1])).t
        return t

    def orient(self, given: Points) -> Oriented:
        """The solved graph of these points. It depends neither on their order nor on their labels."""
        listing = self.labelled.listing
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
            graph = Graph.of(vertices_of(listing, points, 2 * MAX_VERTICES), points.inside, np.bincount(place) == 1)
        return Oriented(graph, place, twins, caps, *graph.orient(caps, allowance))

    def _forced(self, queries: Points) -> Floats:
        """Each query's label where only one fits the training rows, which needs no program; elsewhere NaN."""
        fits = np.ones((2, len(queries)), dtype=bool)
        for g, inside in enumerate(queries.inside):
            own = np.flatnonzero(inside)
            for block in np.split(own, range(_BLOCK, len(own), _BLOCK)):
                labels = self.labelled.consistent(g, queries.take(block)).label(queries.values[block])
                fits[:, block] &= [~labels.all(axis=0), labels.any(axis=0)]
        if not fits.any(axis=0).all():
            raise not_realizable("no hypotheses that fit their groups' training rows agree on a row to predict")
        return np.where(fits.all(axis=0), np.nan, fits[1])

    def _alike(self, queries: Points, chosen: Ints) -> list[Ints]:
        """The chosen queries, in sets that have one program: the same groups, and ranks among the training points."""
        queries = queries.take(chosen)
        ranks = [
            np.searchsorted(seen, asked, "left") + np.searchsorted(seen, asked, "right")
            for seen, asked in zip(np.sort(self.labelled.points.values.T), queries.values.T, strict=True)
        ]
        kinds, kind = np.unique([*ranks, distinct(queries.inside.T)[2]], axis=1, return_inverse=True)
        if kinds.shape[1] > MAX_PROGRAMS:
            raise InputError(
                f"These rows need {kinds.shape[1]:,} linear programs, and the limit is {MAX_PROGRAMS:,}. "
                "Predict fewer rows, or use algo=realizable_erm."
            )
        return [chosen[kind.ravel() == each] for each in range(kinds.shape[1])]
