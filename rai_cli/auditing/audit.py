"""The audit of any model's saved predictions: whom it fails, and whether that is beyond chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rai_cli.auditing.hidden import Hidden, find_hidden, split_rows
from rai_cli.auditing.outcomes import Outcomes, read_outcomes
from rai_cli.basics.settings import as_names, check_count
from rai_cli.errors import InputError
from rai_cli.evaluation.errors import error_columns
from rai_cli.evaluation.scored import ScoredRows, metrics_table
from rai_cli.groups import Groups, Membership
from rai_cli.groups.rules import find_column
from rai_cli.hypotheses.encoding.encoder import distinct_rows
from rai_cli.metrics.calibration import Calibration
from rai_cli.metrics.catalogue import FNR, FPR, SQUARED
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Loss
from rai_cli.metrics.moments import GroupedRows
from rai_cli.splits.clusters import Clusters, find_copies, find_identifier, number_clusters
from rai_cli.splits.splitter import Splitter
from rai_cli.tables.roles import check_row_weights
from rai_cli.tables.screening import GIVES_AWAY, error_left, is_identifier, usual_group_columns

_SCREENED_ROWS = 4_000

Values = str | ArrayLike  # a column's name, or one value for each row


@dataclass(eq=False, repr=False)
class Audit:
    """What `audit` found.

    Attributes
    ----------
    errors : a row for each listed group.
    metrics : a row for each listed group and each metric that the input allows.
    hidden : a row for each group that was found and confirmed.
    """

    errors: pd.DataFrame
    metrics: pd.DataFrame
    search: Hidden
    searched_columns: list[str]
    loss: str
    positive: Any = None  # the class that false positives and negatives refer to
    notes: list[str] = field(default_factory=list)
    miss_cost: float | None = None
    cluster: str | bool = False  # its column; True if the clusters have none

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
    miss_cost: float | None = None,
    cluster: Values | bool | None = None,
    search: bool | Sequence[str] = True,
    ignore: Sequence[str] = (),
    seed: int = 0,
    prefix: str = "",
) -> Audit:
    """Every metric that a model's outputs allow on each group, and the hidden groups.

    Parameters
    ----------
    data : one row for each case, which the model was not fitted on.
    label, prediction, score, weight : columns of `data`, or arrays. A prediction or a score is enough.
    by : column names, {name: rule}, or `Groups(...)`. None: the columns that hold a few categories.
    order : unless `by` is a `Groups`, also form the intersections of up to this many.
    positive : the class that the score is for. None: yes, true or 1, or the class that high scores predict.
    threshold : without predictions, a score from here up predicts the positive class. None: 1 / (1 + miss_cost).
    loss : "zero_one", "log", "brier", "squared", "absolute", or "auto": squared if the label is an amount.
    miss_cost : how many false positives a false negative costs. It adds the metric `cost`.
    cluster : whose each row is: a column, or an array. One's rows then count as one case. None: a repeating
        identifier or copies of rows, if there are any. False: rows are independent.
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
    outcomes = read_outcomes(labels, predictions, scores, positive, threshold, loss, miss_cost, prefix)
    if weights is not None:
        check_row_weights(weights)
        weights = weights.to_numpy(dtype=float)
    if not isinstance(by, Groups):
        by = Groups(rules=by, order=order) if isinstance(by, Mapping) else Groups(by, order)
    notes = outcomes.notes
    clusters = _clusters(table, cluster, outcomes, named, by.mentions())
    if clusters and cluster is None:
        notes.append(clusters.describe("--cluster none" if prefix else "cluster=False"))
    splitter = Splitter(len(table), clusters.codes if clusters else None)
    left_out = {*named, *(find_column(name, table.columns) for name in as_names(ignore))}
    left_out |= {clusters.column} if clusters and clusters.column and not clusters.is_feature else set()
    if isinstance(search, bool):
        free = sorted((name for name in table if name not in left_out), key=str.casefold)
        columns = _describing(table[free], outcomes, splitter, seed, notes) if search or by.by is None else []
    else:
        columns = [name for each in as_names(search) if (name := find_column(each, table.columns)) not in left_out]
    usual = {} if by.bins or by.rules else dict.fromkeys(usual_group_columns(table[columns]))
    membership = Membership.of(by.form(table, usual, named[0] if isinstance(label, str) else None), table)
    rows = GroupedRows(membership, weights, splitter.cluster)
    columns = columns if search is not False else []
    found = find_hidden(table[columns], outcomes.losses, outcomes.loss, rows, seed)
    scored = ScoredRows(outcomes.predictions, rows, outcomes.classes, outcomes.costs)
    metrics = [each for each in scored.allowed() if each is not SQUARED]
    at = outcomes.predictions.positive
    return Audit(
        errors=figures_by_group(scored, outcomes.loss),
        metrics=metrics_table(membership.names, [each.name for each in metrics], scored.figures(metrics)),
        search=found,
        searched_columns=columns,
        loss=outcomes.loss.key,
        positive=None if at is None or outcomes.classes is None else outcomes.classes[at],
        notes=notes,
        miss_cost=outcomes.costs.miss if outcomes.costs else None,
        cluster=clusters.column or True if clusters else False,
    )


def _clusters(
    table: pd.DataFrame, given: Any, outcomes: Outcomes, roles: list[str], grouping: list[str]
) -> Clusters | None:
    if isinstance(given, str):
        name = find_column(given, table.columns, "column of clusters")
        return Clusters(number_clusters(table[name], len(table)), name)
    if given is not None:
        return None if given is False else Clusters(number_clusters(given, len(table)))
    described = table.drop(columns=roles)
    if found := find_identifier(described, grouping):
        return found
    described = described[[name for name, values in described.items() if not is_identifier(values)]]
    outcome = pd.factorize(outcomes.predictions.truth)[0] * len(table) + pd.factorize(outcomes.predictions.predicted)[0]
    return find_copies(described, distinct_rows(described)[1], outcome)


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


def _describing(table: pd.DataFrame, outcomes: Outcomes, splitter: Splitter, seed: int, notes: list[str]) -> list[str]:
    """The columns that describe a case. A copy of the label or of the model's output would crowd them out."""
    rows, predictions = split_rows(splitter, seed)[0], outcomes.predictions
    rows = rows[:: max(1, len(rows) // _SCREENED_ROWS)]
    identifiers = [name for name, values in table.items() if is_identifier(values)]
    part = table.drop(columns=identifiers).take(rows)
    chances = [name for name, values in part.items() if values.dtype.kind == "f" and values.between(0, 1).all()]
    cluster = splitter.take(rows).cluster
    left = [error_left(part, pd.Series(target[rows]), cluster) for target in (predictions.truth, outcomes.losses)]
    left.append(error_left(part[chances], pd.Series(predictions.predicted[rows]), cluster))
    copies = [name for name in part if any(each.get(name, 1) <= GIVES_AWAY for each in left)]
    for names, reason in (identifiers, "identifiers or free text"), (copies, "they restate the outcome or the score"):
        if names:
            notes.append(f"Not searched ({reason}): {', '.join(names)}.")
    return [name for name in part if name not in copies]


def figures_by_group(scored: ScoredRows, loss: Loss) -> pd.DataFrame:
    """The audit's errors.csv."""
    predictions, membership = scored.predictions, scored.rows.membership
    figures: dict[str, Any] = {"group": membership.names, "n": membership.sizes, **error_columns(scored.estimate(loss))}
    figures["above_overall"] = figures["ci_all_low"] > figures["error"][0]
    for metric in (FPR, FNR) if predictions.positive is not None else ():
        rate = scored.estimate(metric)
        names = (metric.name + end for end in ("", "_n", "_low", "_high", "_all_low", "_all_high"))
        figures |= dict(zip(names, (rate.value, rate.n, *rate.limits(LEVEL), *rate.limits_for_all()), strict=True))
    return pd.DataFrame(figures | (Calibration(predictions, scored.rows).columns() if predictions.has_chances else {}))
