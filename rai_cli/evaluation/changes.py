"""changes.csv: every metric of a model beside that of the one that it replaces."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Array, Floats
from rai_cli.evaluation.scored import ScoredRows
from rai_cli.evaluation.summary import run_columns, seeds_interval
from rai_cli.metrics.catalogue import describe_metric
from rai_cli.metrics.changes import RECALL, change
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Metric
from rai_cli.metrics.predictions import Predictions

CHANGE_FIGURES = ("value", "n", "before", "change", "ci_low", "ci_high", "ci_all_low", "ci_all_high")
NOISE = "within noise"


def change_figures(after: ScoredRows, before: Predictions, metrics: Sequence[Metric]) -> Floats:
    """Metrics by `CHANGE_FIGURES` by groups."""
    figures = []
    for metric in metrics:
        value, moved = after.estimate(metric).value, change(metric, after.predictions, before, after.rows)
        limits = (moved.value,) * 4 if after.is_exact else (*moved.limits(LEVEL), *moved.limits_for_all())
        figures.append([value, moved.n, value - moved.value, moved.value, *limits])
    return np.array(figures, dtype=float)


def with_verdicts(changes: pd.DataFrame) -> pd.DataFrame:
    """A group's verdict allows for the number of groups. A share flagged or a bias is only higher or lower."""
    is_all = changes.group == "ALL"
    low, high = changes.ci_low.where(is_all, changes.ci_all_low), changes.ci_high.where(is_all, changes.ci_all_high)
    worse = changes.metric.map({name: describe_change(name).worse for name in changes.metric.unique()})
    return changes.assign(verdict=verdicts(low, high, worse))


def verdicts(low: pd.Series, high: pd.Series, worse: pd.Series) -> Array:
    """From the limits of each change, and the direction in which it is for the worse, if either is."""
    direction = (low > 0).astype(int) - (high < 0).astype(int)
    cases = [direction * worse > 0, direction * worse < 0, direction > 0, direction < 0]
    return np.select(cases, ["worse", "better", "higher", "lower"], NOISE)


def summarise_changes(changes: pd.DataFrame) -> pd.DataFrame:
    """Means over the seeds."""
    grouped = changes.groupby([*run_columns(changes), "group", "metric"], sort=False, dropna=False)
    summary = grouped[list(CHANGE_FIGURES)].mean()
    spread = summary.change.to_numpy(), grouped.change.var(ddof=0).to_numpy(), grouped.change.count().to_numpy()
    for low, high in ("ci_low", "ci_high"), ("ci_all_low", "ci_all_high"):
        summary[low], summary[high] = seeds_interval((summary[low].to_numpy(), summary[high].to_numpy()), *spread)
    return with_verdicts(summary.reset_index())


def describe_change(name: str) -> Metric:
    return RECALL if name == RECALL.name else describe_metric(name)
