"""Losses of a prediction, row by row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rai_cli.arrays import Array, Floats
from rai_cli.errors import InputError, unknown
from rai_cli.sample import Predictor, Rows, Sample


@dataclass(frozen=True)
class Loss:
    name: str
    function: Callable[[Array, Array], Floats]  # of the truth and the output
    for_classes: bool  # then it lies in [0, 1]
    reads_probabilities: bool = False

    def output(self, predictor: Predictor, rows: Rows) -> Array:
        """What this loss judges: the predictor's labels or numbers, or its probabilities."""
        return predictor.proba_rows(rows) if self.reads_probabilities else predictor.predict_rows(rows)

    def of(self, predictor: Predictor, sample: Sample) -> Floats:
        losses = self.function(sample.y, self.output(predictor, sample))
        if not np.isfinite(losses).all():
            raise InputError(f"The {self.name} loss is NaN or infinite on some rows: check the base estimator.")
        return losses


def _brier(y: Array, chances: Floats) -> Floats:
    # Halved, so that it lies in [0, 1] and is the usual Brier score with two classes.
    return ((chances**2).sum(axis=1) - 2 * chances[np.arange(len(y)), y] + 1) / 2


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("zero_one", lambda y, label: (y != label).astype(float), for_classes=True),
        Loss("brier", _brier, for_classes=True, reads_probabilities=True),
        Loss("squared", lambda y, value: (y - value) ** 2, for_classes=False),
        Loss("absolute", lambda y, value: np.abs(y - value), for_classes=False),
    )
}


def get_loss(name: str, classifies: bool) -> Loss:
    """The loss of that name. `auto` is 0-1 loss for a classifier and squared loss for a regressor."""
    if name == "auto":
        return LOSSES["zero_one" if classifies else "squared"]
    if name not in LOSSES:
        raise unknown("loss", name, ["auto", *LOSSES])
    if LOSSES[name].for_classes != classifies:
        kind, other = ("classifier", "linear") if classifies else ("regressor", "logistic")
        fitting = " or ".join(loss.name for loss in LOSSES.values() if loss.for_classes == classifies)
        raise InputError(f"The {name} loss does not suit a {kind}. Use {fitting}, or hypothesis={other}.")
    return LOSSES[name]
