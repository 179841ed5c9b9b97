"""What a repair's output opens with, and the note on a model that is of no use."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, recall_score, roc_auc_score

from rai_cli import ALL, Membership, Results
from rai_cli.metrics.catalogue import AUC
from rai_cli.metrics.changes import change
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import Predictions


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=6000), "z": rng.normal(size=6000), "sex": rng.choice(["f", "m"], 6000)})
    table = table.assign(
        default=(rng.random(6000) < expit(table.x / 2 + table.z * 0.8 - 2.7)) * 1, old=expit(table.x / 2 - 2.4)
    )
    table.to_csv("loans.csv", index=False)
    return table


def test_it_opens_with_what_changed(scored, fit):
    run = fit("algo=auto", "algo.start=old", "algo.threshold=0.12", "groups.by=[sex]")
    assert (
        run.out.startswith("What auto changed, on test rows") and "the group column sex; the features x, z" in run.out
    )
    page = (run.folder / "report.html").read_text()
    assert page.index("What auto changed") < page.index("Every group") and "[4,800 rows]" in page
    changes = pd.read_csv(run.folder / "changes.csv").query("group == 'ALL'").set_index("metric")
    assert " ".join(changes.index) == "recall fpr selection_rate error cost auc log_loss calibration_error"
    rows = Results.open(run.folder).predictions()
    old = scored.old[rows.row]
    expected = {
        "recall": (recall_score(rows.label, old >= 0.12), recall_score(rows.label, rows.prediction)),
        "auc": (roc_auc_score(rows.label, old), roc_auc_score(rows.label, rows.score)),
        "log_loss": (log_loss(rows.label, old), log_loss(rows.label, rows.score)),
    }
    for metric, figures in expected.items():
        assert tuple(changes.loc[metric, ["before", "value"]]) == pytest.approx(figures)
    assert changes.verdict[["auc", "selection_rate"]].tolist() == ["better", "within noise"]
    assert changes.n["recall"] == rows.label.sum()


def test_a_sweep_may_mix_repairs_with_other_runs(scored, fit):
    run = fit("-m", "algo=erm,prepend,parity", "algo.start=old", "algo.threshold=0.12", "seeds=2")
    assert run.code == 0 and run.out.count(" changed, on test rows") == 2
    assert set(Results.open(run.folder).changes.algo) == {"prepend", "parity"}


def test_a_model_no_better_than_a_constant_is_called_so(scored, fit):
    run = fit("algo=erm")
    note = "no better, beyond noise, than always predicting 0. If a miss costs more"
    assert note in run.out and note in (run.folder / "report.html").read_text()
    assert all("no better" not in fit("algo=erm", goal).out for goal in ("miss_cost=10", "loss=log"))
    assert "no better" in fit("dataset.label=x", "dataset.features=[z]", "hypothesis=linear").out


@pytest.mark.parametrize("copies", [1, 5])
def test_the_paired_interval_of_auc_covers(copies):
    rng, covered = np.random.default_rng(0), 0
    cluster = np.arange(400).repeat(copies)
    rows = GroupedRows(Membership.of([ALL], pd.DataFrame(index=cluster)), None, None if copies == 1 else cluster)
    for _ in range(400):
        y, (shared, *own) = (rng.random(400) < 0.2) * 1, rng.normal(size=(3, 400))
        both = (Predictions(y[cluster], y[cluster], 1, (y + shared + each / 2)[cluster]) for each in own)
        low, high = change(AUC, *both, rows).limits(0.95)
        covered += low[0] <= 0 <= high[0]
    assert 0.93 <= covered / 400 <= 0.98
