"""The part of a report that says which differences are more than noise."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rai_cli.evaluation.comparison import WORST, Difference, Verdict, from_interval, judge
from rai_cli.report.charts import Series, interval_chart
from rai_cli.report.document import Block, Cell, Figure, Foldout, Heading, Table, Text, Unit, counted
from rai_cli.report.levels import (
    MOST_GROUPS,
    MOST_RUNS,
    RUNS_PER_CHART,
    group_table,
    how_many,
    leading,
    rows_for,
    with_sizes,
)
from rai_cli.report.pairing import RunPair
from rai_cli.report.runs import ScoredRun, Study

KEY = (
    "~ is within noise: its 95% interval holds zero. ? may be chance, given the number of comparisons. "
    "Bold holds even so."
)


def verdict_cell(verdict: Verdict | None, unit: Unit) -> Cell:
    if verdict is None:
        return Cell("")
    cell = Cell(unit.figure(verdict.value, "+"), unit.interval(verdict.low, verdict.high, "+"))
    return marked(cell, verdict)


def marked(cell: Cell, verdict: Verdict) -> Cell:
    if verdict.is_clear:
        return replace(cell, tone="better" if verdict.value < 0 else "worse")
    return (
        replace(cell, text=f"{cell.text} ~", tone="noise") if verdict.is_noise else replace(cell, text=f"{cell.text} ?")
    )


def overall_verdicts(pairs: Sequence[RunPair]) -> list[tuple[Verdict, Verdict | None]]:
    """On each pair's average and worst group, judged as one family."""
    verdicts = iter(judge([each for pair in pairs for each in (pair.average, pair.worst) if each]))
    return [(next(verdicts)["ALL"], next(verdicts)[WORST] if pair.worst else None) for pair in pairs]


def group_verdicts(pairs: Sequence[RunPair]) -> list[dict[str, Verdict]]:
    """On each pair's groups but ALL, judged as one family."""
    return judge([pair.groups.of(slice(1, None)) for pair in pairs])


def differences_frame(studies: Mapping[Study, list[RunPair]]) -> pd.DataFrame:
    """Every paired difference. `measure` tells the worst group's row from that of a group with the same name."""
    rows = []
    for study, pairs in studies.items():
        for pair, (average, worst), groups in zip(pairs, overall_verdicts(pairs), group_verdicts(pairs), strict=True):
            found = [("average", "ALL", average), ("worst", "", worst), *(("group", *each) for each in groups.items())]
            rows += [
                (study.dataset, pair.run.title, pair.baseline.title, pair.seeds, measure, group, *verdict.figures)
                for measure, group, verdict in found
                if verdict
            ]
    columns = ["dataset", "run", "baseline", "seeds", "measure", "group", "difference", "low", "high", "verdict"]
    return pd.DataFrame(rows, columns=columns)


def between_runs(study: Study, pairs: Sequence[RunPair]) -> list[Block]:
    blocks: list[Block] = [Heading("Paired differences", 3)]
    if not pairs:
        return [*blocks, Text("No two of these runs have the same test rows, so there is nothing to pair.")]
    unit = difference_unit(study)
    by_group = group_verdicts(pairs)
    rows: list[list[Cell | str]] = []
    for pair, overall, verdicts in zip(pairs, overall_verdicts(pairs), by_group, strict=True):
        clear = [verdict.value < 0 for verdict in verdicts.values() if verdict.is_clear]
        counts = sum(clear), len(clear) - sum(clear), len(verdicts) - len(clear)
        cells = [verdict_cell(verdict, unit) for verdict in overall]
        rows.append([pair.run.title, pair.baseline.title, str(pair.seeds), *cells, *map("{:,}".format, counts)])
    header = ["Run", "Minus", "Seeds", "Average", "Worst group", "Groups better", "Groups worse", "Groups unclear"]
    caption = f"The {unit.name}, on the same test rows; below zero is better. {KEY}"
    blocks.append(Table([*header], rows, caption, labels=2))
    shown = pairs[:MOST_RUNS]
    names = [Cell(pair.run.title, f"minus {pair.baseline.title}") for pair in shown]
    return blocks + _group_differences(study, [pair.run for pair in shown], names, by_group[:MOST_RUNS], charted=True)


def against_own_models(study: Study, charted: bool) -> list[Block]:
    """The excess error, which multi-group learning promises to keep small."""
    runs = [run for run in study.runs[:MOST_RUNS] if run.labels["algo"] != "group_erm"]
    if not runs or not study.has_benchmarks:
        return []
    introduction = Text(
        "A group's excess is the run's figure minus that of the same hypothesis class fitted to that group alone, "
        "on the same test rows. Above zero, the group would be better off with a model of its own."
    )
    verdicts = judge([paired(run, "excess") for run in runs])
    blocks = _group_differences(study, runs, [Cell(run.title) for run in runs], verdicts, charted)
    return [Heading("Against each group's own model", 3), introduction, *blocks]


def against_starting_models(study: Study) -> list[Block]:
    runs = [run for run in study.runs[:MOST_RUNS] if run.is_repair]
    if not runs:
        return []
    introduction = Text(
        "The repaired model's figure minus the original's, on the same test rows. Below zero is better."
    )
    verdicts = judge([paired(run, "change") for run in runs])
    blocks = _group_differences(study, runs, [Cell(run.title) for run in runs], verdicts, charted=True)
    return [Heading("What the repair changed", 3), introduction, *blocks]


def paired(run: ScoredRun, figure: str) -> Difference:
    return from_interval(run.groups, *(run.summary[column] for column in (figure, f"{figure}_low", f"{figure}_high")))


def difference_unit(study: Study) -> Unit:
    return replace(study.unit, name=f"difference in {study.unit.name}".replace("%", "percentage points"))


def _group_differences(
    study: Study,
    runs: Sequence[ScoredRun],
    names: Sequence[Cell],
    verdicts: Sequence[dict[str, Verdict]],
    charted: bool,
) -> list[Block]:
    unit = difference_unit(study)
    everyone = [group for group in study.groups if any(group in each for each in verdicts)]
    if not everyone:
        return []
    # How far the interval is from zero. Alone, the size of a difference would put tiny groups first.
    distance = [max(max(each[g].low, -each[g].high) for each in verdicts if g in each) for g in everyone]
    ranked = [everyone[position] for position in np.argsort(-np.array(distance), kind="stable")]
    blocks: list[Block] = []
    if charted:
        groups = leading(everyone, ranked, rows_for(min(len(runs), RUNS_PER_CHART)))
        series = []
        for run, name, own in list(zip(runs, names, verdicts, strict=True))[:RUNS_PER_CHART]:
            figures = [(own[g].value, own[g].low, own[g].high) if g in own else (np.nan,) * 3 for g in groups]
            values, low, high = np.transpose(figures)
            series.append(Series(f"{name.text} {name.detail}".strip(), values, low, high, run.style))
        caption = "A difference whose 95% interval crosses the line at zero is within noise."
        if len(groups) < len(everyone):
            caption += f" Of {len(everyone):,} groups, these have the intervals furthest from zero."
        if len(series) < len(runs):
            caption += f" These are the first {len(series)} runs; the table has more."
        blocks.append(Figure(interval_chart(with_sizes(study, groups), series, unit, line_at=0), caption))
    groups = leading(everyone, ranked, MOST_GROUPS, keep_order=len(ranked) <= 40)
    columns = [[verdict_cell(own.get(group), unit) for group in groups] for own in verdicts]
    caption = f"The {unit.name}. {KEY} That allows for {counted(sum(map(len, verdicts)), 'comparison')}."
    table = group_table(study, groups, names, columns, caption)
    return [*blocks, Foldout(f"The differences for {how_many(groups, everyone)}", [table])]
