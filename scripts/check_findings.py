"""The audit's conclusions: false findings, power, avoidable loss beside the repair's gain, and the gate.

`avoidable` and `retrained` need DATA_DIR.
"""

import argparse
import shlex
import tempfile
import warnings
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import rai_cli as rai
from rai_cli.report.audits.command import repair_command

BY = ["sex", "region", "plan"]


def people(count: int, rng: np.random.Generator, most_rows: int = 1) -> pd.DataFrame:
    """Each has up to `most_rows` rows, with one risk and one luck. A person's plan and visit may change."""
    table = pd.DataFrame({"sex": rng.choice(["F", "M"], count), "age": rng.integers(18, 80, count)})
    table["region"] = rng.choice(list("ABCDEF"), count, p=[0.4, 0.3, 0.2, 0.07, 0.025, 0.005])
    table = table.assign(risk=rng.normal(size=count), luck=rng.random(count), patient_id=np.arange(count))
    table = table.loc[table.index.repeat(rng.integers(1, most_rows + 1, count))].reset_index(drop=True)
    table["luck"] = table.luck.where(rng.random(len(table)) < 0.8, rng.random(len(table)))
    return table.assign(plan=rng.choice(list("wxyz"), len(table)), visit=rng.normal(size=len(table)))


def labelled(table: pd.DataFrame, chance: Any) -> pd.DataFrame:
    return table.drop(columns=["risk", "luck"]).assign(y=(table.luck < chance) * 1, p=chance)


def alike(count: int, most_rows: int, kind: str, seed: int) -> rai.Audit:
    """No group differs. The model is imperfect, in the same way for all."""
    rng = np.random.default_rng([seed, 11])
    table = people(count, rng, most_rows)
    if kind == "amounts":
        table = table.drop(columns=["risk", "luck"]).assign(y=table.risk - np.log(table.luck), p=table.risk + 1)
        return rai.audit(table, "y", "p", by=BY, order=2)
    table = labelled(table, expit(table.risk - 2)).assign(p=expit(0.8 * table.risk - 1.7))
    weight = rng.lognormal(size=len(table)) if kind == "weighted" else None
    return rai.audit(table, "y", score="p", threshold=0.2, by=BY, order=2, weight=weight)


def right(count: int, most_rows: int, seed: int) -> rai.Audit:
    """The scores are the true chances, and base rates differ."""
    table = people(count, np.random.default_rng([seed, 12]), most_rows)
    logit = table.risk - 2.3 + (table.sex == "M") + 0.02 * (table.age - 50) + 0.8 * (table.region == "B")
    return rai.audit(labelled(table, expit(logit)), "y", score="p", threshold=0.2, by=BY)


def calls_fixable(result: rai.Audit) -> bool:
    return bool(result.findings.fixable.eq(True).any() or result.hidden.fixable.eq(True).any())


def is_missed_group_found(seed: int, rows: int = 200_000) -> bool:
    """2% of the rows, whose positives are missed 60% of the time against 20%, at a base rate of 10%."""
    rng = np.random.default_rng([seed, 13])
    table = people(rows, rng).drop(columns=["luck", "patient_id"])
    inside = ((table.region == "C") & (table.plan == "x") & (table.age >= 55)).to_numpy()
    y, luck = rng.random(rows) < 0.1, rng.random(rows)
    result = rai.audit(table, y, np.where(y, luck >= np.where(inside, 0.6, 0.2), luck < 0.1), by=["sex"])
    masks = (group.mask(table) for group in result.search.groups)
    overlaps = np.array([(mask & inside).sum() / (mask | inside).sum() for mask in masks])
    return bool(((overlaps >= 0.5) & (result.hidden.metric == "fnr")).any())


def challenged(count: int, most_rows: int, is_equal: bool, seed: int, since: bool = False) -> rai.Audit:
    """Two models see the risk through noise. The unequal one sees it better, except in region D."""
    rng = np.random.default_rng([seed, 14])

    def scored() -> pd.DataFrame:
        table = people(count, rng, most_rows)
        noises = 1.0, 1.0 if is_equal else np.where(table.region == "D", 2.5, 0.6)
        seen = [(table.risk + each * rng.normal(size=count)[table.patient_id]) / (1 + each**2) for each in noises]
        return labelled(table, expit(2 * table.risk - 2)).assign(
            old=expit(1.6 * seen[0] - 1.6), p=expit(1.6 * seen[1] - 1.6)
        )

    options: dict[str, Any] = {"by": BY, "threshold": 0.25, "search": False, "avoidable": False}
    if not since:
        return rai.audit(scored(), "y", score="p", baseline="old", fail_if="worse", **options)
    with tempfile.TemporaryDirectory() as folder:
        rai.save_audit(rai.audit(scored(), "y", score="old", **options), folder)
        return rai.audit(scored(), "y", score="p", since=folder, fail_if="worse", **options)


def null(options: argparse.Namespace) -> None:
    print(f"Of {options.count} data sets in which no group differs, those with a finding, a hidden group, or either")
    for kind, (count, most) in product(("scores", "weighted", "amounts"), ((500, 1), (5_000, 1), (1_000, 15))):
        found = (
            np.array([(len((a := alike(count, most, kind, s)).findings), len(a.hidden)) for s in range(options.count)])
            > 0
        )
        print(f"  {kind}, {count:,} people of up to {most} rows:", *found.sum(axis=0), found.any(axis=1).sum())


def true_chances(options: argparse.Namespace) -> None:
    print(f"Of {options.count} data sets whose scores are the true chances, those with anything avoidable or fixable")
    for count, most in (1_000, 1), (10_000, 1), (1_000, 15):
        print(
            f"  {count:,} people of up to {most} rows:",
            sum(calls_fixable(right(count, most, s)) for s in range(options.count)),
        )


def power(_: argparse.Namespace) -> None:
    print(f"A planted group of missed positives is found in {sum(map(is_missed_group_found, range(20)))} of 20 seeds")


def gate(options: argparse.Namespace) -> None:
    print(f"Of {options.count} challengers, those that are stopped")
    for since, (count, most) in product((False, True), ((1_000, 1), (20_000, 1), (20_000, 5))):
        equal = sum(len(challenged(count, most, True, seed, since).failures) > 0 for seed in range(options.count))
        results = [challenged(count, most, False, seed, since) for seed in range(options.count)]
        stopped = sum((each.failures.group == "region=D").any() for each in results)
        gain = np.mean(
            [each.changes.query("group == 'ALL' and metric == 'log_loss'").change.item() for each in results]
        )
        how = f"{'since' if since else 'baseline'}, {count:,} people of up to {most} rows"
        print(f"  {how}: equal {equal}; worse in one group {stopped} (overall log loss {gain:+.3f})")


def avoidable(options: argparse.Namespace) -> None:
    """The suggested command is run, and its model scores the fresh third of the people."""
    from check_repair import STARTS, case

    for name, start in product(("adult", "readmission"), STARTS):
        counts, overall = Counter[str](), []
        for seed in range(options.seeds):
            own = case(name, start, seed, options.data_dir)
            table = own.X.drop(columns="flag").assign(
                y=own.y, **({} if own.person is False else {"patient_nbr": own.person})
            )
            with tempfile.TemporaryDirectory() as folder:
                table.to_parquet(path := f"{folder}/scored.parquet")
                result = rai.audit(table, "y", score="score", threshold=own.threshold, by=own.data.by)
                result.provenance["file"] = path
                flagged = own.fresh.flag.to_numpy()
                if command := repair_command(result, rai.save_audit(result, f"{folder}/audit")):
                    run = rai.run(*shlex.split(command)[1:], f"out={folder}/repair", "n_jobs=1")
                    flagged = rai.load_model(run.folder / run.jobs()[0]["model"]).predict(own.fresh)
                    counts["commands"] += 1
            stakes = np.where(own.truth, result.repair.implied_miss_cost, 1)
            saved = stakes * ((own.fresh.flag != own.truth).to_numpy() * 1 - (flagged != own.truth))
            masks = {
                f"{column}={value}": own.fresh[column] == value
                for column in own.data.by
                for value in own.fresh[column].unique()
            }
            for row in result.metrics.query("metric == 'avoidable' and n >= 100").itertuples():
                if (
                    mask := np.ones(len(saved), dtype=bool) if row.group == "ALL" else masks.get(row.group)
                ) is not None:
                    fresh = saved[np.asarray(mask)]
                    noise = np.hypot((row.ci_high - row.ci_low) / 2, 1.96 * fresh.std() / np.sqrt(len(fresh)))
                    counts.update(groups=1, apart=int(abs(row.value - fresh.mean()) > noise))
                    overall += [(row.value, fresh.mean())] * (row.group == "ALL")
        said, gained = np.mean(overall, axis=0)
        print(f"{name}, {start}: avoidable {said:.4f}, gained {gained:.4f}; {dict(counts)}")


def retrained(options: argparse.Namespace) -> None:
    """The same recipe under two seeds. Such models are equal before they are fitted, and not quite after."""
    from check_repair import load
    from lightgbm import LGBMClassifier

    for name in "adult", "readmission":
        data, stopped = load(name, options.data_dir), 0
        person = np.arange(len(data.y)) if data.person is None else pd.factorize(data.person)[0]
        for seed in range(20):
            is_seen = (np.random.default_rng(seed).random(person.max() + 1) < 2 / 3)[person]
            settings = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8, "learning_rate": 0.05}
            old, new = (
                LGBMClassifier(**settings, verbosity=-1, random_state=2 * seed + each).fit(
                    data.X[is_seen], data.y[is_seen]
                )
                for each in (0, 1)
            )
            rest = {"by": data.by, "cluster": person[~is_seen], "search": False, "avoidable": False, "top": 0.2}
            result = rai.audit(data.X[~is_seen], data.y[~is_seen], model=new, baseline=old, fail_if="worse", **rest)
            stopped += len(result.failures) > 0
        print(f"{name}: {stopped} of 20 retrained models are stopped")


def main() -> None:
    checks = {check.__name__: check for check in (null, true_chances, power, gate, avoidable, retrained)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--count", type=int, default=200, help="data sets for each case")
    parser.add_argument("--seeds", type=int, default=5, help="on real data")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.checks:
        checks[name](options)


if __name__ == "__main__":
    main()
