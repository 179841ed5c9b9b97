"""Rows to predict: their features and their groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rai_cli.basics.arrays import Array, Floats, Ints
from rai_cli.fitting.threads import side_by_side
from rai_cli.groups import Membership
from rai_cli.hypotheses.encoding.features import Features


@dataclass(frozen=True, eq=False)
class Rows:
    features: Features
    membership: Membership
    source: pd.DataFrame  # the columns that groups are defined on, for these rows and perhaps others
    positions: Ints  # these rows' places in `source`
    raw: Any = field(default=None, kw_only=True)  # X as the user gave it, row for row with `source`
    threads: int = field(default=1, kw_only=True)  # how many groups may be worked on at once

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The columns that groups are defined on, for just these rows."""
        return self.source.take(self.positions)

    def take(self, rows: Ints) -> Self:
        return replace(self, **self._taken(rows))

    def beside(self, inputs: Floats) -> Self:
        """With these columns as features too."""
        X = self.features.expand()
        joined = sparse.hstack([X, inputs], format="csr") if sparse.issparse(X) else np.hstack([X, inputs])
        return replace(self, features=Features.of(joined).remembering())

    def _taken(self, rows: Ints) -> dict[str, Any]:
        return {
            "features": self.features.take(rows),
            "membership": self.membership.take(rows),
            "positions": self.positions[rows],
        }


def route(rows: Rows, choice: Ints, outputs: Sequence[Callable[[Rows], Array]], threads: int = 1) -> Array:
    """Each row's output from the function chosen for it."""
    positions = {each: np.flatnonzero(choice == each) for each in np.flatnonzero(np.bincount(choice)).tolist()}
    sizes = {each: len(own) for each, own in positions.items()}
    if len(sizes) < 2:
        return outputs[next(iter(sizes), -1)](rows)
    parts = side_by_side(lambda each: outputs[each](rows.take(positions[each])), sizes, threads)
    routed = np.empty((len(rows), *parts[-1].shape[1:]), dtype=parts[-1].dtype)
    for own, part in zip(positions.values(), parts, strict=True):
        routed[own] = part
    return routed
