"""What the three learners share: which groups must be realizable, and the training points of the exact ones."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from rai_cli.arrays import Array, Bools, Floats
from rai_cli.base import Learner
from rai_cli.errors import InputError
from rai_cli.groups import Group
from rai_cli.hypotheses.stump import Stump
from rai_cli.multigroup.listed import require_listed_groups
from rai_cli.multigroup.realizable.listing import Cuts, Listing, check_entries
from rai_cli.sample import Rows, Sample


def not_realizable(reason: str) -> InputError:
    return InputError(
        f"The data is not group-realizable: {reason}. Use a richer hypothesis class, "
        "or an algorithm that allows for noise, such as prepend."
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RealizableLearner(Learner):
    """A learner for data on which each group has a perfect hypothesis.

    Parameters
    ----------
    include_all : whether the whole population must have one too. If not, its model serves only rows that are in
        no other group. With no other group, it must.
    estimator, groups, loss, random_state : see `Learner`.
    """

    routes_by_group: ClassVar[bool] = True

    include_all: bool = False

    def check(self, sample: Sample) -> None:
        super().check(sample)
        require_listed_groups(self, sample)
        if sample.classes is None or self.loss not in ("auto", "zero_one"):
            raise InputError(f"{type(self).__name__} needs a classifier and the zero_one loss.")

    def _family(self, groups: tuple[Group, ...]) -> tuple[Group, ...]:
        return groups if self.include_all or len(groups) == 1 else groups[1:]

    def _given_estimator(self) -> Any:
        return Stump() if self.estimator is None else self.estimator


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


class ListingLearner(RealizableLearner):
    """A binary learner that lists the hypotheses on its training points and the rows to predict.

    It therefore keeps those points (`points_`, `labels_`), and so does a saved model.
    """

    def check(self, sample: Sample) -> None:
        super().check(sample)
        self._listing()
        if sample.n_classes != 2:
            raise InputError(
                f"Only binary classification is supported by {type(self).__name__}, and there are "
                f"{sample.n_classes} classes. Try algo=consistent_majority."
            )

    def _fit(self, sample: Sample) -> None:
        self.overall_ = sample.fit_overall(self._base())
        self.points_, self.labels_ = self._training_points(sample)

    def _listing(self) -> Listing:
        return Listing(self._given_estimator())

    def _training_points(self, sample: Sample) -> tuple[Points, Bools]:
        points = Points.of(sample, self._listing(), self._family(sample.membership.groups))
        kept = points.inside.any(axis=0) & (sample.row_weights > 0)
        return points.take(kept), sample.y[kept] == 1

    def _queries(self, rows: Rows) -> Points:
        return Points.of(rows, self._listing(), self._family(self.groups_))

    def _consistent(self, train: Points, y: Bools, g: int, queries: Points | None = None) -> Cuts:
        """The hypotheses without a training error on group g: one or more for each way to label its queries."""
        own = train.inside[g]
        seen = train if queries is None else train + queries
        return self._listing().hypotheses(seen.values[seen.inside[g]]).consistent(train.values[own], y[own])

    def _check_realizable(self, sample: Sample) -> None:
        train, y = self._training_points(sample)
        for g, group in enumerate(self._family(sample.membership.groups)):
            if not len(self._consistent(train, y, g)):
                rows = train.inside[g].sum()
                raise not_realizable(f"every hypothesis errs on some of the {rows:,} training rows of {group.name!r}")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = False
        return tags
