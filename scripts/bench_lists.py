"""Times Prepend and its variants, given the fitted models, against a NumPy loop that recomputes masked means.

Both sides first score every model on its group, once; the ratio is given without that and with it. All the loop's
rounds do the same work, so a few are timed and scaled to our number of rounds; --plain-rounds times more.
Times are CPU seconds. Memory is the peak of a process that makes the data, fits the models and runs the learners.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from rai_cli import GroupPrepend, Groups, Logistic, Prepend, ShakyPrepend
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.sample import Sample
from rai_cli.groups import Membership
from rai_cli.hypotheses.encoding.features import Features
from rai_cli.multigroup.fits import fit_groups

FAMILIES = {
    "crossed": "8 attributes of 6 values, and their pairs",
    "intervals": "random intervals of one column",
    "dense": "random thresholds on 8 columns: half of the rows each, and hardly two rows alike",
}
TARGET_RATIO, TARGET_GB = 50, 2


def make_sample(family: str, n: int) -> Sample:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 6000, (n, 8), dtype=np.int16)).add_prefix("a")
    X = rng.integers(-4, 5, (n, 3)) / 2
    odds = sum(rng.normal(0, 0.6, 6)[table[name] // 1000] * X[:, j % 3] for j, name in enumerate(table))
    if family == "crossed":
        table, recipe = table // 1000, Groups(by=list(table), order=2)
    elif family == "intervals":
        ends = np.sort(rng.integers(0, 6000, (1000, 2)))
        recipe = Groups(rules={f"g{g}": f"a0 >= {low} and a0 <= {high}" for g, (low, high) in enumerate(ends)})
    else:
        recipe = Groups(rules={f"g{g}": f"a{g % 8} {'<>'[g // 8 % 2]} {rng.integers(100, 5900)}" for g in range(1000)})
    y = (rng.random(n) < expit(odds + X[:, 0])).astype(int)
    return Sample(
        Features.of(X), Membership.of(recipe.form(table), table), table, np.arange(n), y, np.arange(2), cache=FitCache()
    )


def plain_loop(sample: Sample, rounds: int) -> tuple[float, float, list[int]]:
    """The seconds to score the models, the seconds per round, and the groups chosen."""
    X, y, models = sample.features.expand(), sample.y, [each.model for each in fit_groups(sample, Logistic())]
    masks = [sample.membership.mask(g) for g in range(len(models))]
    start = time.process_time()
    rows = map(np.flatnonzero, masks)
    own = [(h.predict(X.take(at, axis=0)) != y[at]).mean() for h, at in zip(models, rows, strict=True)]
    wrong, chosen, scored = models[0].predict(X) != y, [], time.process_time()
    for _ in range(rounds):
        g = int(np.argmax(np.array([wrong[mask].mean() for mask in masks]) - own))
        wrong[masks[g]] = models[g].predict(X[masks[g]]) != y[masks[g]]
        chosen.append(g)
    return scored - start, (time.process_time() - scored) / rounds, chosen


def seconds(learner: Prepend, sample: Sample) -> float:
    start = time.process_time()
    learner.fit_sample(sample)
    return time.process_time() - start


def measure(family: str, options: argparse.Namespace) -> bool:
    threadpool_limits(1)
    sample = make_sample(family, options.rows)
    fit_groups(sample, Logistic())
    scoring = seconds(Prepend(epsilon=1), sample)  # it makes no update, and the sample keeps the scores
    learners = Prepend(epsilon=0), GroupPrepend(epsilon=1e-5), ShakyPrepend(epsilon=1e-5)
    times = [seconds(learner, sample) for learner in learners]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1e-9 if sys.platform == "darwin" else 1024e-9)
    plain_scoring, per_round, chosen = plain_loop(sample, options.plain_rounds)
    agree = all(update.group == g for update, g in zip(learners[0].updates_, chosen, strict=False))
    n_groups, n_cells = sample.membership.holds.shape
    print(f"{family} ({FAMILIES[family]}): {len(sample):,} rows, {n_groups:,} groups, {n_cells:,} cells")
    print(f"  peak memory {peak:.2f} GB; same first updates as the loop: {agree}")
    print(f"  scoring the models once: {scoring:.1f} s, loop {plain_scoring:.1f} s")
    ratios = []
    for learner, ours in zip(learners, times, strict=True):
        plain = per_round * (len(learner.updates_) + 1)
        ratios.append(plain / ours)
        print(
            f"  {type(learner).__name__:13}{len(learner.updates_):5} updates {ours:6.2f} s, loop {plain:5.0f} s: "
            f"{ratios[-1]:.0f}x; with the scoring on both sides {(plain + plain_scoring) / (ours + scoring):.0f}x"
        )
    return agree and peak < TARGET_GB and min(ratios) >= TARGET_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--plain-rounds", type=int, default=2)
    options = parser.parse_args()
    met = []
    for family in options.families:
        with ProcessPoolExecutor(1) as fresh:  # so that each has its own peak
            met.append(fresh.submit(measure, family, options).result())
    print(f"Under {TARGET_GB} GB and at least {TARGET_RATIO}x in the rounds: {'met' if all(met) else 'MISSED'}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
