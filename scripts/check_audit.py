"""The audit's statistics in simulation: coverage of its intervals, and the power and false alarms of its search."""

import argparse
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

from rai_cli import audit
from rai_cli.auditing.audit import figures_by_group
from rai_cli.evaluation.scored import ScoredRows
from rai_cli.groups import Group, Groups, Membership
from rai_cli.metrics.catalogue import ERROR, LOSSES
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import Predictions

SIZES = (5, 20, 100, 500, 5_000)
# The loss, the model's errors, and their true mean loss.
AMOUNTS = {
    "squared, normal": ("squared", lambda rng, rows: rng.normal(size=rows), 1),
    "squared, Laplace": ("squared", lambda rng, rows: rng.laplace(size=rows), 2),
    "absolute, normal": ("absolute", lambda rng, rows: rng.normal(size=rows), np.sqrt(2 / np.pi)),
}
# Each holds about 2% of the rows.
PLANTED: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "one category": lambda t: t.state == "s7",
    "two categories": lambda t: (t.region == "r3") & (t.plan == "p1"),
    "category and range": lambda t: (t.region == "r3") & (t.age >= 68),
    "three conditions": lambda t: (t.sex == "F") & (t.plan == "p2") & (t.income > 0.84),
    "box in two numbers": lambda t: t.income.between(0.3, 0.7) & t.debt.between(-0.6, -0.2),
    "four conditions": lambda t: (t.sex == "M") & (t.age < 34) & (t.debt > 0.25) & t.plan.isin(["p0", "p4"]),
}
BASE_ERRORS = (0.05, 0.1, 0.2)
_FOUND = 0.5  # the least overlap (intersection over union) with the planted group


def people(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Twelve columns, of which five are pure noise in every setting."""

    def categories(prefix: str, count: int) -> pd.Categorical:
        return pd.Categorical.from_codes(rng.integers(count, size=rows), [f"{prefix}{each}" for each in range(count)])

    columns = {"sex": pd.Categorical.from_codes(rng.integers(2, size=rows), ["F", "M"])}
    columns |= {"region": categories("r", 10), "plan": categories("p", 5), "state": categories("s", 50)}
    columns |= {"age": rng.integers(18, 80, rows), "income": rng.normal(size=rows), "debt": rng.normal(size=rows)}
    columns |= {f"noise{each}": rng.normal(size=rows) for each in range(3)}
    return pd.DataFrame(columns | {"channel": categories("c", 4), "branch": categories("b", 20)})


def outcomes(error: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and predictions that are wrong with these chances."""
    label = rng.random(len(error)) < 0.4
    return label, label ^ (rng.random(len(error)) < error)


def is_found(planted: str, base_error: float, seed: int, rows: int = 50_000) -> bool:
    rng = np.random.default_rng([seed, 1])
    table = people(rows, rng)
    inside = PLANTED[planted](table).to_numpy()
    result = audit(table, *outcomes(np.where(inside, 3, 1) * base_error, rng), by=["sex"], avoidable=False)
    masks = [group.mask(table) for group in result.search.groups]
    return any((mask & inside).sum() >= _FOUND * (mask | inside).sum() for mask in masks)


def is_false_alarm(rows: int, weighted: bool, seed: int) -> bool:
    rng = np.random.default_rng([seed, 2])
    table, weights = people(rows, rng), rng.lognormal(size=rows) if weighted else None
    return len(audit(table, *outcomes(np.full(rows, 0.1), rng), by=["sex"], weight=weights, avoidable=False).hidden) > 0


def coverage(size: int, case: str, rate: float, count: int) -> dict[str, float]:
    """The share of so many groups whose interval holds the truth. `case` is "plain", "weighted", or a loss."""
    rng = np.random.default_rng([size, 3])
    batch = min(count, 20 if size > 100 else 200)
    rows = size * batch
    holds = np.vstack([np.ones(batch, dtype=bool), np.eye(batch, dtype=bool)])
    membership = Membership(tuple(Group(str(each)) for each in range(batch + 1)), np.arange(rows) // size, holds)

    def audited() -> pd.DataFrame:
        if case in AMOUNTS:
            loss, draw, _ = AMOUNTS[case]
            return figures_by_group(
                ScoredRows(Predictions(draw(rng, rows), np.zeros(rows)), GroupedRows(membership), None), LOSSES[loss]
            )
        label, prediction = outcomes(np.full(rows, rate), rng)
        known = Predictions(label * 1, prediction * 1, 1, np.where(prediction, 0.8, 0.3))
        grouped = GroupedRows(membership, rng.lognormal(size=rows) if case == "weighted" else None)
        return figures_by_group(ScoredRows(known, grouped, [False, True]), ERROR)

    errors = pd.concat([audited()[1:] for _ in range(count // batch)])
    truths = {"error": AMOUNTS[case][2] if case in AMOUNTS else rate, "fpr": rate, "fnr": rate}
    truths["bias"] = 0.3 + 0.5 * (0.4 * (1 - rate) + 0.6 * rate) - 0.4
    shares = {}
    for name in filter(errors.__contains__, truths):
        known, ends = errors[errors[name].notna()], "ci" if name == "error" else name
        shares[name] = ((known[f"{ends}_low"] <= truths[name]) & (truths[name] <= known[f"{ends}_high"])).mean()
    return shares


def coverage_at_once(count: int) -> float:
    """The share of data sets in which the intervals that are to hold at once all do: 40 overlapping groups."""
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"at": np.arange(10_000)})
    spans = [(start := int(rng.integers(5_000)), start + round(size)) for size in np.geomspace(5, 5_000, 40)]
    groups = Groups(rules={f"g{each}": f"at >= {low} and at < {high}" for each, (low, high) in enumerate(spans)})
    membership = Membership.of(groups.form(table), table)
    drawn = (Predictions(*np.array(outcomes(np.full(len(table), 0.2), rng), dtype=int)) for _ in range(count))
    tables = (figures_by_group(ScoredRows(each, GroupedRows(membership), [0, 1]), ERROR) for each in drawn)
    return np.mean([((each.ci_all_low <= 0.2) & (each.ci_all_high >= 0.2)).all() for each in tables])


def check_coverage() -> bool:
    print("Coverage of 95% intervals, by rows in the group (1,000 groups each; the lowest over the rates)")
    cases = [(case, rate) for case in ("plain", "weighted") for rate in (0.02, 0.2, 0.5)]
    found = [
        {"rows": size, "case": case, "figure": name, "share": share}
        for size in SIZES
        for case, rate in [*cases, *((name, 0) for name in AMOUNTS)]
        for name, share in coverage(size, case, rate, 1_000).items()
    ]
    table = pd.DataFrame(found).pivot_table("share", ["case", "figure"], "rows", "min", sort=False)
    print(table.round(3).to_string())
    at_once = coverage_at_once(1_000)
    print(f"All 41 intervals at once, in 1,000 data sets: {at_once:.3f}\n")
    return min(table.min(axis=None), at_once) >= 0.93  # three standard errors below 0.95


def check_power() -> bool:
    print("Seeds of 20 in which a planted 2% group with tripled error is found in 50,000 rows, by base error")
    found = {
        base: {planted: sum(is_found(planted, base, seed) for seed in range(20)) for planted in PLANTED}
        for base in BASE_ERRORS
    }
    print(pd.DataFrame(found).to_string(), end="\n\n")
    return min(found[0.1].values()) >= 18


def check_false_alarms() -> bool:
    shares = []
    for rows, weighted, count in (500, False, 200), (5_000, False, 200), (5_000, True, 200), (50_000, False, 100):
        alarms = sum(is_false_alarm(rows, weighted, seed) for seed in range(count))
        print(f"False alarms with {rows:,} {'weighted ' * weighted}rows: {alarms} of {count} data sets")
        shares.append(alarms / count)
    return max(shares) <= 0.06


if __name__ == "__main__":
    checks = {"coverage": check_coverage, "power": check_power, "alarms": check_false_alarms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=checks)
    only = parser.parse_args().only
    passed = [check() for name, check in checks.items() if only in (None, name)]
    sys.exit(0 if all(passed) else "A target was missed.")
