"""The audit of any model's predictions: whom it fails, whether that is beyond chance, and whether it can be fixed."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rai_cli.auditing.changes import Earlier, against_baseline
from rai_cli.auditing.curves import group_curves
from rai_cli.auditing.findings import Comparison
from rai_cli.auditing.fixing import measure_avoidable
from rai_cli.auditing.gates import Gate, failures
from rai_cli.auditing.hidden import Hidden, find_hidden
from rai_cli.auditing.inputs import (
    as_table,
    column_of,
    find_references,
    is_model,
    labelled_rows,
    reference_names,
    said_by,
)
from rai_cli.auditing.outcomes import Judging, Said, read_baseline, read_outcomes
from rai_cli.auditing.result import Audit
from rai_cli.auditing.subject import Subject
from rai_cli.basics.arrays import Ints
from rai_cli.basics.settings import as_names, check_count
from rai_cli.errors import InputError
from rai_cli.evaluation.errors import error_columns
from rai_cli.evaluation.scored import ScoredRows, figures_of, metrics_table
from rai_cli.groups import Groups, Membership
from rai_cli.groups.rules import find_column
from rai_cli.metrics.calibration import Calibration
from rai_cli.metrics.catalogue import AVOIDABLE, FNR, FPR, IMPACT_RATIO, SELECTION_RATE, SQUARED
from rai_cli.metrics.impact import impact_ratio
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Loss, Metric
from rai_cli.stored.versions import product_version
from rai_cli.tables.roles import check_row_weights

_MOST_NAMED = 6

Values = str | ArrayLike  # a column's name, or one value for each row


def audit(
    data: Any,
    label: Values | None = None,
    prediction: Values | None = None,
    score: Values | None = None,
    by: Sequence[str] | Mapping[str, str] | Groups | None = None,
    *,
    model: Any = None,
    order: int = 1,
    reference: Mapping[str, Any] | Sequence[str] = (),
    weight: Values | None = None,
    positive: Any = None,
    threshold: float | None = None,
    top: float | None = None,
    loss: str = "auto",
    miss_cost: float | None = None,
    cluster: Values | bool | None = None,
    baseline: Any = None,
    since: str | Path | None = None,
    fail_if: str | Sequence[str] = (),
    search: bool | Sequence[str] = True,
    ignore: Sequence[str] = (),
    avoidable: bool = True,
    seed: int = 0,
    prefix: str = "",
) -> Audit:
    """Every metric that a model's outputs allow on each group, the gaps that matter, and the hidden groups.

    Parameters
    ----------
    data : a pandas or polars frame with one row for each case, which the model was not fitted on.
    label, prediction, score, weight : columns of `data`, or arrays. A prediction or a score is enough. Without a
        label, the audit is of selection rates and impact ratios.
    by : column names, {name: rule}, or `Groups(...)`. None: the columns that hold a few values.
    model : a fitted model or booster, in place of `prediction` and `score`.
    order : unless `by` is a `Groups`, also form the intersections of up to this many.
    reference : {column: value}, or groups' names. A column's other groups are compared with it, and not with the rest.
    positive : the class that the score is for. None: yes, true or 1, or the class that high scores predict.
    threshold : without predictions, a score from here up predicts the positive class. None: 1 / (1 + miss_cost).
    top : in place of a threshold, the share of rows with the highest scores that are flagged.
    loss : "zero_one", "log", "brier", "squared", "absolute", or "auto": squared if the label is an amount.
    miss_cost : how many false positives a false negative costs. It adds the metric `cost`.
    cluster : whose each row is: a column, or an array. One's rows then count as one case. None: a repeating
        identifier or copies of rows, if there are any. False: rows are independent.
    baseline : another model to compare with on the same rows: its column, its outputs, or the model itself.
    since : the folder of an earlier audit to compare with.
    fail_if : conditions such as "worse", "worse:fnr" or "impact_ratio<0.8". Those that are met are in `failures`.
    search : the columns to search for hidden groups. True: all but identifiers, outcomes and those to `ignore`.
    ignore : columns that neither the search nor the repair may read, such as those known only after the outcome.
    avoidable : whether to try a repair, which tells avoidable loss and what is fixable.
    seed : decides which rows are searched and which confirm. Trying several voids the guarantee.
    prefix : of the options' names in messages, such as "--".

    Returns
    -------
    Audit
    """
    check_count(f"{prefix}seed", seed, least=0)
    if baseline is not None and since is not None:
        raise InputError(f"An audit has one table of changes. Leave out either {prefix}baseline or {prefix}since.")
    gates = [Gate.of(text, baseline is not None or since is not None, prefix) for text in as_names(fail_if)]
    earlier = None if since is None else Earlier.open(since)
    table, judging = as_table(data), Judging(threshold, top, loss, miss_cost, prefix)
    given: dict[str, Any] = {
        "label": label,
        "prediction": prediction,
        "score": score,
        "weight": weight,
        "baseline": baseline,
    }
    roles = _roles(table, given)
    given |= {"cluster": cluster}
    table, given, unlabelled, notes = labelled_rows(data, table, given, roles)
    label, prediction, score, weight, baseline, cluster = given.values()
    labels, weights = column_of(table, "label", label), column_of(table, "weight", weight)
    if weights is not None:
        check_row_weights(weights)
        weights = weights.to_numpy(dtype=float)
    private = [roles[role] for role in ("label", "weight") if role in roles]
    said = Said(column_of(table, "prediction", prediction), column_of(table, "score", score), positive)
    if model is not None:
        if prediction is not None or score is not None:
            raise InputError("A model makes the predictions and scores. Leave out either it or them.")
        said = said_by(model, table, private, positive)
        said = replace(said, prediction=None) if judging.cutter and said.score is not None else said
    outcomes = read_outcomes(labels, said, judging, weights)
    outcomes.notes[:0] = notes
    before = None
    if baseline is not None:
        is_fitted = is_model(baseline)
        theirs = said_by(baseline, table, private, outcomes.positive) if is_fitted else None
        theirs = theirs or Said(column_of(table, "baseline", baseline), None)
        before = read_baseline(labels, theirs, outcomes, judging, weights)

    if not isinstance(by, Groups):
        by = Groups(rules=by, order=order) if isinstance(by, Mapping) else Groups(by, order)
    references = reference_names(reference)
    subject = Subject(table, roles, outcomes, weights, by, references, cluster, search, ignore, seed, prefix)
    rows, names = subject.rows, subject.rows.membership.names
    compared = find_references(rows.membership.groups, references)
    scored = ScoredRows(outcomes.predictions, rows, outcomes.classes, outcomes.costs)
    estimates = {metric: scored.estimate(metric) for metric in _metrics(scored, outcomes.has_truth, compared)}

    searched = subject.screen.describing if search is not False and outcomes.has_truth else []
    hidden, faults = (
        find_hidden(subject.table[searched], outcomes, rows, subject.halves) if searched else (Hidden(), [])
    )
    trial, repair = measure_avoidable(subject, hidden, faults, miss_cost, avoidable and outcomes.has_truth)
    estimates |= {} if trial is None else {AVOIDABLE: trial.avoidable}
    findings = Comparison(scored, estimates, compared, trial, outcomes.has_truth, subject.leading).findings()
    changes = None if before is None else against_baseline(scored, estimates, before)
    changes = changes if earlier is None else earlier.changes(names, estimates, outcomes)

    options: dict[str, Any] = {
        "top": top,
        "miss_cost": miss_cost,
        "reference": references,
        "fail_if": [gate.text for gate in gates],
    }
    options |= {"since": since and str(since), "seed": seed}
    has_scores = outcomes.predictions.score is not None
    sizes = pd.DataFrame({"group": names, "n": rows.membership.sizes})
    return Audit(
        findings=findings,
        metrics=metrics_table(names, [each.name for each in estimates], figures_of(estimates.values())),
        errors=_with_unlabelled(figures_by_group(scored, outcomes.loss), unlabelled, subject)
        if outcomes.has_truth
        else sizes,
        changes=changes,
        failures=failures(gates, names, estimates, changes),
        search=hidden,
        searched_columns=searched,
        repair=repair,
        curves=group_curves(outcomes.predictions, rows, list(findings.group)) if has_scores else [],
        provenance=_provenance(subject, options | ({} if model is None else {"model": type(model).__name__})),
        loss=outcomes.loss.key,
        positive=outcomes.positive,
        notes=outcomes.notes,
    )


def _roles(table: pd.DataFrame, given: Mapping[str, Any]) -> dict[str, str]:
    roles = {role: find_column(name, table.columns) for role, name in given.items() if isinstance(name, str)}
    for role in "label", "baseline":
        if twice := [other for other, name in roles.items() if other != role and name == roles.get(role)]:
            raise InputError(f"{roles[role]!r} is the {role}, so it cannot also be the {twice[0]}.")
    return roles


def _metrics(scored: ScoredRows, has_truth: bool, references: Ints) -> list[Metric]:
    metrics = (
        [each for each in scored.allowed() if each is not SQUARED] if has_truth else [SELECTION_RATE, IMPACT_RATIO]
    )
    ratio = replace(IMPACT_RATIO, method=partial(impact_ratio, references=set(references[references >= 0].tolist())))
    return [ratio if each is IMPACT_RATIO else each for each in metrics]


def _with_unlabelled(errors: pd.DataFrame, unlabelled: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """If some groups lack labels more often, their figures are of fewer of their people."""
    if not len(unlabelled):
        return errors
    errors = errors.assign(unlabelled=Membership.of(subject.rows.membership.groups, unlabelled).sizes)
    most = errors[1:][errors.unlabelled[1:] > 0].nlargest(_MOST_NAMED, "unlabelled")
    counts = (f"{row.unlabelled:,} of {row.n + row.unlabelled:,} in {row.group}" for row in most.itertuples())
    subject.outcomes.notes += [f"Rows without a label: {', '.join(counts)}. errors.csv has every group's."] * bool(
        len(most)
    )
    return errors


def _provenance(subject: Subject, options: dict[str, Any]) -> dict[str, Any]:
    outcomes, rows = subject.outcomes, subject.rows
    measured = [*outcomes.predictions.arrays.values(), rows.membership.cell, np.packbits(rows.membership.holds)]
    digest = hashlib.sha256()
    for values in (each for each in (*measured, rows.weights, rows.cluster) if each is not None):
        digest.update(np.ascontiguousarray(values).data)
    made = {"version": product_version(), "date": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    data = {"rows": len(subject.table), "data_sha256": digest.hexdigest(), "columns": subject.roles}
    groups = list(dict.fromkeys(name for group in rows.membership.groups for name in group.attributes))
    return made | data | {"groups": groups, "threshold": outcomes.threshold, "cluster": subject.cluster_name} | options


def figures_by_group(scored: ScoredRows, loss: Loss) -> pd.DataFrame:
    """The audit's errors.csv."""
    predictions, membership = scored.predictions, scored.rows.membership
    figures: dict[str, Any] = {"group": membership.names, "n": membership.sizes, **error_columns(scored.estimate(loss))}
    figures["above_overall"] = figures["ci_all_low"] > figures["error"][0]
    for metric in (FPR, FNR) if predictions.positive is not None else ():
        rate = scored.estimate(metric)
        names = (metric.name + end for end in ("", "_n", "_low", "_high", "_all_low", "_all_high"))
        figures |= dict(zip(names, (rate.value, rate.n, *rate.limits(LEVEL), *rate.limits_for_all()), strict=True))
    return pd.DataFrame(
        figures | (Calibration.of(predictions, scored.rows).columns() if predictions.has_chances else {})
    )
