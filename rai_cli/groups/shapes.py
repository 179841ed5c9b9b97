"""Conditions on several numeric columns at once. A row with a missing value in one of them is outside."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Bools, Floats
from rai_cli.errors import InputError, unknown
from rai_cli.groups.rules import spell


@dataclass(frozen=True)
class Halfspace:
    columns: tuple[str, ...]
    weights: tuple[float, ...]
    limit: float

    def mask(self, table: pd.DataFrame) -> Bools:
        terms = [weight * numbers(table, column) for column, weight in zip(self.columns, self.weights, strict=True)]
        return np.sum(terms, axis=0) <= self.limit

    def __str__(self) -> str:
        sign = 1 if self.weights[0] > 0 else -1
        terms = [
            f"{'+' if sign * weight > 0 else '-'} {'' if abs(weight) == 1 else f'{spell(abs(weight))}*'}{column}"
            for column, weight in zip(self.columns, self.weights, strict=True)
        ]
        return f"{' '.join(terms)[2:]} {'<=' if sign > 0 else '>='} {spell(sign * self.limit + 0.0)}"


@dataclass(frozen=True)
class Ball:
    """Each column has its own radius, since each has its own unit."""

    columns: tuple[str, ...]
    centre: tuple[float, ...]
    radii: tuple[float, ...]

    def mask(self, table: pd.DataFrame) -> Bools:
        return np.sum([((numbers(table, column) - at) / radius) ** 2 for column, at, radius in self._axes()], 0) <= 1

    def __str__(self) -> str:
        return f"ball({', '.join(f'{column} = {spell(at)} ± {spell(radius)}' for column, at, radius in self._axes())})"

    def _axes(self) -> list[tuple[str, float, float]]:
        return list(zip(self.columns, self.centre, self.radii, strict=True))


def numbers(table: pd.DataFrame, column: str) -> Floats:
    if column not in table:
        raise unknown("group column", column, table.columns)
    try:
        return table[column].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The group column {column!r} should hold numbers: {error}.") from None
