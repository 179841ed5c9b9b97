"""Models that the user already has: a fitted estimator, or a column of its predictions. Neither is ever fitted."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Array, Floats, Ints, take_rows
from rai_cli.errors import InputError
from rai_cli.fitting.rows import Rows
from rai_cli.groups.rules import find_column, spell
from rai_cli.spelling.labels import as_numbers, class_positions, truth_of, usual_positive

if TYPE_CHECKING:
    from rai_cli.fitting.sample import Sample


@dataclass(eq=False)
class GivenModel:
    """Anything with `predict`. It sees X as the user gave it, not our encoding."""

    model: Any
    classes: Array | None
    chance_of: int = 1
    cut: float | None = None  # from which the chance of that class predicts it. None: its own `predict` decides
    name: str = ""  # of its class, which a booster read from a file no longer has

    @property
    def has_scores(self) -> bool:
        return self.classes is not None and hasattr(self.model, "predict_proba") and hasattr(self.model, "classes_")

    def predict_rows(self, rows: Rows) -> Array:
        if self.cut is not None:
            return np.where(self.proba_rows(rows)[:, self.chance_of] >= self.cut, self.chance_of, 1 - self.chance_of)
        predictions = pd.Series(np.ravel(self._ask("predict", rows)) if len(rows) else [])
        if len(predictions) != len(rows):
            raise InputError(f"{self} must predict one value for each row: a label, or a number for regression.")
        return _read(predictions, self.classes, f"The predictions of {self}")

    def proba_rows(self, rows: Rows) -> Floats:
        assert self.classes is not None
        if not (len(rows) and self.has_scores):
            return np.eye(len(self.classes))[self.predict_rows(rows)]
        chances = np.zeros((len(rows), len(self.classes)))
        columns = _read(pd.Series(self.model.classes_), self.classes, f"The classes of {self}")
        chances[:, columns] = self._ask("predict_proba", rows)
        return chances

    def _ask(self, method: str, rows: Rows) -> Any:
        from sklearn.exceptions import NotFittedError

        X = inputs_for(self.model, rows.source if rows.raw is None else rows.raw, str(self))
        try:
            return getattr(self.model, method)(take_rows(X.tocsr() if hasattr(X, "tocsr") else X, rows.positions))
        except NotFittedError:
            raise InputError(f"{self} is not fitted. Fit it first, or give it as the estimator.") from None

    def __str__(self) -> str:
        return f"the given {self.name or type(self.model).__name__}"


@dataclass(eq=False)
class GivenColumn:
    """A column of predicted labels or numbers or, with two classes, of the chance of one of them."""

    column: str
    classes: Array | None
    chance_of: int | None = None  # the class that the scores are for
    cut: float = 0.5  # from which a score predicts it
    are_chances: bool = True  # otherwise only the side of the cut is read

    @classmethod
    def of(cls, name: str, sample: "Sample", by_spelling: bool = True) -> Self:
        values, classes = _column(name, sample), sample.classes
        if classes is None or len(classes) != 2 or (_positions(values, classes) >= 0).all():
            return cls(values.name, classes)
        scores = as_numbers(values)
        if np.isnan(scores).all():
            return cls(values.name, classes)
        chance_of = _scored_class(scores, sample, by_spelling)
        stakes = np.ones(2) if sample.costs is None else sample.costs.by_class
        return cls(values.name, classes, chance_of, float(stakes[1 - chance_of] / stakes.sum()))

    @property
    def has_scores(self) -> bool:
        return self.chance_of is not None and self.are_chances

    def holds_chances(self, rows: Rows) -> bool:
        scores = as_numbers(_column(self.column, rows))
        return not ((scores < 0) | (scores > 1)).any()

    def predict_rows(self, rows: Rows) -> Array:
        if self.chance_of is None:
            return _read(_column(self.column, rows), self.classes, f"The values in the column {self.column!r}")
        return np.where(self._scores(rows) >= self.cut, self.chance_of, 1 - self.chance_of)

    def proba_rows(self, rows: Rows) -> Floats:
        assert self.classes is not None
        if not self.has_scores:
            return np.eye(len(self.classes))[self.predict_rows(rows)]
        scores = self._scores(rows)
        return np.column_stack([1 - scores, scores] if self.chance_of else [scores, 1 - scores])

    def _scores(self, rows: Rows) -> Floats:
        values = _column(self.column, rows)
        scores = as_numbers(values)
        what = f"The values in the column {self.column!r}"
        if self.are_chances:
            expected = "labels, or else probabilities from 0 to 1 (other scores need a threshold)"
            _require((scores >= 0) & (scores <= 1), values, what, expected)
        _require(np.isfinite(scores), values, what, "numbers")
        return scores

    def __str__(self) -> str:
        if self.classes is None or self.chance_of is None:
            return f"the predictions in {self.column}"
        if not self.are_chances:
            return f"the decisions {self.column} >= {spell(self.cut)}"
        return f"the scores in {self.column} (the chance of {spell(self.classes[self.chance_of])})"


def inputs_for(model: Any, X: Any, called: str) -> Any:
    """Of a table, the columns that the model names, if it names any."""
    names = list(getattr(model, "feature_names_in_", ()))
    if not (names and names[0] != "Column_0" and isinstance(X, pd.DataFrame)):
        return X
    spelled = {str(name).replace(" ", "_"): name for name in X}  # as LightGBM spells them
    names = [name if name in X else spelled.get(name, name) for name in names]
    if absent := [name for name in names if name not in X]:
        raise InputError(f"{called} needs the column {', '.join(map(repr, absent))}, which the data lacks.")
    return X[names]


def as_predictor(given: Any, sample: "Sample", positive: Any = None) -> GivenModel | GivenColumn:
    """One who names the `positive` class may have scores for it, even if it is spelled "no"."""
    if isinstance(given, str):
        return GivenColumn.of(given, sample, by_spelling=positive is None)
    if isinstance(given, type) or not hasattr(given, "predict"):
        raise InputError(
            f"Expected a fitted model, or the name of a column of its predictions, not a {type(given).__name__}."
        )
    from rai_cli.hypotheses.boosters import SavedBooster, library_of

    name, classes = type(given).__name__, sample.classes
    if not library_of(given) or hasattr(given, "get_params"):
        return GivenModel(given, classes, name=name)
    if (booster := SavedBooster.of(given, classes)) is None:
        raise InputError("The given booster's objective gives no probabilities. Give a column of its predictions.")
    model = GivenModel(booster, classes, name=name)
    if classes is not None and len(classes) == 2 and not _scored_class(model.proba_rows(sample)[:, 1], sample):
        booster.classes = classes[::-1]
    return model


def _scored_class(scores: Floats, sample: "Sample", by_spelling: bool = True) -> int:
    """Of two classes, the one that unnamed scores are for. Words do not say, so the training rows do."""
    assert sample.classes is not None
    usual = usual_positive(sample.classes.tolist()) if by_spelling else None
    if usual is not None and truth_of(sample.classes[usual]):
        return usual
    return int(np.nansum((scores - np.nanmean(scores)) * sample.y) >= 0)


def read_column(name: str, rows: Rows, kind: str) -> pd.Series:
    """A column of X, or of the `groups` argument."""
    tables = [table for table in (rows.raw, rows.source) if isinstance(table, pd.DataFrame)]
    found = find_column(name, dict.fromkeys(column for table in tables for column in table), kind)
    return next(table for table in tables if found in table)[found].take(rows.positions)


def _column(name: str, rows: Rows) -> pd.Series:
    return read_column(name, rows, "column of predictions")


def _read(values: pd.Series, classes: Array | None, what: str) -> Array:
    if classes is None:
        numbers = as_numbers(values)
        _require(np.isfinite(numbers), values, what, "numbers")
        return numbers
    positions = _positions(values, classes)
    _require(positions >= 0, values, what, f"labels of the training rows ({', '.join(map(spell, classes[:10]))})")
    return positions


def _require(valid: Array, values: pd.Series, what: str, expected: str) -> None:
    if not valid.all():
        wrong = values[~valid].iloc[0]
        raise InputError(
            f"{what} must be {expected}, but {(~valid).sum():,} are not, such as "
            f"{'a blank' if pd.isna(wrong) else spell(wrong)}. Correct or remove those rows."
        )


def _positions(values: pd.Series, classes: Array) -> Ints:
    """Each value's position among the classes, or -1."""
    positions, _ = class_positions(values, classes.tolist())
    rest = [at for at, name in enumerate(classes) if name == f"not {classes[at - 1]}"]  # of one class against the rest
    is_word = np.isnan(as_numbers(values)) if rest else False
    return np.where(positions < len(classes), positions, np.where(is_word, rest[0] if rest else -1, -1))
