"""A model's saved outputs beside the truth, however the classes are spelled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rai_cli.arrays import Array, Floats
from rai_cli.datasets.roles import check_filled
from rai_cli.errors import InputError, unknown
from rai_cli.groups.rules import spell
from rai_cli.labels import MAX_CLASSES, as_numbers, class_positions, truth_of

LOSSES = ("zero_one", "squared", "absolute")

_SURELY_CLASSES = 50  # whole numbers with more values than this may be amounts


@dataclass(eq=False)
class Outcomes:
    truth: Array  # positions in `classes`, or numbers
    predicted: Array
    loss: str
    classes: list[Any] = field(default_factory=list)
    positive: int | None = None  # its position in `classes`
    chances: Floats | None = None  # of the positive class or, if there is none, of being right
    notes: list[str] = field(default_factory=list)

    @property
    def losses(self) -> Floats:
        if self.loss == "zero_one":
            return (self.truth != self.predicted).astype(float)
        return np.abs(self.truth - self.predicted) ** (2 if self.loss == "squared" else 1)


def read_outcomes(
    label: pd.Series,
    prediction: pd.Series | None,
    score: pd.Series | None,
    positive: Any = None,
    threshold: float | None = None,
    loss: str = "auto",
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
    if loss in ("squared", "absolute") or (loss == "auto" and _is_amount(label, given[0], prefix)):
        return Outcomes(_numbers(label), _numbers(given[0]), "squared" if loss == "auto" else loss)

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
    if predicted is None:
        if at is None or len(classes) > 2:
            raise InputError(f"One score cannot choose among {len(classes)} classes. Add {prefix}prediction=COLUMN.")
        if chances is None and threshold is None:
            raise InputError(f"The scores are not all from 0 to 1, so say where to cut them: {prefix}threshold=NUMBER.")
        predicted = np.where(scores >= (0.5 if threshold is None else threshold), at, 1 - at)  # type: ignore[operator]
    if scores is not None and chances is None:
        notes.append("The scores are not probabilities from 0 to 1, so their calibration is not measured.")
    return Outcomes(truth, predicted, "zero_one", classes, at, chances, notes)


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
    if named is not None:
        positions, others = class_positions(pd.Series([named]), classes)
        if others:
            raise unknown("class", named, map(spell, classes))
        return int(positions[0])
    if len(classes) != 2:
        return None
    truths = list(map(truth_of, classes))
    follows = None
    if predicted is not None and scores is not None and 0 < predicted.mean() < 1:
        follows = int(scores[predicted == 1].mean() >= scores[predicted == 0].mean())
    if set(truths) == {True, False} or classes == [-1, 1]:
        usual = truths.index(True)
        if follows in (None, usual):
            return usual
    elif follows is not None or scores is None:
        return 1 if follows is None else follows
    choices = " or ".join(f"{prefix}positive={spell(each)}" for each in classes)
    raise InputError(f"Say which class a high score stands for: {choices}.")
