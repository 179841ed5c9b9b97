"""The audit against fairlearn's MetricFrame with a bootstrap: the same rows, groups and rates, in CPU seconds."""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
from sklearn.metrics import zero_one_loss

from rai_cli import audit

TARGET = 100


def scored(rows: int) -> pd.DataFrame:
    """40 groups by region and plan, and three more columns for the search."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"region": rng.choice(list("ABCDEFGHIJ"), rows), "plan": rng.choice(list("wxyz"), rows)})
    table = table.assign(age=rng.integers(18, 80, rows), income=rng.normal(size=rows), debt=rng.normal(size=rows))
    label = rng.random(rows) < 0.3
    wrong = rng.random(rows) < np.where((table.region == "C") & (table.age >= 68), 0.3, 0.1)
    return table.assign(y=label.astype(int), yhat=(label ^ wrong).astype(int))


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    table = scored(parser.parse_args().rows)

    def peer() -> MetricFrame:
        return MetricFrame(
            metrics={"error": zero_one_loss, "fpr": false_positive_rate, "fnr": false_negative_rate},
            y_true=table.y,
            y_pred=table.yhat,
            sensitive_features=table[["region", "plan"]],
            n_boot=100,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )

    def ours(search: bool) -> pd.DataFrame:
        return audit(table, "y", "yhat", by=["region", "plan"], order=2, search=search).errors

    theirs, frame = timed(peer, 1)
    plain, errors = timed(lambda: ours(False), 5)
    searching, _ = timed(lambda: ours(True), 5)
    names = [f"region={region} & plan={plan}" for region, plan in frame.by_group.index]
    gap = np.abs(errors.set_index("group").loc[names, frame.by_group.columns].to_numpy() - frame.by_group).max(
        axis=None
    )
    print(f"{len(table):,} rows, {len(names)} groups; the largest difference in a rate is {gap:.1e}")
    print(f"{'MetricFrame, n_boot=100':<34}{theirs:8.3f} s")
    print(f"{'audit':<34}{plain:8.3f} s  {theirs / plain:6.0f}x")
    print(f"{'audit with the hidden-group search':<34}{searching:8.3f} s  {theirs / searching:6.0f}x")
    sys.exit(0 if gap < 1e-12 and theirs / plain >= TARGET else "The target was missed.")


if __name__ == "__main__":
    main()
