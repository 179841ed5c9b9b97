"""What L-BFGS remembers of its last steps, and the direction that follows."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rai_cli.basics.arrays import Floats

Preconditioner = Callable[[Floats], Floats]


class Secant(NamedTuple):
    step: Floats
    change: Floats  # of the gradient
    curvature: float  # their product


class Memory:
    def __init__(self, size: int, dtype: DTypeLike = float) -> None:
        self.pairs: deque[Secant] = deque(maxlen=size)
        self.dtype = dtype  # with many classes and few rows, these vectors cost more than the data does

    def remember(self, step: Floats, change: Floats) -> None:
        if (curvature := float(np.vdot(step, change))) > 0:
            self.pairs.append(Secant(self._flat(step), self._flat(change), curvature))

    def direction(self, gradient: Floats, precondition: Preconditioner) -> Floats:
        """The two loops."""
        direction, shares = self._flat(-gradient), []
        for step, change, curvature in reversed(self.pairs):
            shares.append(float(step @ direction) / curvature)
            direction -= shares[-1] * change
        direction = precondition(direction.reshape(gradient.shape))
        if direction.shape[1] > 1:  # a shift common to all classes changes no probability
            direction -= direction.mean(axis=1, keepdims=True)
        direction = self._flat(direction)
        for (step, change, curvature), share in zip(self.pairs, reversed(shares), strict=True):
            direction += (share - float(change @ direction) / curvature) * step
        return direction.reshape(gradient.shape)

    def _flat(self, values: Floats) -> Floats:
        return np.ascontiguousarray(values, dtype=self.dtype).ravel()
