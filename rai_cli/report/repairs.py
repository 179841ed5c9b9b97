"""What a report opens with: what a repair changed, and whether a model is of any use."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from rai_cli.evaluation.changes import NOISE, describe_change, summarise_changes
from rai_cli.evaluation.results import JobEntry, Results
from rai_cli.evaluation.summary import run_columns
from rai_cli.metrics.catalogue import ERROR
from rai_cli.report.document import PERCENT, Block, Cell, Foldout, Heading, Table, Text, Tone, Unit, Verbatim
from rai_cli.report.names import run_titles

_MOST_REPAIRS = 6
_MOST_LINES = 12
_MOST_GROUP_CHANGES = 40
_CAPTION = "On test rows. Under each change: its paired 95% interval."
_TONES: dict[str, Tone] = {"better": "better", "worse": "worse", NOISE: "noise"}


def repairs(results: Results) -> Iterator[tuple[str, pd.DataFrame, JobEntry]]:
    """Each repair's title, its changes as means over the seeds, and its first job."""
    if results.changes is None:
        return
    keys, summary = run_columns(results.changes), summarise_changes(results.changes)
    first = {tuple(job["labels"].get(key) or "" for key in keys): job for job in reversed(results.jobs())}
    runs = list(summary.groupby(keys, sort=False, dropna=False))[:_MOST_REPAIRS]
    titles = run_titles([dict(zip(keys, key, strict=True)) for key, _ in runs])
    for title, (key, rows) in zip(titles, runs, strict=True):
        yield title, rows, first[tuple(each or "" for each in key)]


def changes_table(changes: pd.DataFrame, by_group: bool = False, caption: str = _CAPTION) -> Table:
    rows: list[list[Cell | str]] = []
    for row in changes.itertuples():
        metric = describe_change(row.metric)
        unit = PERCENT if metric.is_share and row.metric != "cost" else Unit(row.metric)
        moved = Cell(
            unit.figure(row.change, "+"), unit.interval(row.ci_low, row.ci_high, "+"), _TONES.get(row.verdict, "")
        )
        figures = f"{row.n:,.0f}", unit.figure(row.before), unit.figure(row.value)
        rows.append([*[row.group] * by_group, metric.title + ", %" * (unit is PERCENT), *figures, moved, row.verdict])
    return Table(
        [*["Group"] * by_group, "Metric", "n", "Before", "After", "Change", "Verdict"], rows, caption, 1 + by_group
    )


def opening(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for title, changes, job in repairs(results):
        lines = results.record(job).details["description"].splitlines()
        blocks += [Heading(f"What {title} changed"), changes_table(changes[changes.group == "ALL"])]
        blocks.append(Verbatim("\n".join(lines[:_MOST_LINES] + ["..."] * (len(lines) > _MOST_LINES))))
        clear = changes[(changes.group != "ALL") & (changes.verdict != NOISE)]
        if len(clear):
            shown = clear.sort_values("verdict", key=lambda each: each != "worse", kind="stable")[:_MOST_GROUP_CHANGES]
            worse = int((clear.verdict == "worse").sum())
            title = f"{len(clear):,} changes in groups are beyond noise, {worse:,} of them for the worse"
            blocks.append(Foldout(title, [changes_table(shown, by_group=True), Text("changes.csv holds them all.")]))
    return blocks


def no_better_than_constant(results: Results) -> list[str]:
    """For each run in which most seeds' models are."""
    runs = defaultdict(list)
    for job in results.jobs():
        runs[str(job["labels"])].append(job)
    notes = []
    for title, jobs in zip(run_titles([jobs[0]["labels"] for jobs in runs.values()]), runs.values(), strict=True):
        details = [results.record(job).details for job in jobs]
        constants = [each["constant_as_good"] for each in details if each.get("constant_as_good")]
        if 2 * len(constants) > len(jobs):
            ignores_costs = details[0]["loss"] == ERROR.key and len(details[0]["classes"]) == 2
            advice = " If a miss costs more than a false alarm, set miss_cost." * ignores_costs
            notes.append(
                f"On average {title} does no better, beyond noise, than always predicting {constants[0]}.{advice}"
            )
    return notes
