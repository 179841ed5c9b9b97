"""Measures the multi-group learners against their accuracy targets, and exits with 1 if one is missed.

python scripts/check_multigroup.py census --data-dir DIR
python scripts/check_multigroup.py null simulations search
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

from rai_cli import ERM, GroupPrepend, Groups, Linear, MGLTree, Prepend, ShakyPrepend, run

Line = tuple[str, bool]

LISTS = ["prepend", "group_prepend", "shaky_prepend"]
PROTOCOL = ["algo.roles=role", "algo.pooled=true", "algo.epsilon=[0.1,0.01,0.001,0.0001]", "seeds=20"]
# Read from the authors' figures: the total and the worst group's loss, for each of LISTS and then sleeping_experts.
PUBLISHED = {
    "dataset=criterion algo.tune=total": ([0.227] * 4, [1.02, 1.02, 1.02, 1.03]),
    "dataset=criterion algo.tune=worst": ([0.228, 0.228, 0.228, 0.238], [0.944, 0.944, 0.944, 1.02]),
    "dataset=unbalanced": ([0.0109, 0.0106, 0.0108, 0.0109], [0.0162, 0.0154, 0.0157, 0.0161]),
    "dataset=piecewise": ([0.0105, 0.0105, 0.0125], [0.022, 0.022, 0.035]),
    "dataset=piecewise algo.step=[1,0.5]": ([0.0105, 0.0104, 0.0114], [0.022, 0.022, 0.026]),
}
PLANTED = {
    "conjunctions": lambda t: (t.x1 > 0.3) & (t.x2 <= 0.5) & (t.kind == "b"),
    "intervals": lambda t: t.x3.between(0.4, 0.7),
    "halfspaces": lambda t: t.x1 - 0.7 * t.x2 + 0.5 * t.x4 > 1.7,
    "balls": lambda t: (t.x1 - 0.5) ** 2 + (t.x3 + 0.5) ** 2 + t.x4**2 < 0.8,
}


def tested(*overrides: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as out:
        results = run(*overrides, f"out={out}", "save_model=false", "download=false", "n_jobs=1")
        if failed := results.jobs("failed"):
            sys.exit(failed[0]["traceback"])
        return results.errors.query("split == 'test'")


def census(options: argparse.Namespace) -> Iterator[Line]:
    """The worst excess over groups with 1,000 test rows or more is at most .01."""
    path = options.data_dir / "acs" / "employment_ma_2015_2018.csv.gz"
    data = ["dataset=acs", f"dataset.path={path}", "dataset.label=employed", "seeds=10"]
    flat = tested(*data, f"algo=erm,{','.join(LISTS)},sleeping_experts,constraint_game")
    tree = tested(*data, "algo=mgl_tree", "groups=hierarchy", "groups.by=[age,sex,race]")
    for algo, rows in pd.concat([flat, tree]).groupby("algo", sort=False):
        excess = rows[rows.groupby("group").n.transform("mean") >= 1000].pivot(
            index="seed", columns="group", values="excess"
        )
        worst = excess.max(axis=1)
        figures = (
            f"mean {worst.mean():.4f}, largest {worst.max():.4f}, of the mean over seeds {excess.mean().max():.4f}"
        )
        yield f"{algo:17} worst excess of {excess.shape[1]} groups: {figures}", algo == "erm" or worst.mean() <= 0.01


def simulations(options: argparse.Namespace) -> Iterator[Line]:
    """Within three standard errors of the difference between two means of 20 runs, plus 0.5% for reading a figure."""
    for setting, (totals, worsts) in PUBLISHED.items():
        algos = [*LISTS, "sleeping_experts"][: len(totals)]
        sweeps = [[f"algo={','.join(algos)}"]]
        if "piecewise" in setting:  # the authors capped only ShakyPrepend
            sweeps = [["algo=prepend,group_prepend"], ["algo=shaky_prepend", "algo.max_updates=24"]]
        errors = pd.concat(tested(*setting.split(), *PROTOCOL, *sweep) for sweep in sweeps)
        for algo, total, worst in zip(algos, totals, worsts, strict=True):
            losses = errors[errors.algo == algo].pivot(index="seed", columns="group", values="error")
            for name, ours, theirs in ("total", losses.ALL, total), ("worst", losses.max(axis=1), worst):
                agrees = abs(ours.mean() - theirs) <= 3 * np.sqrt(2) * ours.sem() + 0.005 * theirs
                yield f"{setting:36}{algo:17}{name} {ours.mean():.4f} ± {ours.sem():.4f}, published {theirs}", agrees


def people(rows: int, seed: int, planted: str | None = None) -> tuple[pd.DataFrame, np.ndarray]:
    """One logistic law for everyone, reversed in the planted group."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 6))).add_prefix("x")
    table["kind"] = rng.choice(list("abc"), rows)
    table["site"] = rng.choice(list("pqrstuvw"), rows, p=[0.5, 0.3, 0.1, 0.05, 0.03, 0.01, 0.007, 0.003])
    odds = (2 * table.x0 + table.x1 - table.x5) * (np.where(PLANTED[planted](table), -1, 1) if planted else 1)
    return table, (rng.random(rows) < expit(odds)).to_numpy()


def search(options: argparse.Namespace) -> Iterator[Line]:
    """At least 80% of what knowing the planted group saves; with none planted, no rule in 19 of 20 seeds."""
    for family, holds in PLANTED.items():
        learner, shares = Prepend(groups=Groups(by=["site"], search=family)), []
        for seed in range(options.seeds):
            (X, y), (new, truth) = people(12_000, seed, family), people(50_000, 1000 + seed, family)
            plain, found = ERM().fit(X, y).score(new, truth), learner.fit(X, y).score(new, truth)
            knowing = Prepend().fit(X, y, groups=holds(X)).score(new, truth, groups=holds(new))
            shares.append((found - plain) / (knowing - plain))
        recovered = f"mean {np.mean(shares):.0%}, least {min(shares):.0%} in {len(shares)} seeds"
        yield f"{family:13} recovers {recovered}; {holds(X).mean():.0%} of rows planted", np.mean(shares) >= 0.8
        quiet = sum(len(learner.fit(*people(12_000, seed)).rules_) == 1 for seed in range(20))
        yield f"{family:13} adds no rule in {quiet} of 20 seeds with none planted", quiet >= 19


def null(options: argparse.Namespace) -> Iterator[Line]:
    """Where no group differs, the default threshold gives a rule in at most 2 of 40 seeds."""
    groups = Groups(by=["kind", "site"], nested=True)
    cases = {"logistic": None, "forest": RandomForestClassifier(10), "linear": Linear()}
    for name, estimator in cases.items():
        for labels in ("signal", "noise"):
            ruled = dict.fromkeys([Prepend, GroupPrepend, ShakyPrepend, MGLTree][: 1 if name == "forest" else 4], 0)
            for seed in range(40):
                X, y = people(1500, seed)
                rng = np.random.default_rng(seed + 100)
                y = 2 * X.x0 + rng.standard_t(4, len(y)) if name == "linear" else y
                y = rng.permutation(y) if labels == "noise" else y
                for kind in ruled:
                    ruled[kind] += len(kind(estimator, groups=groups, random_state=seed).fit(X, y).rules_) > 1
            counts = ", ".join(f"{kind.__name__} {count}" for kind, count in ruled.items())
            yield f"{name:9}{labels:7} seeds of 40 with a rule: {counts}", max(ruled.values()) <= 2


def main() -> int:
    checks = {check.__name__: check for check in (census, simulations, search, null)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="holds acs/employment_ma_2015_2018.csv.gz")
    parser.add_argument("--seeds", type=int, default=10, help="for the planted groups")
    options = parser.parse_args()
    missed = 0
    for name in options.checks:
        print(f"{name}: {checks[name].__doc__}")
        for line, met in checks[name](options):
            print(f"  {line}{'' if met else '  MISSED'}", flush=True)
            missed += not met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
