"""The audit of any model's saved predictions: whom it fails, and whether that is beyond chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rai_cli.arrays import Bools, Floats, as_names
from rai_cli.datasets.roles import check_row_weights
from rai_cli.datasets.screening import GIVES_AWAY, error_left, is_identifier, usual_group_columns
from rai_cli.errors import InputError, check_count
from rai_cli.evaluation.errors import GroupedRows, error_columns
from rai_cli.evaluation.hidden import Hidden, find_hidden, split_rows
from rai_cli.evaluation.outcomes import Outcomes, read_outcomes
from rai_cli.groups import Groups, Membership
from rai_cli.groups.rules import find_column

_SCREENED_ROWS = 4_000

Values = str | ArrayLike  # a column's name, or one value for each row


@dataclass(eq=False, repr=False)
class Audit:
    """`errors` has a row for each listed group, and `hidden` one for each group that was found and confirmed."""

    errors: pd.DataFrame
    search: Hidden
    searched_columns: list[str]
    loss: str
    positive: Any = None  # the class that false positives and negatives refer to
    notes: list[str] = field(default_factory=list)

    @property
    def hidden(self) -> pd.DataFrame:
        return self.search.table

    def __repr__(self) -> str:
        shown = ["group", "n", "error", "ci_low", "ci_high"]
        tables = [self.errors] + [self.hidden.rename(columns={"group": "hidden group"})] * (len(self.hidden) > 0)
        return "\n\n".join(t.iloc[:, : len(shown)].to_string(index=False, float_format="{:.4f}".format) for t in tables)


def audit(
    data: pd.DataFrame,
    label: Values,
    prediction: Values | None = None,
    score: Values | None = None,
    by: Sequence[str] | Mapping[str, str] | Groups | None = None,
    *,
    order: int = 1,
    weight: Values | None = None,
    positive: Any = None,
    threshold: float | None = None,
    loss: str = "auto",
    search: bool | Sequence[str] = True,
    ignore: Sequence[str] = (),
    seed: int = 0,
    prefix: str = "",
) -> Audit:
    """Each group's error, false-positive and false-negative rates and calibration, and the hidden groups.

    Parameters
    ----------
    data : one row for each case, which the model was not fitted on.
    label, prediction, score, weight : columns of `data`, or arrays. A prediction or a score is enough.
    by : column names, {name: rule}, or `Groups(...)`. None: the columns that hold a few categories.
    order : unless `by` is a `Groups`, also form the intersections of up to this many.
    positive : the class that the score is for. None: yes, true or 1, or the class that high scores predict.
    threshold : without predictions, a score from here up predicts the positive class. None: 0.5.
    loss : "zero_one", "squared", "absolute", or "auto": squared if the label is an amount.
    search : the columns to search for hidden groups. True: all but identifiers, outcomes and those to `ignore`.
    seed : decides which rows are searched and which confirm. Trying several voids the guarantee.
    prefix : of the options' names in messages, such as "--".
    """
    check_count(f"{prefix}seed", seed, least=0)
    table = _checked(data)
    roles = {"label": label, "prediction": prediction, "score": score, "weight": weight}
    named = [find_column(each, table.columns) for each in roles.values() if isinstance(each, str)]
    if isinstance(label, str) and named[0] in named[1:]:
        raise InputError(f"{named[0]!r} is the label, so it cannot also be the prediction, the score or the weight.")
    labels, predictions, scores, weights = (_column(table, role, each) for role, each in roles.items())
    outcomes = read_outcomes(labels, predictions, scores, positive, threshold, loss, prefix)
    if weights is not None:
        check_row_weights(weights)
        weights = weights.to_numpy(dtype=float)
    left_out = {*named, *(find_column(name, table.columns) for name in as_names(ignore))}
    notes = outcomes.notes
    if isinstance(search, bool):
        free = sorted((name for name in table if name not in left_out), key=str.casefold)
        columns = _describing(table[free], outcomes, seed, notes) if search or by is None else []
    else:
        columns = [name for each in as_names(search) if (name := find_column(each, table.columns)) not in left_out]
    if not isinstance(by, Groups):
        by = Groups(rules=by, order=order) if isinstance(by, Mapping) else Groups(by, order)
    usual = {} if by.bins or by.rules else dict.fromkeys(usual_group_columns(table[columns]))
    membership = Membership.of(by.form(table, usual, named[0] if isinstance(label, str) else None), table)
    columns = columns if search is not False else []
    found = find_hidden(table[columns], outcomes.losses, weights, membership, outcomes.loss == "zero_one", seed)
    chosen = None if outcomes.positive is None else outcomes.classes[outcomes.positive]
    return Audit(figures_by_group(outcomes, membership, weights), found, columns, outcomes.loss, chosen, notes)


def _checked(data: Any) -> pd.DataFrame:
    if isinstance(data, str | Path):
        raise InputError("audit takes a DataFrame. To read a file as the commands do, use rai_cli.read_table(path).")
    table = pd.DataFrame(data).rename(columns=str).reset_index(drop=True)
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}. Rename one.")
    if not len(table):
        raise InputError("There are no rows to audit.")
    return table


def _column(table: pd.DataFrame, role: str, given: Values | None) -> Any:
    if given is None or isinstance(given, str):
        return None if given is None else table[find_column(given, table.columns)]
    if np.shape(given) != (len(table),):
        raise InputError(f"The {role} must have one value for each of the {len(table):,} rows, not {np.shape(given)}.")
    return pd.Series(given, name=role).reset_index(drop=True)


def _describing(table: pd.DataFrame, outcomes: Outcomes, seed: int, notes: list[str]) -> list[str]:
    """The columns that describe a case. A copy of the label or of the model's output would crowd them out."""
    rows = split_rows(len(table), seed)[0]
    rows = rows[:: max(1, len(rows) // _SCREENED_ROWS)]
    identifiers = [name for name, values in table.items() if is_identifier(values)]
    part = table.drop(columns=identifiers).take(rows)
    chances = [name for name, values in part.items() if values.dtype.kind == "f" and values.between(0, 1).all()]
    left = [error_left(part, pd.Series(target[rows])) for target in (outcomes.truth, outcomes.losses)]
    left.append(error_left(part[chances], pd.Series(outcomes.predicted[rows])))
    copies = [name for name in part if any(each.get(name, 1) <= GIVES_AWAY for each in left)]
    for names, reason in (identifiers, "identifiers or free text"), (copies, "they restate the outcome or the score"):
        if names:
            notes.append(f"Not searched ({reason}): {', '.join(names)}.")
    return [name for name in part if name not in copies]


def figures_by_group(outcomes: Outcomes, membership: Membership, weights: Floats | None = None) -> pd.DataFrame:
    """The audit's table of errors, for groups that are already formed."""
    losses = GroupedRows(membership, weights).moments(outcomes.losses)
    figures = {"group": membership.names, "n": membership.sizes, **error_columns(losses, outcomes.loss == "zero_one")}
    figures["above_overall"] = figures["ci_all_low"] > losses.mean[0]
    event = outcomes.truth == outcomes.predicted
    if outcomes.positive is not None:
        actual, called = outcomes.truth == outcomes.positive, outcomes.predicted == outcomes.positive
        figures |= _rate("fpr", called, ~actual, membership, weights) | _rate(
            "fnr", ~called, actual, membership, weights
        )
        event = actual
    if outcomes.chances is not None:
        from rai_cli.multigroup.calibration.metrics import group_calibration  # late: its package needs scikit-learn

        figures |= group_calibration(outcomes.chances, event, membership, weights)
    return pd.DataFrame(figures)


def _rate(name: str, event: Bools, among: Bools, membership: Membership, weights: Floats | None) -> dict[str, Any]:
    rows = np.flatnonzero(among)
    grouped = GroupedRows(membership.take(rows), None if weights is None else weights[rows])
    rate, *limits = error_columns(grouped.moments(event[rows].astype(float)), bounded=True).values()
    ends = (f"{name}_{end}" for end in ("low", "high", "all_low", "all_high"))
    return {name: rate, f"{name}_n": grouped.membership.sizes, **dict(zip(ends, limits, strict=True))}
