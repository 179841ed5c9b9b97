"""Summaries over seeds.

Splits of one data set share their rows, so more seeds are not more evidence about the population. A summary's
interval is therefore as wide as one split's, or as the seeds' own spread demands if that is wider.
"""

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Bools, Floats, Ints
from rai_cli.evaluation.errors import LIMITS
from rai_cli.metrics.intervals import LEVEL, Interval, mean_interval

_PER_ROW = ("seed", "split", "group", "n")
_FEWEST_SEEDS_FOR_SPREAD = 5  # with fewer, Student's interval says little but how few they are


def run_columns(errors: pd.DataFrame) -> list[str]:
    """The columns that describe a run: those to the left of `seed`."""
    return list(errors.columns[: errors.columns.get_loc("seed")])


def seeds_interval(
    one_seed: Interval, mean: Floats, variance: Floats, seeds: Floats, level: float = LEVEL, independent: bool = False
) -> Interval:
    """For a mean over seeds, from their mean limits and their variance.

    Only where each seed drew its own data (`independent`) are seeds more evidence, and their spread decides alone.
    """
    low, high = one_seed
    spread_low, spread_high = mean_interval(mean, variance, seeds, level)
    if not independent:
        spread_low, spread_high = np.minimum(low, spread_low), np.maximum(high, spread_high)
    is_exact = low == high  # a whole population was scored, so the seeds' spread is all the doubt there is
    enough = seeds >= np.where(is_exact, 2, _FEWEST_SEEDS_FOR_SPREAD)
    return np.where(enough, spread_low, low), np.where(enough, spread_high, high)


def summarise(errors: pd.DataFrame) -> pd.DataFrame:
    """One row per run, split and group: means over the seeds in which the group had rows."""
    keys = [*run_columns(errors), "split", "group"]
    figures = [column for column in errors if column not in (*keys, *_PER_ROW)]
    grouped = errors.groupby(keys, sort=False, dropna=False)
    summary = grouped[["n", *figures]].mean()
    summary.insert(0, "seeds", grouped["error"].count())
    summary.insert(3, "error_sd", grouped["error"].std())
    for figure, (low, high) in LIMITS.items():
        if figure not in summary:
            continue
        columns = summary[low], summary[high], summary[figure], grouped[figure].var(ddof=0), summary["seeds"]
        lows, highs, mean, variance, seeds = (column.to_numpy() for column in columns)
        summary[low], summary[high] = seeds_interval((lows, highs), mean, variance, seeds)
    for low in summary.columns.intersection(["ci_low", "vote_low"]):
        summary[low] = summary[low].clip(lower=0)
    return summary.reset_index()


def summarise_metrics(metrics: pd.DataFrame) -> pd.DataFrame:
    """The same for the rows of metrics.csv."""
    grouped = metrics.groupby([*run_columns(metrics), "split", "group", "metric"], sort=False, dropna=False)
    summary = grouped[["value", "n", "ci_low", "ci_high"]].mean()
    columns = summary.ci_low, summary.ci_high, summary.value, grouped.value.var(ddof=0), grouped.value.count()
    lows, highs, mean, variance, seeds = (column.to_numpy() for column in columns)
    lows, highs = seeds_interval((lows, highs), mean, variance, seeds)
    # The seeds' spread must not take an interval past what any seed's own allows.
    lows, highs = (
        np.maximum(lows, grouped.ci_low.min().clip(upper=0)),
        np.minimum(highs, grouped.ci_high.max().clip(lower=1)),
    )
    return summary.assign(ci_low=lows, ci_high=highs).reset_index()


def overview(errors: pd.DataFrame, eligible: Bools, least_rows: Ints) -> pd.DataFrame:
    """One row per run, on test rows: the average error, and each seed's worst group, averaged over seeds.

    The largest of many noisy errors is too large on average. Its interval comes from the limits that hold for
    all groups at once, so it covers the true worst error however many groups there are. Only the rows of `errors`
    that are `eligible`, by having `least_rows`, can be the worst. The group that is named is the worst most often.
    """
    keys = run_columns(errors)
    test = errors[(errors.split == "test") & errors.error.notna()]
    by_seed = test[eligible[test.index]].groupby([*keys, "seed"], sort=False, dropna=False)
    chosen = by_seed.error.idxmax()
    worst = test.loc[chosen].assign(
        least_rows=least_rows[chosen],
        worst_low=by_seed.ci_all_low.max().to_numpy(),
        worst_high=by_seed.ci_all_high.max().to_numpy(),
    )
    by_run = worst.groupby(keys, sort=False, dropna=False)
    worst = by_run.agg(
        worst_error=("error", "mean"),
        worst_low=("worst_low", "mean"),
        worst_high=("worst_high", "mean"),
        worst_group=("group", lambda names: names.value_counts().index[0]),
        worst_seeds=("group", lambda names: names.value_counts().iloc[0]),
        least_rows=("least_rows", "max"),
    )
    columns = worst.worst_low, worst.worst_high, worst.worst_error, by_run.error.var(ddof=0), by_run.size()
    lows, highs, mean, variance, seeds = (column.to_numpy() for column in columns)
    lows, highs = seeds_interval((lows, highs), mean, variance, seeds)
    worst = worst.assign(worst_low=np.maximum(lows, 0), worst_high=highs)
    average = summarise(test[test.group == "ALL"])[[*keys, "seeds", "n", "error", "ci_low", "ci_high"]]
    sizes = test.groupby([*keys, "group"], sort=False, dropna=False).n.mean().rename("worst_n")
    worst = worst.reset_index().merge(
        sizes.reset_index().rename(columns={"group": "worst_group"}), on=[*keys, "worst_group"]
    )
    order = ["worst_error", "worst_low", "worst_high", "worst_n", "worst_group", "worst_seeds", "least_rows"]
    return average.merge(worst[[*keys, *order]], on=keys)
