"""The columns with a role of their own: labels, weights and a model's predictions."""

import numpy as np
import pandas as pd

from rai_cli.errors import InputError
from rai_cli.tables.columns import Column, Reader
from rai_cli.tables.sheets import Sheet


def check_filled(values: pd.Series, sheet: Sheet | None = None) -> None:
    if (blank := values.isna().to_numpy()).any():
        raise InputError(
            f"{f'{sheet.path}: ' if sheet else ''}{values.name!r} is blank in {blank.sum():,} of {len(blank):,} rows, "
            f"first in data row {blank.argmax() + 1}. Fill or remove them."
        )


def read_weights(reader: Reader, name: str) -> pd.Series:
    weights = reader.read(Column(name, "number"))
    check_row_weights(weights, reader.sheet)
    return weights


def check_row_weights(weights: pd.Series, sheet: Sheet | None = None) -> None:
    check_filled(weights, sheet)
    if weights.dtype.kind not in "iufb" or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError(f"The weights in {weights.name!r} must be numbers from 0 up, and not all 0.")


def only_labelled(table: pd.DataFrame, label: str, notes: list[str]) -> pd.DataFrame:
    """Without the rows whose label is blank, which a note counts."""
    if not (blank := table[label].isna()).any():
        return table
    if blank.all():
        raise InputError(f"The label {label!r} is blank in every row. Check that it is the label.")
    notes.append(f"{label!r} is blank in {blank.sum():,} of {len(blank):,} rows, which are left out.")
    table = table[~blank].reset_index(drop=True)
    labels = table[label].convert_dtypes(convert_string=False)  # the blanks made 1 into 1.0
    return table.assign(**{label: labels.astype(getattr(labels.dtype, "numpy_dtype", labels.dtype))})
