"""The one error that commands show without a traceback, and the checks of settings that raise it."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import TypeGuard


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the next step."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest if it looks like a typo."""
    names = {str(each).lower(): str(each) for each in known}
    close = get_close_matches(str(name).lower(), names, n=1, cutoff=0.7)
    hint = f" Did you mean {names[close[0]]!r}?" if close else ""
    listed = ", ".join(list(names.values())[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"There is no {kind} {name!r}.{hint} Choose from: {listed or '(none)'}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_number(name: str, value: object, allowed: Callable[[float], bool], expected: str, advice: str = "") -> None:
    if not (is_number(value) and allowed(value)):
        raise InputError(f"{name} must be {expected}, not {value!r}. {advice}".strip())


def check_positive(name: str, value: object, otherwise: str = "") -> None:
    """`otherwise` names what else the setting may be, as in " or null"."""
    check_number(name, value, lambda number: 0 < number < inf, f"a positive number{otherwise}")


def check_not_negative(name: str, value: object, otherwise: str = "") -> None:
    check_number(name, value, lambda number: 0 <= number < inf, f"a number from 0 up{otherwise}")
