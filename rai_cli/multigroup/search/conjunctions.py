"""A good conjunction of a few conditions: a beam search, and then each condition chosen again given the others."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from rai_cli.arrays import Bools, Floats, Ints
from rai_cli.groups import Condition
from rai_cli.groups.shapes import numbers
from rai_cli.multigroup.search.oracle import Conditions, centred, is_clearly_better, is_numeric, roundest

_BEAM = 4
_CUTS = 200  # of a numeric column
_CATEGORIES = 60  # the commonest, so that an identifier offers nothing
_SUBSETS_UP_TO = 12  # categories; among more, the best subset is mostly chance

Option = tuple[float, Condition]  # with the sum over the rows that meet it


class _Ordered:
    def __init__(self, name: str, values: Floats) -> None:
        finite = values[np.isfinite(values)]
        marks = np.unique(finite)
        if len(marks) > _CUTS:
            marks = np.unique(np.quantile(finite, np.linspace(0, 1, _CUTS + 1), method="lower"))
        self.name, self.cuts = name, [roundest(low, high) for low, high in pairwise(marks.tolist())]
        self.codes = np.where(np.isnan(values), 0, 1 + np.searchsorted(self.cuts, values))
        self.size = len(self.cuts) + 2

    def options(self, sums: Floats) -> Iterator[Option]:
        if self.cuts:
            below = sums[1:-1].cumsum()
            for comparison, side in ("<=", below), (">", sums[1:].sum() - below):
                yield float(side.max()), Condition(self.name, comparison, self.cuts[side.argmax()])


class _Categorical:
    def __init__(self, name: str, values: pd.Series) -> None:
        counts = values.value_counts()
        self.name, self.levels = name, counts.index[counts > 0][:_CATEGORIES].tolist()
        position = pd.Index(self.levels, dtype=object).get_indexer(values.astype(object))
        self.codes = np.where(values.isna(), 0, np.where(position < 0, len(self.levels), position) + 1)
        self.size = len(self.levels) + 2

    def options(self, sums: Floats) -> Iterator[Option]:
        if not len(own := sums[1:-1]):
            return
        yield float(own.max()), Condition(self.name, "==", self.levels[own.argmax()])
        if len(own) > 2:
            yield float(sums[1:].sum() - own.min()), Condition(self.name, "!=", self.levels[own.argmin()])
        if 1 < (own > 0).sum() < len(own) - 1 and len(own) <= _SUBSETS_UP_TO:
            chosen = sorted((self.levels[level] for level in np.flatnonzero(own > 0)), key=str)
            yield float(own[own > 0].sum()), Condition(self.name, "in", tuple(chosen))


class Conjunctions:
    def __init__(self, table: pd.DataFrame, depth: int) -> None:
        self.depth, self.n_rows = depth, len(table)
        self.columns: list[_Ordered | _Categorical] = [
            _Ordered(name, numbers(table, name)) if is_numeric(values) else _Categorical(name, values)
            for name, values in table.items()
        ]
        self._meets = cache(lambda condition: condition.mask(table))

    def best(self, values: Floats) -> Conditions:
        conditions = self._beam(centred(values))
        for _ in range(2):
            for replaced in conditions:
                others = [each for each in conditions if each != replaced]
                options = self._options(others, values)
                conditions = list(dict.fromkeys(others + [condition for _, condition in options[:1]]))
        for doubted in reversed(conditions):
            others = [each for each in conditions if each != doubted]
            if others and not is_clearly_better(values, self._mask(conditions), self._mask(others)):
                conditions = others
        return tuple(sorted(conditions, key=lambda each: (each.column, each.comparison == "<=")))

    def _beam(self, values: Floats) -> list[Condition]:
        beam: list[list[Condition]] = [[]]
        for _ in range(self.depth):
            longer = {
                frozenset([*conditions, condition]): (total, list(dict.fromkeys([*conditions, condition])))
                for conditions in beam
                for total, condition in self._options(conditions, values)[:_BEAM]
            }
            beam = [conditions for _, conditions in sorted(longer.values(), key=lambda each: -each[0])[:_BEAM]] or beam
        return beam[0]

    def _options(self, conditions: Sequence[Condition], values: Floats) -> list[Option]:
        """Each column's best conditions to add to these, the best first."""
        rows: Ints = np.flatnonzero(self._mask(conditions))
        values, options = values[rows], []
        for column in self.columns:
            sums: Floats = np.bincount(column.codes[rows], values, column.size).astype(float)
            options += [*column.options(sums), *[(sums[0], Condition(column.name, "is missing"))] * bool(sums[0])]
        return sorted(options, key=lambda option: -option[0])

    def _mask(self, conditions: Sequence[Condition]) -> Bools:
        mask = np.ones(self.n_rows, dtype=bool)
        for condition in conditions:
            mask &= self._meets(condition)
        return mask
