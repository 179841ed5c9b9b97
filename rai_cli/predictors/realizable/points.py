"""Training points as a listed class and the groups see them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rai_cli.basics.arrays import Array, Bools, Floats
from rai_cli.errors import InputError
from rai_cli.fitting.rows import Rows
from rai_cli.groups import Group
from rai_cli.predictors.realizable.listing import Cuts, Listing, check_entries


def not_realizable(reason: str) -> InputError:
    return InputError(
        f"The data is not group-realizable: {reason}. Use a richer hypothesis class, "
        "or an algorithm that allows for noise, such as prepend."
    )


@dataclass(eq=False)
class Points:
    """Rows as the hypotheses and the groups see them."""

    values: Floats  # points by the columns that hypotheses cut
    inside: Bools  # groups by points

    @classmethod
    def of(cls, rows: Rows, listing: Listing, family: tuple[Group, ...]) -> Self:
        X, index = rows.features.compact
        values = listing.points(X)
        check_entries(len(rows), "rows", values.shape[1] + len(family), "features and groups")
        return cls(values[index], rows.membership.only(family).holds[:, rows.membership.cell])

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: Any) -> Self:
        return type(self)(self.values[chosen], self.inside[:, chosen])

    def __add__(self, other: Self) -> Self:
        return type(self)(np.vstack([self.values, other.values]), np.hstack([self.inside, other.inside]))

    def distinct(self) -> tuple[Self, Array]:
        """Without repeats, in an order that depends only on the set of points; and each point's place in that."""
        keys = np.hstack([self.values, self.inside.T])
        order = np.lexsort(keys.T[::-1])
        is_new = np.append(True, (keys[order[1:]] != keys[order[:-1]]).any(axis=1))[: len(order)]
        place = np.empty(len(order), dtype=np.intp)
        place[order] = is_new.cumsum() - 1
        return self.take(order[is_new]), place


@dataclass(eq=False)
class LabelledPoints:
    listing: Listing
    family: tuple[Group, ...]  # the groups that must be realizable
    points: Points
    labels: Bools

    def queries(self, rows: Rows) -> Points:
        return Points.of(rows, self.listing, self.family)

    def consistent(self, g: int, queries: Points | None = None) -> Cuts:
        """The hypotheses without a training error on group g: one or more for each way to label its queries."""
        own, seen = self.points.inside[g], self.points if queries is None else self.points + queries
        hypotheses = self.listing.hypotheses(seen.values[seen.inside[g]])
        return hypotheses.consistent(self.points.values[own], self.labels[own])
