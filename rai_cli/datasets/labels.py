"""The columns with a role of their own: labels, weights, and a model's predictions."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rai_cli.arrays import Ints
from rai_cli.datasets import spelling
from rai_cli.datasets.columns import Column, Reader
from rai_cli.datasets.sheets import Sheet
from rai_cli.errors import InputError
from rai_cli.groups.rules import spell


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


def truth_of(value: Any) -> bool | None:
    """Whether it is one of the usual ways to write yes or no, and which."""
    return spelling.TRUTH.get(_keys([value])[0])


def class_positions(values: pd.Series, classes: list[Any]) -> tuple[Ints, list[Any]]:
    """Each value's position among the classes however it is spelled (Yes, yes., 1, true), and the values that
    are none of them, which are numbered on from there."""
    codes, distinct = pd.factorize(values)
    positions = dict(zip(_keys(classes), range(len(classes)), strict=True))
    truths = [truth_of(each) for each in classes[:3]]
    if len(classes) <= 2 and None not in truths:
        positions = {key: truths.index(truth) for key, truth in spelling.TRUTH.items() if truth in truths} | positions
    exact = {each: position for position, each in enumerate(classes)}
    found = []
    others: list[Any] = []
    for value, key in zip(distinct.tolist(), _keys(distinct.tolist()), strict=True):
        if (position := exact.get(value, positions.get(key))) is None:
            position = len(classes) + len(others)
            others.append(value)
        found.append(position)
    return np.array(found)[codes], others


def _keys(values: list[Any]) -> list[str]:
    return spelling.code_keys(pa.array([spell(value) for value in values], pa.string())).to_pylist()
