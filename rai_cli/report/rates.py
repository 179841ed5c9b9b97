"""The part of a report that gives the other metrics by group: rates, and whatever was asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rai_cli.evaluation.scored import FIGURES
from rai_cli.groups.rules import spell
from rai_cli.metrics.catalogue import describe_metric
from rai_cli.report.document import PERCENT, Block, Cell, Foldout, Heading, Table, Unit
from rai_cli.report.levels import MOST_GROUPS, MOST_RUNS, leading, ranked_groups
from rai_cli.report.runs import Study

_MOST_COLUMNS = 7
_OPEN_UP_TO = 15  # groups


def metric_tables(metrics: pd.DataFrame, groups: Sequence[str], positive: Any) -> list[Table]:
    """From rows like those of metrics.csv. Each figure has its interval, and the rows that it is a mean over."""
    shown = metrics[metrics.group.isin(groups)]
    cells = {}
    for group, name, value, n, low, high in zip(
        *(shown[column].tolist() for column in ("group", "metric", *FIGURES)), strict=True
    ):
        unit = PERCENT if describe_metric(name).is_share else Unit(name, digits=3)
        cells[group, name] = Cell(
            unit.figure(value), f"{unit.interval(low, high)}, of {n:,.0f}" if value == value else ""
        )
    names = list(dict.fromkeys(shown.metric))
    caption = "Under each figure: its 95% interval, and the rows that it is taken over."
    caption += "" if positive is None else f" The positive class is {spell(positive)}."
    tables = []
    for part in (names[start : start + _MOST_COLUMNS] for start in range(0, len(names), _MOST_COLUMNS)):
        titles = [each.title[0].upper() + each.title[1:] + ", %" * each.is_share for each in map(describe_metric, part)]
        rows: list[list[Cell | str]] = [[group, *(cells.get((group, name), "") for name in part)] for group in groups]
        tables.append(Table(["Group", *titles], rows, caption))
    return tables


def by_run(study: Study) -> list[Block]:
    groups = leading(study.groups, ranked_groups(study.groups, study.highest("ci_low")), MOST_GROUPS)
    folds: list[Block] = []
    for run in study.runs[:MOST_RUNS]:
        others = run.metrics[run.metrics.metric != study.loss.name]
        if tables := metric_tables(others, groups, run.positive):
            title = run.title + ", as a vote" * bool(np.isfinite(run.by_group("vote_error", ["ALL"])[0]))
            folds.append(Foldout(title, [*tables], open=not folds and len(groups) <= _OPEN_UP_TO))
    return [Heading("Other metrics, on test rows", 3), *folds] if folds else []
