import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from rai_cli import Parity, load_model, save_model
from rai_cli.errors import InputError

AMONG = {"fnr": [[1]], "fpr": [[0]], "equalized_odds": [[0], [1]], "selection_rate": [[0, 1]]}


def people(seed, n):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.choice(["p", "q"], n, p=[0.7, 0.3]), "b": rng.choice(["s", "t", "u"], n)})
    X["x"] = rng.normal(size=n) + (X.a == "p") - 0.7 * (X.b == "s")
    return X.assign(old=expit(1.5 * X.x - 1.5)), (rng.random(n) < expit(1.5 * X.x - 1.5)).to_numpy() * 1


(X, y), (NEW, TRUTH) = people(0, 20_000), people(1, 60_000)


def widest(flagged, metric, rows=NEW, truth=TRUTH):
    gaps = []
    for among in (np.isin(truth, classes) for classes in AMONG[metric]):
        gaps += [
            flagged[among & own].mean() - flagged[among].mean() for _, own in pd.get_dummies(rows[["a", "b"]]).items()
        ]
    return np.abs(gaps).max()


@pytest.mark.parametrize("metric", AMONG)
@pytest.mark.parametrize("start", [None, "old"])
def test_the_gap_holds_on_fresh_rows_over_overlapping_groups(metric, start):
    model = Parity(start=start, metric=metric, gap=0.02, groups=["a", "b"]).fit(X, y)
    flagged = model.predict(NEW)
    assert widest(flagged, metric) < 0.05 < widest(NEW.old > 0.5, metric)
    assert model.gaps_[1] == pytest.approx(0.02, abs=0.005) and model.price_[1] > model.price_[0]
    if start:
        assert flagged.mean() == pytest.approx((NEW.old > 0.5).mean(), abs=0.01)
    save_model(model, "model.rai")
    np.testing.assert_array_equal(load_model("model.rai").predict(NEW[:999]), flagged[:999])
    assert [model.predict(NEW[at : at + 1])[0] for at in range(20)] == flagged[:20].tolist()


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        ("fnr", "true_positive_rate_parity"),
        ("selection_rate", "demographic_parity"),
        ("equalized_odds", "equalized_odds"),
    ],
)
def test_it_is_as_accurate_as_fairlearn(metric, theirs):
    old = LogisticRegression().fit(X[["x"]], y)
    rival = ThresholdOptimizer(estimator=old, constraints=theirs, prefit=True, predict_method="predict_proba")
    said = rival.fit(X[["x"]], y, sensitive_features=X.a).predict(NEW[["x"]], sensitive_features=NEW.a, random_state=0)
    ours = Parity(start=old, metric=metric, gap=0, groups=["a"], miss_cost=1).fit(X, y).predict(NEW)
    assert (ours != TRUTH).mean() < (said != TRUTH).mean() + 0.003


def test_its_cost_is_near_the_least_that_any_rule_has_on_the_true_chances():
    cells = NEW.groupby(["a", "b", pd.qcut(NEW.old, 40)], observed=True).old.agg(["sum", "size"]).reset_index()
    flags, positives = cp.Variable(len(cells), bounds=[0, 1]), cells["sum"].to_numpy()
    recalls = [(positives * own) @ flags / (positives @ own) for own in pd.get_dummies(cells[["a", "b"]]).T.to_numpy()]
    cost = 3 * positives @ (1 - flags) + (cells["size"].to_numpy() - positives) @ flags
    within = [cp.abs(each - positives @ flags / positives.sum()) <= 0.02 for each in recalls]
    least = cp.Problem(cp.Minimize(cost), within).solve() / len(NEW)
    flagged = Parity(start="old", groups=["a", "b"], miss_cost=3).fit(X, y).predict(NEW)
    assert np.mean(np.where(flagged, 1 - NEW.old, 3 * NEW.old)) == pytest.approx(least, abs=0.005)


def test_a_model_within_the_gap_is_left_alone():
    model = Parity(start="old", gap=0.5, groups=["a", "b"]).fit(X, y)
    np.testing.assert_array_equal(model.predict(NEW), NEW.old >= 0.5)


def test_a_tiny_group_is_left_free_and_a_new_one_gets_a_decision():
    model = Parity(start="old", groups=["a", "b"]).fit(X.assign(b=X.b.mask(X.index < 20, "few")), y)
    assert "Left free, with under 30 rows for the rate: b=few" in str(model)
    assert 0.1 < model.predict(NEW.assign(b="new")).mean() < 0.5


def test_decisions_alone_are_evened_out_by_lot():
    model = Parity(start="old", metric="selection_rate", groups=["a", "b"]).fit(X.assign(old=X.old > 0.5), y)
    assert widest(model.predict(NEW.assign(old=NEW.old > 0.5)), "selection_rate") < 0.035 and "by lot" in str(model)
    with pytest.raises(InputError, match="differ too little"):
        model.fit(X.assign(old=X.old > 0.5, x=0), y)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (Parity(metric="fnrr"), y, "fnr"),
        (Parity(gap=2), y, "gap"),
        (Parity(LinearSVC()), y, "needs scores"),
        (Parity(), np.arange(len(y)) % 3, "two classes"),
    ],
)
def test_refusals(model, labels, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, labels)
