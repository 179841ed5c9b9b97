"""Names for the kinds of array that pass between the layers, and small conversions that all of them need."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # rows by features: an array, a sparse matrix or, for a Pipeline, whatever it takes


def as_list(setting: Any) -> list[Any]:
    """The values of a setting that may hold none, one or several."""
    if isinstance(setting, str | Mapping) or hasattr(setting, "fit"):  # a forest iterates over its trees
        return [setting]
    return [] if setting is None else list(setting) if isinstance(setting, Iterable) else [setting]


def as_names(setting: Any) -> list[str]:
    """The same for column names, among which 2020 comes as a number."""
    return list(map(str, as_list(setting)))


def renumber(codes: Ints, size: int) -> tuple[Ints, Ints]:
    """The codes below `size` that occur, and each code's place among them: `np.unique` without the sort."""
    occurs = np.zeros(size, dtype=bool)
    occurs[codes] = True
    used, place = np.flatnonzero(occurs), np.empty(size, dtype=np.intp)
    place[used] = np.arange(len(used))
    return used, place.take(codes)


def first_rows(codes: Ints) -> Ints:
    """For codes that run from 0 without gaps, the first row that holds each."""
    first = np.empty(int(codes.max(initial=-1)) + 1, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first
