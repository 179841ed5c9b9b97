"""The audit beside model-auditor's and fairlearn's bootstraps, in CPU seconds; and the command on a million rows.

model-auditor comes from `pip install model-auditor`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from measuring import measure, tool
from scipy.special import expit

from rai_cli import audit

ROWS = 100_000


def scored(rows: int) -> pd.DataFrame:
    """40 sites, three rows for a person on average, and a group whose scores are too low."""
    rng = np.random.default_rng(0)
    person = rng.integers(count := rows // 3, size=rows)
    table = pd.DataFrame(
        {"patient_id": person, "site": np.char.add("s", rng.integers(40, size=count).astype(str))[person]}
    )
    table = table.assign(sex=rng.choice(["F", "M"], count)[person], age=rng.integers(18, 80, count)[person])
    table = table.assign(region=rng.choice(list("ABCDEFGHIJ"), count)[person], plan=rng.choice(list("wxyz"), rows))
    table = table.assign(**{name: rng.normal(size=rows).round(3) for name in ("income", "debt", "visits", "noise")})
    logit = rng.normal(size=count)[person] + 0.5 * table.debt - 0.4 * table.income + 0.02 * (table.age - 50) - 1.5
    unseen = 1.5 * ((table.region == "C") & (table.age >= 68))
    return table.assign(y=(rng.random(rows) < expit(logit + unseen)) * 1, p=expit(logit).round(5))


def timed(work: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), result


def model_auditor() -> None:
    """It is given the nine metrics that both have. Ours has three more, and its findings and curves."""
    from model_auditor import Auditor, metrics
    from model_auditor.schemas import InferenceConfig

    same = {"fpr": metrics.FPR, "fnr": metrics.FNR, "precision": metrics.Precision, "auc": metrics.AUROC}
    same |= {"selection_rate": metrics.SelectionRate, "base_rate": metrics.Prevalence, "brier": metrics.BrierScore}
    same |= {"log_loss": metrics.LogLoss, "error": partial(metrics.ExpectedCost, 1, 1)}
    peer, table = Auditor(), scored(ROWS)
    peer.add_data(table)
    peer.add_feature("site")
    peer.add_score("p", threshold=0.3)
    peer.add_outcome("y")
    peer.set_metrics(chosen := [make() for make in same.values()])
    inference = InferenceConfig(resampling="cluster", cluster="patient_id", random_state=0)
    theirs, found = timed(partial(peer.evaluate_metrics, "p", n_bootstraps=100, inference=inference), 1)
    print(f"model-auditor, 100 resamples of clusters: {theirs:.1f} s")
    ours = partial(audit, table, "y", score="p", threshold=0.3, by=["site"], cluster="patient_id")
    for name, options in [
        ("the listed groups", {"search": False, "avoidable": False}),
        ("with avoidable loss", {"search": False}),
        ("with the search too", {}),
    ]:
        seconds, result = timed(partial(ours, **options))
        print(f"  audit, {name}: {seconds:.3f} s, {theirs / seconds:.0f}x")
    values = result.metrics.set_index(["group", "metric"]).value
    gaps = [
        abs(level.metrics[metric.name].score - values[f"site={site}", name])
        for site, level in found.features["site"].levels.items()
        for name, metric in zip(same, chosen, strict=True)
    ]
    print(f"  the largest difference in a figure: {max(gaps):.1e}")


def fairlearn() -> None:
    from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
    from sklearn.metrics import zero_one_loss

    table = scored(ROWS).assign(yhat=lambda each: (each.p >= 0.3) * 1)
    rates = {"error": zero_one_loss, "fpr": false_positive_rate, "fnr": false_negative_rate}
    given = {"y_true": table.y, "y_pred": table.yhat, "sensitive_features": table.site}
    theirs, _ = timed(partial(MetricFrame, metrics=rates, **given, n_boot=100, ci_quantiles=[0.025, 0.975]), 1)
    seconds, _ = timed(partial(audit, table, "y", "yhat", by=["site"], cluster=False, search=False, avoidable=False))
    print(f"fairlearn's MetricFrame, 100 resamples: {theirs:.1f} s; audit: {seconds:.3f} s, {theirs / seconds:.0f}x")


def command() -> None:
    for rows in ROWS // 10, ROWS, 10 * ROWS:
        with tempfile.TemporaryDirectory() as folder:
            scored(rows).to_csv(path := f"{folder}/scored.csv", index=False)
            words = [tool("rai-audit"), path, "--label", "y", "--score", "p", "--out", f"{folder}/audit"]
            cost = sorted((measure(words) for _ in range(3)), key=lambda each: each.seconds)[1]
        print(f"rai-audit on {rows:,} rows: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (model_auditor, fairlearn, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
