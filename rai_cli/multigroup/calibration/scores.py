"""Scores that were made elsewhere: by a model that is already fitted, or in a column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.errors import InputError
from rai_cli.groups.rules import find_column
from rai_cli.sample import Rows


@dataclass(eq=False)
class FrozenScores:
    model: Any
    columns: Ints  # each class's place in the model's probabilities

    @classmethod
    def of(cls, model: Any, classes: Array) -> Self:
        columns = pd.Index(model.classes_).get_indexer(classes)
        if len(model.classes_) != len(classes) or (columns < 0).any():
            raise InputError(
                f"The fitted model has the classes {np.asarray(model.classes_).tolist()} and these rows have "
                f"{classes.tolist()}. Give rows of each of its classes, labelled as it was trained."
            )
        return cls(model, columns)

    def proba_rows(self, rows: Rows) -> Floats:
        X, index = rows.features.compact
        return np.asarray(self.model.predict_proba(X), dtype=float)[:, self.columns][index]


@dataclass
class ColumnScores:
    column: str

    def proba_rows(self, rows: Rows) -> Floats:
        values = rows.source[find_column(self.column, rows.source.columns, "column of scores")].take(rows.positions)
        chance = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if not (valid := (chance >= 0) & (chance <= 1)).all():
            raise InputError(
                f"The column {self.column!r} must hold probabilities from 0 to 1, and holds {values[~valid].iloc[0]}."
            )
        return np.column_stack([1 - chance, chance])
