import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from rai_cli import audit

SIMULATION = runpy.run_path(str(Path(__file__).resolve().parents[2] / "scripts" / "check_metrics.py"))


@pytest.mark.parametrize("kind", SIMULATION["KINDS"])
@pytest.mark.parametrize(("sizes", "likeness"), [("single rows", 1.0), ("1 to 50, mostly small", 1.0)])
def test_every_interval_covers(kind, sizes, likeness):
    assert SIMULATION["coverage"](kind, sizes, likeness, people=100, count=1_000).min() >= 0.93


def figures(table, **options):
    return audit(table, "y", score="score", by=[], search=False, **options).metrics.set_index("metric")


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    score = rng.random(600)
    return pd.DataFrame({"y": (rng.random(600) < score) * 1, "score": score, "person": np.arange(600)})


def test_a_small_count_keeps_its_exact_interval():
    fnr = figures(pd.DataFrame({"y": [1] * 7 + [0] * 5, "score": [0.1] + [0.9] * 6 + [0.2] * 5})).loc["fnr"]
    assert (fnr.n, fnr.ci_low, fnr.ci_high) == pytest.approx((7, *binomtest(1, 7).proportion_ci()))


def test_an_unbounded_loss_lies_in_its_interval(scores):
    loss = figures(scores.assign(score=np.where(scores.score > 0.5, 1e-3, 1 - 1e-3)), positive=1).loc["log_loss"]
    assert 4.5 < loss.ci_low < loss.value < loss.ci_high < 6


def test_the_aucs_interval_is_as_wide_as_the_bootstraps(scores):
    resamples = (scores.sample(frac=1, replace=True, random_state=seed) for seed in range(300))
    spread, auc = np.std([roc_auc_score(each.y, each.score) for each in resamples]), figures(scores).loc["auc"]
    assert auc.ci_high - auc.ci_low == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_copies_of_a_row_are_no_more_evidence(scores):
    alone, copied = figures(scores), figures(pd.concat([scores] * 10), cluster="person")
    np.testing.assert_allclose(copied.value, alone.value)
    widths = (copied.ci_high - copied.ci_low) / (alone.ci_high - alone.ci_low)
    assert widths.between(0.95, 1.6).all(), widths
