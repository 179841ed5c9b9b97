"""Compare `auto` with six baselines on four real data sets, on every group with 1,000 test rows or more.

python scripts/check_auto.py DATA_DIR --cache DIR

Every fit's errors are kept in the cache, because the forests take most of the time. After a change to `auto`, delete
its files there: *-auto*.csv.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import rai_cli
from rai_cli.base import Learner
from rai_cli.datasets import acs, adult, compas
from rai_cli.datasets.dataset import Dataset
from rai_cli.fitting.sample import Sample
from rai_cli.groups import Groups
from rai_cli.hypotheses import Logistic
from rai_cli.metrics.catalogue import LOSSES
from rai_cli.multigroup.fits import fit_groups, own_losses
from rai_cli.runner.problem import Problem

FEWEST_ROWS = 1_000
LOSS = LOSSES["zero_one"]
DATA: dict[str, Callable[[str], Dataset]] = {
    "compas": lambda folder: compas.load(data_dir=folder, download=False),
    "adult": lambda folder: adult.load(data_dir=folder, download=False),
    "employment_ma": lambda folder: acs.load(path=f"{folder}/acs/employment_ma_2015_2018.csv.gz", label="employed"),
    "income_ca": lambda folder: acs.load(
        "income", path=f"{folder}/acs/income_ca_2018_sample.csv.gz", label="income_gt_50k"
    ),
}
BASELINES: dict[str, Callable[[], Learner | None]] = {
    "global_logistic": lambda: rai_cli.ERM(),
    "group_logistic": lambda: None,  # no single predictor: each group is scored with its own model
    "published_prepend": lambda: rai_cli.Prepend(epsilon=0),
    "prepend": lambda: rai_cli.Prepend(),
    "forest": lambda: rai_cli.ERM(RandomForestClassifier()),
    "boosted": lambda: rai_cli.ERM(HistGradientBoostingClassifier(early_stopping=False)),
}
OURS: dict[str, Callable[[], Learner | None]] = {
    "auto": lambda: rai_cli.Auto(),
    "auto_logistic": lambda: rai_cli.Auto(also=[]),
}


def measure(learner: Learner | None, train: Sample, test: Sample, seed: int) -> pd.DataFrame:
    start = time.process_time()
    if learner is None:
        own = own_losses(test, fit_groups(train, Logistic()), LOSS)
        errors = np.array([losses.mean() if len(losses) else np.nan for _, losses in own])
    else:
        errors = test.group_means(LOSS.of(learner.set_params(random_state=seed).fit_sample(train), test))
    figures = {"n": test.membership.sizes, "error": errors, "seconds": time.process_time() - start}
    return pd.DataFrame({"seed": seed, "group": test.membership.names, **figures})


def collect(name: str, options: argparse.Namespace) -> pd.DataFrame:
    problem = cache(lambda: Problem(DATA[name](options.data_dir), Groups(order=2), classifies=True))
    tables = []
    for seed in range(options.seeds):
        split = cache(lambda seed=seed: tuple(problem().split(seed).samples.values()))
        for method, make in (OURS | BASELINES).items():
            if options.only and method not in options.only:
                continue
            path = options.cache / f"{name}-{method}-{seed}.csv"
            if not path.exists():
                measure(make(), *split(), seed).to_csv(path, index=False)
            tables.append(pd.read_csv(path).assign(method=method))
    return pd.concat(tables)


def report(name: str, table: pd.DataFrame) -> None:
    sizes = table.groupby("group").n.mean()
    large = table[table.group.map(sizes) >= FEWEST_ROWS]
    errors = large.pivot(index=["seed", "group"], columns="method", values="error")
    mean = errors.groupby("group").mean()
    behind = mean.auto - mean[list(BASELINES)].min(axis=1)
    group = behind.idxmax()
    rival = mean.loc[group, list(BASELINES)].idxmin()
    spread = (errors.auto - errors[rival]).xs(group, level="group").std()
    excess = errors.sub(errors.group_logistic, axis=0)
    figures = {
        "error on ALL": mean.loc["ALL"],
        "worst excess, by seed": excess.groupby("seed").max().mean(),
        "worst of mean excesses": excess.groupby("group").mean().max(),
        "CPU seconds": table.groupby("method").seconds.mean(),
    }
    print(f"\n{name}: {len(mean)} groups, {sizes['ALL']:,.0f} test rows\n{pd.DataFrame(figures).round(4).to_string()}")
    print(
        f"auto's worst showing: {behind[group]:+.4f} against {rival} on {group} "
        f"(n = {sizes[group]:,.0f}, sd over seeds {spread:.4f}); best baseline beaten on {(behind < 0).sum()} groups"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--data", nargs="+", choices=list(DATA), default=list(DATA))
    parser.add_argument("--only", nargs="+", choices=[*OURS, *BASELINES], help="only fill the cache, for these")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    for name in options.data:
        table = collect(name, options)
        if not options.only:
            report(name, table)


if __name__ == "__main__":
    main()
