"""A model's saved outputs as classes or numbers, however they are spelled."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rai_cli.basics.arrays import Floats, Ints
from rai_cli.basics.settings import check_positive
from rai_cli.errors import InputError, unknown
from rai_cli.groups.rules import spell
from rai_cli.metrics.predictions import Costs
from rai_cli.spelling import text as spelling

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


def usual_positive(classes: list[Any]) -> int | None:
    """Of two classes, the one that their spelling shows to be positive: yes, true or 1, or the one beside a no."""
    if len(classes) != 2:
        return None
    truths = list(map(truth_of, classes))
    if set(truths) == {True, False} or classes == [-1, 1]:
        return truths.index(True)
    keys = _keys(classes)
    denied = [key in ("no", "none", "false", f"not {other}") for key, other in zip(keys, keys[::-1], strict=True)]
    return denied.index(False) if sum(denied) == 1 else None


def positive_position(classes: list[Any], named: Any) -> int | None:
    """The class that is named; or else, of two, the usual one or the last."""
    if named is None:
        usual = usual_positive(classes)
        return 1 if usual is None and len(classes) == 2 else usual
    positions, others = class_positions(pd.Series([named]), classes)
    if others:
        raise unknown("class", named, map(spell, classes))
    return int(positions[0])


def costs_of(miss_cost: Any, classes: list[Any] | None, named: Any, prefix: str = "") -> Costs | None:
    """None if a miss costs what a false alarm does. `prefix` is that of the options' names in messages."""
    option = "--miss-cost" if prefix else "miss_cost"
    if miss_cost is None:
        return None
    check_positive(option, miss_cost)
    if miss_cost == 1:
        return None
    if classes is None:
        raise InputError(f"{option} is the cost of missing a class, and this label is an amount. Leave it out.")
    if named is None and usual_positive(classes) is None:
        choices = " or ".join(f"'{prefix}positive={spell(each)}'" for each in classes[:6])
        raise InputError(f"{option} needs to know which class a miss is of: {choices}.")
    return Costs(int(positive_position(classes, named) or 0), float(miss_cost))
