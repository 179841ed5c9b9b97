"""Chances as logits, on which a correction keeps their order and never reaches 0 or 1."""

from dataclasses import dataclass

import numpy as np

from rai_cli.basics.arrays import Floats
from rai_cli.hypotheses.plain.layers import class_chances

_LEAST_FLOOR = 1e-12
_LARGEST_LOGIT = 30


def floor_for(chances: Floats) -> float:
    """What a chance of exactly 0 stands for, as from a forest: half of the least other one."""
    if chances.min(initial=1) > 0:
        return _LEAST_FLOOR
    return float(np.clip(chances[chances > 0].min() / 2, _LEAST_FLOOR, 0.01))


def to_logits(chances: Floats, floor: float) -> Floats:
    """Rows by scores. Two classes share one."""
    logs = np.log(chances + floor)
    return np.diff(logs, axis=1) if chances.shape[1] == 2 else logs


def to_chances(logits: Floats) -> Floats:
    if logits.shape[1] > 1:
        logits = logits - logits.max(axis=1, keepdims=True)
    return class_chances(np.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT))


@dataclass(eq=False)
class Recalibration:
    """logits ← slope · logits + intercepts. For amounts, the predictions stand in for the logits."""

    floor: float | None  # None for amounts
    slope: float = 1.0
    intercepts: Floats | float = 0.0

    def logits(self, outputs: Floats) -> Floats:
        return (
            self.slope * (outputs[:, None] if self.floor is None else to_logits(outputs, self.floor)) + self.intercepts
        )

    def outputs(self, logits: Floats) -> Floats:
        return logits[:, 0] if self.floor is None else to_chances(logits)

    @property
    def changes(self) -> bool:
        return bool(self.slope != 1 or np.any(self.intercepts))
