"""Which run each is compared with, and the differences, from the test-row losses that jobs keep."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from rai_cli.basics.arrays import Array, Bools, Floats
from rai_cli.errors import unknown
from rai_cli.evaluation.comparison import WORST, Difference, PairedRows, from_interval, over_seeds
from rai_cli.evaluation.scored import rows_from_arrays
from rai_cli.report.runs import ScoredRun, Study
from rai_cli.stored.manifests import record_path
from rai_cli.stored.records import Record


@dataclass
class RunPair:
    """`run` minus `baseline`, on the seeds whose test rows they share."""

    run: ScoredRun
    baseline: ScoredRun
    seeds: int
    groups: Difference  # ALL is the first
    worst: Difference | None  # None if they were scored on different groups

    @property
    def average(self) -> Difference:
        return self.groups.of(slice(1))


def compare(studies: Sequence[Study], baseline: str | None = None) -> dict[Study, list[RunPair]]:
    """`baseline` is the title of the run that the others are compared with, in the studies that have it."""
    titles = [run.title for study in studies for run in study.runs]
    if baseline is not None and baseline not in titles:
        raise unknown("run", baseline, titles)
    return {
        study: pair_up(study.runs, next((run for run in study.runs if run.title == baseline), None))
        for study in studies
    }


def pair_up(runs: Sequence[ScoredRun], baseline: ScoredRun | None = None) -> list[RunPair]:
    """Each run against `baseline`, or else against ERM on its test rows, or else against the first run on them."""
    on_split: dict[str, list[ScoredRun]] = defaultdict(list)
    for run in [baseline] if baseline else sorted(runs, key=lambda run: run.labels["algo"] != "erm"):
        for split in dict.fromkeys(job["split"] for job in run.jobs):
            on_split[split].append(run)
    load = lru_cache(maxsize=32)(_test_rows)  # a baseline serves many runs
    pairs = []
    for run in runs:
        others = min(filter(None, (on_split[job["split"]] for job in run.jobs)), key=_lacks_erm, default=None)
        if others and (chosen := _baseline_for(run, others)) is not run and (pair := _pair(run, chosen, load)):
            pairs.append(pair)
    return pairs


def _lacks_erm(runs: list[ScoredRun]) -> bool:
    return runs[0].labels["algo"] != "erm"


def _baseline_for(run: ScoredRun, others: list[ScoredRun]) -> ScoredRun:
    """ERM with the same hypothesis class shows what the algorithm adds."""
    if run.labels["algo"] != "erm":
        for other in others:
            if other.labels["algo"] == "erm" and other.labels["hypothesis"] == run.labels["hypothesis"]:
                return other
    return others[0]


def _pair(run: ScoredRun, baseline: ScoredRun, load: Callable[[Path], dict[str, Array]]) -> RunPair | None:
    by_split = {job["split"]: job for job in reversed(baseline.jobs)}
    by_seed = {(job["split"], job["seed"]): job for job in baseline.jobs}  # seeds may share one test set
    groups, worst = [], []
    for job in run.jobs:
        if not (other := by_seed.get((job["split"], job["seed"])) or by_split.get(job["split"])):
            continue
        details = run.results.record(job).details
        names = details["groups"]
        same_groups = names == baseline.results.record(other).details["groups"]
        figures = run.figures(job)
        eligible = run.results.eligible(job)
        ours = {} if details["is_exact"] else load(record_path(run.results.folder, job["id"]))
        if ours and (theirs := load(record_path(baseline.results.folder, other["id"]))):
            rows = PairedRows(
                ours["losses"], theirs["losses"], rows_from_arrays(ours, details), run.loss.most, eligible
            )
            groups.append(rows.by_group)
            worst += [rows.worst] if same_groups else []
        elif same_groups:
            groups.append(_without_rows(names, figures, baseline.figures(other)))
            worst.append(_worst_without_rows(figures, baseline.figures(other), eligible))
    if not groups:
        return None
    mean_worst = over_seeds(worst, run.draws_afresh) if worst else None
    return RunPair(run, baseline, len(groups), over_seeds(groups, run.draws_afresh), mean_worst)


def _test_rows(path: Path) -> dict[str, Array]:
    return Record.load(path, with_rows=True).rows.get("test", {})


def _without_rows(names: list[str], ours: dict[str, Floats], theirs: dict[str, Floats]) -> Difference:
    """Group ERM on overlapping groups has no one loss for a row. But the excess over it was paired when scoring."""
    if np.array_equal(theirs["error"], ours["benchmark_error"], equal_nan=True):
        return from_interval(names, ours["excess"], ours["excess_low"], ours["excess_high"])
    if np.array_equal(ours["error"], theirs["benchmark_error"], equal_nan=True):
        return from_interval(names, -theirs["excess"], -theirs["excess_high"], -theirs["excess_low"])
    low, high = ours["ci_low"] - theirs["ci_high"], ours["ci_high"] - theirs["ci_low"]  # however they are correlated
    return from_interval(names, ours["error"] - theirs["error"], low, high)


def _worst_without_rows(ours: dict[str, Floats], theirs: dict[str, Floats], eligible: Bools) -> Difference:
    sides = ("error", "error"), ("ci_all_low", "ci_all_high"), ("ci_all_high", "ci_all_low")
    value, low, high = (np.array([np.nanmax(ours[a][eligible]) - np.nanmax(theirs[b][eligible])]) for a, b in sides)
    return from_interval([WORST], value, low, high)
