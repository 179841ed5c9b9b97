"""The report on an audit."""

from math import isnan
from typing import Any

import pandas as pd

from rai_cli.auditing.audit import Audit
from rai_cli.auditing.hidden import LARGE_ERROR
from rai_cli.groups.rules import spell
from rai_cli.metrics.catalogue import LOSSES
from rai_cli.report.charts import Series, interval_chart
from rai_cli.report.document import PERCENT, Block, Cell, Document, Figure, Foldout, Heading, Table, Text, Unit, counted
from rai_cli.report.levels import MOST_GROUPS
from rai_cli.report.rates import metric_tables

_MOST_CHARTED = 40
_MOST_NAMED = 5


def audit_document(audit: Audit, subject: str) -> Document:
    errors = audit.errors
    loss = LOSSES[audit.loss]
    unit = PERCENT if loss.is_binary else Unit(loss.title)
    blocks: list[Block] = [Text(verdict(audit)), *(Text(note, warns=True) for note in audit.notes)]
    blocks += _listed(audit, unit) + _hidden(audit, unit)
    others = audit.metrics[
        ~audit.metrics.metric.isin([loss.name, "fpr", "fnr", *(["bias", "calibration_error"] * ("bias" in errors))])
    ]
    groups = list(most_telling(errors, MOST_GROUPS).group)
    blocks += [Heading("Other metrics"), *map(_folded, metric_tables(others, groups, audit.positive))] * bool(
        len(others)
    )
    if "bias" in errors:
        blocks += _calibration(errors)
    subtitle = f"{subject}: {counted(int(errors.n[0]), 'row')}, {counted(len(errors) - 1, 'listed group')}."
    return Document("Whom the model fails", subtitle, blocks)


def verdict(audit: Audit) -> str:
    errors = audit.errors
    worse = list(errors[errors.above_overall].sort_values("ci_all_low", ascending=False, kind="stable").group)
    if not worse:
        return "No listed group's error is above the overall error by more than chance explains."
    more = f", and {len(worse) - _MOST_NAMED:,} more" * (len(worse) > _MOST_NAMED)
    return f"Above the overall error, allowing for the number of groups: {', '.join(worse[:_MOST_NAMED])}{more}."


def search_summary(audit: Audit) -> str:
    search = audit.search
    if not audit.searched_columns:
        return "No column was searched for hidden groups."
    return (
        f"{counted(len(search.table), 'hidden group')} confirmed. A search of "
        f"{counted(len(audit.searched_columns), 'column')} on {counted(search.searched, 'row')} gave "
        f"{counted(search.tried, 'candidate')}, tested on the other {search.confirming:,}."
    )


def most_telling(errors: pd.DataFrame, count: int) -> pd.DataFrame:
    """ALL and the groups with the highest lower limits, so that tiny groups do not crowd out the rest."""
    if len(errors) <= count:
        return errors
    return errors.loc[[0, *errors.ci_low[1:].nlargest(count - 1).index]]


def _listed(audit: Audit, unit: Unit) -> list[Block]:
    errors = audit.errors
    charted = most_telling(errors, _MOST_CHARTED)
    caption = "With 95% intervals. The line is the overall figure."
    if len(charted) < len(errors):
        caption += f" Of {len(errors) - 1:,} groups, those with the highest lower limits; the table has them all."
    header: list[Cell | str] = ["Group", "Rows", Cell(unit.name.capitalize(), "95% interval"), "For all groups at once"]
    explanation = "Marked: above the overall figure even by the interval that holds for all groups at once."
    if "fpr" in errors:
        header += [Cell(f"False {kind}, %", "95% interval") for kind in ("positives", "negatives")]
        explanation += f" The positive class is {spell(audit.positive)}."
    rows: list[list[Cell | str]] = []
    for row in errors.to_dict("records"):
        error = Cell(unit.figure(row["error"]), unit.interval(row["ci_low"], row["ci_high"]))
        error.tone = "worse" if row["above_overall"] else ""
        rates = [_rate(row, name) for name in ("fpr", "fnr") if name in row]
        rows.append(
            [row["group"], f"{row['n']:,}", error, unit.interval(row["ci_all_low"], row["ci_all_high"]), *rates]
        )
    table = Table(header, rows, explanation)
    return [Heading("Listed groups"), _chart(charted, unit, errors.error[0], caption), _folded(table)]


def _rate(row: dict[str, Any], name: str) -> Cell:
    if isnan(row[name]):
        return Cell("")
    limits = PERCENT.interval(row[f"{name}_low"], row[f"{name}_high"])
    return Cell(PERCENT.figure(row[name]), f"{limits}, of {row[f'{name}_n']:,}")


def _hidden(audit: Audit, unit: Unit) -> list[Block]:
    blocks: list[Block] = [Heading("Hidden groups"), Text(search_summary(audit))]
    hidden = audit.hidden
    if len(hidden):
        overall = unit.figure(hidden.overall_error[0])
        caption = (
            f"Figures are of the confirming rows alone, on which the overall one is {overall}. "
            "Groups may overlap; each has more mistakes than those above it account for."
        )
        if not LOSSES[audit.loss].is_binary:
            caption += f" A mistake is an error among the largest {1 - LARGE_ERROR:.0%}."
        header: list[Cell | str] = [
            "Group",
            "All rows",
            "Confirming rows",
            Cell(unit.name.capitalize(), "95% interval"),
        ]
        rows: list[list[Cell | str]] = [
            [row.group, f"{row.n_all_rows:,}", f"{row.n:,}", unit.cell(row.error, row.ci_low, row.ci_high)]
            for row in hidden.itertuples()
        ]
        blocks.append(Table(header, rows, caption))
    if audit.searched_columns:
        blocks.append(Foldout("Columns searched", [Text(", ".join(audit.searched_columns))]))
    return blocks


def _calibration(errors: pd.DataFrame) -> list[Block]:
    header: list[Cell | str] = ["Group", "Rows"]
    header += [
        Cell("Bias, points", "95% interval"),
        Cell("Calibration error, points", "95% interval"),
        "By chance alone",
    ]
    rows: list[list[Cell | str]] = []
    for row in errors.itertuples():
        within_noise = not (row.bias_low > 0 or row.bias_high < 0)
        limits = PERCENT.interval(row.bias_low, row.bias_high, "+")
        bias = Cell(PERCENT.figure(row.bias, "+"), limits, "noise" if within_noise else "")
        error = PERCENT.cell(row.calibration_error, row.calibration_low, row.calibration_high)
        rows.append([row.group, f"{row.n:,}", bias, error, PERCENT.figure(row.calibration_noise)])
    caption = (
        "Bias is the mean score less the rate that it claims; a grey one is within noise. Calibration error is the "
        "mean size of that gap over ten bins of the score. The last column is about what perfect scores would show."
    )
    return [Heading("Calibration"), _folded(Table(header, rows, caption))]


def _chart(rows: pd.DataFrame, unit: Unit, overall: float, caption: str) -> Figure:
    series = Series(unit.name, rows.error, rows.ci_low, rows.ci_high)
    return Figure(interval_chart(list(rows.group), [series], unit, line_at=overall), caption)


def _folded(table: Table) -> Block:
    return table if len(table.rows) <= _MOST_CHARTED else Foldout(f"All {len(table.rows) - 1:,} groups", [table])
