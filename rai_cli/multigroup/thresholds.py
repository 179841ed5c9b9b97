"""How much better a group's model must be before it gets a rule."""

from collections.abc import Callable, Sequence
from functools import reduce
from numbers import Real
from operator import add
from typing import Any

import numpy as np

from rai_cli.arrays import Floats
from rai_cli.errors import InputError
from rai_cli.multigroup.decision_list import Pairs, deciding_pairs
from rai_cli.multigroup.loss_table import LossTable

STRENGTHS = (2.0, 1.0, 0.5, 0.25)  # the most cautious first, so that it wins a tie
_ROWS_TO_WIN = 3  # in a group of a few rows, one or two lucky ones must not earn a rule


def check_threshold(name: str, value: Any) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and float(value) >= 0
    if not is_number and value not in ("validated", "theory"):
        raise InputError(f"{name} must be a number from 0 up, 'validated' or 'theory', not {value!r}.")


def cautious_thresholds(strength: float, sizes: Floats) -> Floats:
    """ε(g) = c/√n_g + 3/n_g, the shape of Bernstein's bound on a difference of two error rates."""
    sizes = np.maximum(sizes, 1e-12)
    return strength / np.sqrt(sizes) + _ROWS_TO_WIN / sizes


def theory_thresholds(sizes: Floats, initial_loss: float, n_pairs: int) -> Floats:
    """ε(g) = (α·ln(KM)/2)^(1/3) · (n/γ)^(1/6) / √n_g, which balances the list's length against its excess."""
    smallest_share = sizes[sizes > 0].min() / sizes[0]
    scale = (initial_loss * np.log(n_pairs) / 2) ** (1 / 3) * (sizes[0] / smallest_share) ** (1 / 6)
    return scale / np.sqrt(np.maximum(sizes, 1e-12))


def choose_on_folds(
    folds: Sequence[LossTable], options: Sequence[float], learn: Callable[[LossTable, float], Pairs]
) -> float:
    """The option whose lists do best on the folds that they were not learned from."""
    held_out_loss = np.zeros(len(options))
    for fold in folds:
        others = reduce(add, (other for other in folds if other is not fold))
        for position, option in enumerate(options):
            pairs = learn(others, option)
            used = np.array([hypothesis for _, hypothesis in pairs])[deciding_pairs(pairs, fold.membership)]
            held_out_loss[position] += fold.losses[used, np.arange(len(used))].sum()
    return options[int(held_out_loss.argmin())]
