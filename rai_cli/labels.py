"""A model's saved outputs as classes or numbers, however they are spelled."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rai_cli import spelling
from rai_cli.arrays import Floats, Ints
from rai_cli.groups.rules import spell

MAX_CLASSES = 1_000


def truth_of(value: Any) -> bool | None:
    """Whether it is one of the usual ways to write yes or no, and which."""
    return spelling.TRUTH.get(_keys([value])[0])


def class_positions(values: pd.Series, classes: list[Any]) -> tuple[Ints, list[Any]]:
    """Each value's position among the classes, and the values that are none of them, numbered on from there.

    Yes, yes., 1 and true are one class. A missing value gets -1.
    """
    codes, distinct = pd.factorize(values)
    keys = _keys(classes)
    positions = dict(zip(keys, range(len(classes)), strict=True))
    truths = {spelling.TRUTH[key]: at for at, key in enumerate(keys) if key in spelling.TRUTH}
    if len(truths) == len(classes):
        positions = {key: truths[truth] for key, truth in spelling.TRUTH.items() if truth in truths} | positions
    exact = {each: position for position, each in enumerate(classes)}
    found = []
    others: list[Any] = []
    for value, key in zip(distinct.tolist(), _keys(distinct.tolist()), strict=True):
        if (position := exact.get(value, positions.get(key))) is None:
            position = len(classes) + len(others)
            others.append(value)
        found.append(position)
    return np.array([*found, -1])[codes], others


def as_numbers(values: pd.Series) -> Floats:
    """NaN where a value is no number."""
    plain = values if pd.api.types.is_numeric_dtype(values) else values.astype(object)
    return pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def _keys(values: list[Any]) -> list[str]:
    return spelling.code_keys(pa.array([spell(value) for value in values], pa.string())).to_pylist()
