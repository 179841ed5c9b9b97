"""The numbers in an experiment's tables: each with its interval, its paired difference, and any published one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from rai_cli.evaluation.comparison import Difference, Verdict, from_interval, judge, over_seeds
from rai_cli.evaluation.errors import LIMITS
from rai_cli.evaluation.results import JobEntry
from rai_cli.metrics.intervals import LEVEL, level_for
from rai_cli.report.experiments.layout import Layout
from rai_cli.report.experiments.published import Published
from rai_cli.report.pairing import RunPair, pair_up
from rai_cli.report.runs import ScoredRun, Study

_WORST = "worst"


@dataclass
class Entry:
    panel: str
    run: ScoredRun
    measure: str
    n: float  # test rows; for the worst group, those of whichever it was
    by_seed: dict[int, float]
    value: float
    low: float
    high: float
    published: float = nan
    source: str = ""
    baseline: ScoredRun | None = None
    change: Verdict | None = None  # from the baseline


def measure(layout: Layout, panels: Mapping[str, Study], published: Sequence[Published]) -> list[Entry]:
    """A table's entries. Their differences are judged as one family."""
    entries, differences = [], []
    for title, panel in panels.items():
        baseline = next((run for run in panel.runs if run.title == layout.baseline), None)
        found = [] if layout.x else pair_up(panel.runs, baseline)
        baselines = {pair.baseline for pair in found}
        pairs = {pair.run: pair for pair in found if pair.run not in baselines}
        measures = {group: ["error", group] for group in panel.groups} if layout.kind == "groups" else layout.measures
        for run in panel.runs:
            known = {name: (value, each.source) for each in published for name, value in each.of(run).items()}
            for name, (figure, group) in measures.items():
                if not (entry := _entry(title, run, name, figure, group, layout.least_rows)):
                    continue
                entry.published, entry.source = known.get(name, (nan, ""))
                entries.append(entry)
                is_paired = (
                    run in pairs and figure == "error" and not (group == _WORST and layout.least_rows is not None)
                )
                if is_paired and (difference := _difference(pairs[run], group)):
                    entry.baseline = pairs[run].baseline
                    differences.append((entry, difference))
    for (entry, _), verdicts in zip(differences, judge([each for _, each in differences]), strict=True):
        entry.change = next(iter(verdicts.values()), None)
    return entries


def as_frame(layout: Layout, entries: Sequence[Entry]) -> pd.DataFrame:
    rows = [
        {"panel": e.panel, "dataset": e.run.labels["dataset"], "run": e.run.title}
        | ({layout.x: layout.x_of(e.run)} if layout.x else {})
        | {"measure": e.measure, "seeds": len(e.by_seed), "n": e.n, "value": e.value, "low": e.low, "high": e.high}
        | {"published": e.published, "baseline": e.baseline.title if e.baseline else ""}
        | dict(zip(("difference", "difference_low", "difference_high", "verdict"), _change(e), strict=True))
        for e in entries
    ]
    return pd.DataFrame(rows)


def _change(entry: Entry) -> tuple[float, float, float, str]:
    return entry.change.figures if entry.change else (nan, nan, nan, "")


def _entry(panel: str, run: ScoredRun, name: str, figure: str, group: str, least_rows: int | None) -> Entry | None:
    seeds = {job["seed"]: found for job in run.jobs if (found := _of_seed(run, job, figure, group, least_rows))}
    if not seeds:
        return None
    mean = over_seeds([estimate for estimate, _ in seeds.values()], run.draws_afresh)
    low, high = (float(side[0]) for side in mean.limits(LEVEL))
    by_seed = {seed: float(estimate.value[0]) for seed, (estimate, _) in seeds.items()}
    n = float(np.mean([n for _, n in seeds.values()]))
    return Entry(panel, run, name, n, by_seed, float(mean.value[0]), low if figure == "excess" else max(low, 0), high)


def _of_seed(
    run: ScoredRun, job: JobEntry, figure: str, group: str, least_rows: int | None
) -> tuple[Difference, float] | None:
    """One seed's figure with its limits, and its test rows."""
    figures, groups = run.figures(job), run.results.record(job).details["groups"]
    if figure not in figures:  # a predictor that is not randomized is its own vote
        figure = "error"
    eligible = run.results.eligible(job if least_rows is None else job | {"least_rows": least_rows})
    wanted = eligible if group == _WORST else np.array(groups) == group
    chosen = np.flatnonzero(wanted & np.isfinite(figures[figure]))
    if not len(chosen):
        return None
    values, low, high = (figures[column][chosen] for column in (figure, *LIMITS[figure]))
    if group == _WORST and figure == "error":
        low, high = figures["ci_all_low"][chosen], figures["ci_all_high"][chosen]
    elif len(chosen) > 1:  # the limits must hold for all these groups at once
        low, high = from_interval(groups, values, low, high).limits(level_for(len(chosen)))
    largest = (each.max(keepdims=True) for each in (values, low, high))
    return from_interval([group], *largest), figures["n"][chosen[values.argmax()]]


def _difference(pair: RunPair, group: str) -> Difference | None:
    if group == _WORST:
        return pair.worst
    if group not in pair.groups.names:
        return None
    position = pair.groups.names.index(group)
    return pair.groups.of(slice(position, position + 1))
