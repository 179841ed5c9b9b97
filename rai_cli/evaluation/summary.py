"""Summaries over seeds.

Splits of one data set share their rows, so more seeds are not more evidence about the population. A summary's
interval is therefore as wide as one split's, or as the seeds' own spread demands if that is wider.
"""

import numpy as np
import pandas as pd

from rai_cli.arrays import Floats
from rai_cli.evaluation.errors import LIMITS
from rai_cli.evaluation.intervals import LEVEL, Interval, mean_interval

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


def overview(errors: pd.DataFrame) -> pd.DataFrame:
    """One row per run, on test rows: the average error, and each seed's worst group, averaged over seeds.

    The largest of many noisy errors is too large on average. Its interval comes from the limits that hold for
    all groups at once, so it covers the true worst error however many groups there are.
    """
    keys = run_columns(errors)
    test = errors[(errors.split == "test") & errors.error.notna()]
    by_seed = test.groupby([*keys, "seed"], sort=False, dropna=False)
    worst = test.loc[by_seed.error.idxmax()].assign(
        worst_low=by_seed.ci_all_low.max().to_numpy(), worst_high=by_seed.ci_all_high.max().to_numpy()
    )
    by_run = worst.groupby(keys, sort=False, dropna=False)
    worst = by_run.agg(
        worst_error=("error", "mean"),
        worst_low=("worst_low", "mean"),
        worst_high=("worst_high", "mean"),
        worst_n=("n", "mean"),
        worst_group=("group", lambda names: names.value_counts().index[0]),
    )
    columns = worst.worst_low, worst.worst_high, worst.worst_error, by_run.error.var(ddof=0), by_run.size()
    lows, highs, mean, variance, seeds = (column.to_numpy() for column in columns)
    lows, highs = seeds_interval((lows, highs), mean, variance, seeds)
    worst = worst.assign(worst_low=np.maximum(lows, 0), worst_high=highs)
    average = summarise(test[test.group == "ALL"])[[*keys, "seeds", "n", "error", "ci_low", "ci_high"]]
    return average.merge(worst.reset_index(), on=keys)
