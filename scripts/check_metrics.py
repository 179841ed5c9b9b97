"""The coverage of every metric's 95% interval in simulation, on independent rows and on clusters of 1 to 50."""

import argparse
import sys
from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from rai_cli.evaluation.scored import ScoredRows
from rai_cli.groups import ALL, Group, Membership
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import Costs, Predictions

SIZES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "single rows": lambda rng, count: np.ones(count, dtype=int),
    "1 to 50, even": lambda rng, count: rng.integers(1, 51, count),
    "1 to 50, mostly small": lambda rng, count: np.minimum(rng.zipf(1.8, count), 50),
    "50 each": lambda rng, count: np.full(count, 50),
}
LIKENESS = (0.3, 1.0)  # the share of a row's variation that is its person's; at 1 the rows are copies
KINDS = ("common class", "rare class", "amounts")
PEOPLE = (20, 100, 500)  # in a group
_GROUPS_AT_ONCE = 10


def drawn(kind: str, sizes: str, likeness: float, people: int, groups: int, rng: np.random.Generator) -> ScoredRows:
    """So many groups of so many people. Those with more rows are at more risk, and the model is a little off."""
    rows = SIZES[sizes](rng, people * groups)
    person = np.repeat(np.arange(len(rows)), rows)
    own, shared = rng.normal(size=(3, len(person))), rng.normal(size=(3, len(rows)))[:, person]
    signal, luck, slip = np.sqrt(likeness) * shared + np.sqrt(1 - likeness) * own
    holds = np.vstack([np.ones(groups, dtype=bool), np.eye(groups, dtype=bool)])
    named = (ALL, *(Group(str(each), attributes=("group",)) for each in range(groups)))
    grouped = GroupedRows(Membership(named, person // people, holds), None, None if rows.max() == 1 else person)
    if kind == "amounts":
        return ScoredRows(Predictions(signal + luck * (1 + rows[person] / 50), signal + 0.2), grouped, None)
    logit = 1.5 * signal + rows[person] / 100 - (3.2 if kind == "rare class" else 0.5)
    truth, score = (logit + 1.7 * luck > 0) * 1, expit(logit + 0.5 * slip + 0.3)
    costs = Costs(1, 6.0 if kind == "rare class" else 2.0)
    return ScoredRows(Predictions(truth, (score > 1 / (1 + costs.miss)) * 1, 1, score), grouped, [0, 1], costs)


@cache
def true_values(kind: str, sizes: str, likeness: float) -> pd.Series:
    people = 1_500_000 if sizes == "single rows" else 150_000
    scored = drawn(kind, sizes, likeness, people, 1, np.random.default_rng(0))
    values = {each.name: scored.estimate(each).value[0] for each in scored.allowed()}
    return pd.Series(values | ({"impact_ratio": 1.0} if "impact_ratio" in values else {}))  # the groups are alike


def coverage(kind: str, sizes: str, likeness: float, people: int, count: int, alone: bool = False) -> pd.Series:
    """By metric, the share of `count` groups whose interval holds the truth. `alone`, each is a whole data set."""
    truth, rng, groups = (
        true_values(kind, sizes, likeness),
        np.random.default_rng(people),
        1 if alone else _GROUPS_AT_ONCE,
    )
    batches = (drawn(kind, sizes, likeness, people, groups, rng) for _ in range(count // groups))
    value, _, low, high = np.concatenate([each.figures(each.allowed())[:, :, 1:] for each in batches], 2).swapaxes(0, 1)
    holds = (low <= truth.to_numpy()[:, None]) & (truth.to_numpy()[:, None] <= high)
    with np.errstate(invalid="ignore"):
        return pd.Series(holds.sum(axis=1) / np.isfinite(value).sum(axis=1), truth.index).dropna()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2_000, help="groups for each case")
    count = parser.parse_args().count
    found = {}
    for kind, sizes, likeness, people, alone in product(KINDS, SIZES, LIKENESS, PEOPLE, (False, True)):
        if (sizes != "single rows" or likeness == 1) and (people == 100 or not alone):
            found[kind, sizes, likeness, people, alone] = coverage(kind, sizes, likeness, people, count, alone)
    shares = pd.concat(found, names=["kind", "sizes", "likeness", "people", "alone", "metric"])
    print(f"The lowest coverage over the cases, of {count:,} groups each")
    for by in "sizes", "people":
        print(shares.groupby(["metric", by], sort=False).min().unstack(sort=False).round(3), end="\n\n")
    print(shares.nsmallest(8))
    sys.exit(int(shares.min() < 0.93))


if __name__ == "__main__":
    main()
