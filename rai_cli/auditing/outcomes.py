"""A model's saved outputs beside the truth, however the classes are spelled."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Array, Floats
from rai_cli.errors import InputError, unknown
from rai_cli.groups.rules import spell
from rai_cli.metrics.catalogue import LOSSES, get_loss, is_of_amounts
from rai_cli.metrics.metric import Loss
from rai_cli.metrics.predictions import SCORES, Costs, Predictions
from rai_cli.spelling.labels import (
    MAX_CLASSES,
    as_numbers,
    class_positions,
    costs_of,
    positive_position,
    truth_of,
    usual_positive,
)
from rai_cli.tables.roles import check_filled

_SURELY_CLASSES = 50  # whole numbers with more values than this may be amounts


@dataclass(eq=False)
class Outcomes:
    predictions: Predictions
    loss: Loss
    classes: list[Any] | None = None  # None for amounts
    costs: Costs | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def losses(self) -> Floats:
        return self.loss.values(self.predictions).astype(float)


def read_outcomes(
    label: pd.Series,
    prediction: pd.Series | None,
    score: pd.Series | None,
    positive: Any = None,
    threshold: float | None = None,
    loss: str = "auto",
    miss_cost: float | None = None,
    prefix: str = "",
) -> Outcomes:
    """`prefix` is that of the options' names in messages."""
    if loss not in ("auto", *LOSSES):
        raise unknown("loss", loss, ["auto", *LOSSES])
    given = [column for column in (prediction, score) if column is not None]
    if not given:
        raise InputError(f"Name the model's output: {prefix}prediction=COLUMN, {prefix}score=COLUMN, or both.")
    for column in label, *given:
        check_filled(column)
    if is_of_amounts(loss) or (loss == "auto" and _is_amount(label, given[0], prefix)):
        costs_of(miss_cost, None, None, prefix)
        return Outcomes(Predictions(_numbers(label), _numbers(given[0])), get_loss(loss, classifies=False))

    classes = sorted(label.unique().tolist(), key=lambda each: (isinstance(each, str), each))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The label {label.name!r} has {len(classes):,} different values. Check that it is the label.")
    truth, notes = class_positions(label, classes)[0], []
    if prediction is not None and score is None and len(classes) <= 2 and _has_fractions(prediction):
        notes.append(f"{prediction.name!r} holds fractions, so it is taken as a score.")
        prediction, score = None, prediction
    if prediction is not None and threshold is not None:
        raise InputError(f"{prefix}threshold makes predictions from scores. Leave out either it or {prefix}prediction.")
    predicted = None if prediction is None else _positions(prediction, label, classes)
    if len(classes) == 1 and (known := truth_of(classes[0])) is not None:  # rows of one class still have two kinds
        classes.append(not known)
    scores = None if score is None else _numbers(score)
    at = _positive(classes, positive, predicted, scores, prefix)
    chances = scores if scores is not None and scores.min() >= 0 and scores.max() <= 1 else None
    costs = costs_of(miss_cost, classes, positive if at is None or scores is None else classes[at], prefix)
    if predicted is None:
        if at is None or len(classes) > 2:
            raise InputError(f"One score cannot choose among {len(classes)} classes. Add {prefix}prediction=COLUMN.")
        if chances is None and threshold is None:
            raise InputError(f"The scores are not all from 0 to 1, so say where to cut them: {prefix}threshold=NUMBER.")
        predicted = np.where(scores >= (1 / (1 + (miss_cost or 1)) if threshold is None else threshold), at, 1 - at)  # type: ignore[operator]
    if scores is not None and chances is None:
        notes.append("The scores are not probabilities from 0 to 1, so their calibration is not measured.")
    if (chosen := get_loss(loss, classifies=True)).reads == SCORES and (chances is None or at is None):
        raise InputError(f"{prefix}loss={loss} needs a {prefix}score that is the chance of the positive class.")
    return Outcomes(Predictions(truth, predicted, at, scores), chosen, classes, costs, notes)


def _has_fractions(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and bool((values != values.round()).any())


def _is_amount(label: pd.Series, output: pd.Series, prefix: str) -> bool:
    if label.dtype.kind not in "iuf" or (count := label.nunique()) <= 2:
        return False
    if _has_fractions(label) or (_has_fractions(output) and not output.between(0, 1).all()):
        return True
    if count > _SURELY_CLASSES:
        raise InputError(
            f"The label {label.name!r} has {count:,} different whole numbers. Say whether they are amounts "
            f"({prefix}loss=squared or absolute) or classes ({prefix}loss=zero_one)."
        )
    return False


def _numbers(values: pd.Series) -> Floats:
    numbers = as_numbers(values)
    if not (finite := np.isfinite(numbers)).all():
        row = int(finite.argmin())
        raise InputError(
            f"{values.name!r} should hold numbers, but data row {row + 1} has {spell(values.iloc[row])!r}."
        )
    return numbers


def _positions(prediction: pd.Series, label: pd.Series, classes: list[Any]) -> Array:
    """Adds to `classes` those that are only predicted."""
    positions, others = class_positions(prediction, classes)
    half_unknown = np.mean(positions >= len(classes)) > 0.5 and len(classes) > 1
    if half_unknown or (others and len(classes) <= 2 < len(classes) + len(others)):
        raise InputError(
            f"{prediction.name!r} has the value {spell(others[0])!r}, and the label {label.name!r} has only "
            f"{', '.join(map(spell, classes[:10]))}. Spell the classes alike in both."
        )
    classes += others
    return positions


def _positive(
    classes: list[Any], named: Any, predicted: Array | None, scores: Floats | None, prefix: str
) -> int | None:
    """The class that is named; or else yes, true or 1; or else the one that high scores predict; or else the last."""
    if named is not None or len(classes) != 2:
        return positive_position(classes, named)
    follows = None
    if predicted is not None and scores is not None and 0 < predicted.mean() < 1:
        follows = int(scores[predicted == 1].mean() >= scores[predicted == 0].mean())
    if (usual := usual_positive(classes)) is not None:
        if follows in (None, usual):
            return usual
    elif follows is not None or scores is None:
        return 1 if follows is None else follows
    choices = " or ".join(f"{prefix}positive={spell(each)}" for each in classes)
    raise InputError(f"Say which class a high score stands for: {choices}.")
