"""A repair keeps the operating point of a model for a rare class, unless costs are stated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeClassifier

from rai_cli import (
    Auto,
    GroupPrepend,
    Groups,
    MGLTree,
    Multiaccuracy,
    Multicalibration,
    Prepend,
    ShakyPrepend,
    load_model,
    save_model,
)
from rai_cli.errors import InputError
from rai_cli.multigroup.repair.operating_point import matching_stakes

KINDS = [Auto, Prepend, GroupPrepend, ShakyPrepend, MGLTree, Multiaccuracy, Multicalibration]


def patients(seed, n=8000):
    """One in nine is positive. `weak` knows neither `z` nor that the east is at more risk."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "site": rng.choice(["n", "s", "e"], n)})
    true = expit(X.x + 0.8 * X.z + (X.site == "e") - 3)
    starts = {"true": true, "weak": expit(0.9 * X.x - 2.35), "weighted": expit(logit(true) + np.log(6))}
    return X, (rng.random(n) < true).to_numpy() * 1, starts


(X, y, STARTS), (NEW, TRUTH, NEW_STARTS) = patients(0), patients(1, 30_000)


def rates(flagged):
    return np.array([flagged[TRUTH == 1].mean(), flagged[TRUTH == 0].mean()])


def repaired(kind, start, cut, as_labels=False, **settings):
    """The model, the new rows, and the start's decisions on those."""
    old, new = (((each[start] >= cut) * 1 if as_labels else each[start]) for each in (STARTS, NEW_STARTS))
    model = kind(start="old", threshold=None if as_labels else cut, **{"groups": ["site"]} | settings)
    return model.fit(X.assign(old=old), y), NEW.assign(old=new), (NEW_STARTS[start] >= cut).to_numpy() * 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("start", "cut"), [("weak", 1 / 7), ("weighted", 0.5)])
@pytest.mark.parametrize("as_labels", [False, True], ids=["scores", "labels"])
def test_recall_does_not_fall_nor_false_alarms_rise(kind, start, cut, as_labels):
    model, new, before = repaired(kind, start, cut, as_labels)
    recall, alarms = rates(model.predict(new)) - rates(before)
    assert recall > (0.05 if start == "weak" and kind not in KINDS[-2:] else -0.02) and alarms < 0.02
    assert 4 < model.miss_cost_ < 8 or (as_labels and kind in KINDS[-2:])
    if not as_labels:
        scores = model.predict_proba(new)[:, 1]
        assert roc_auc_score(TRUTH, scores) > roc_auc_score(TRUTH, new.old) - 0.003
        assert log_loss(TRUTH, scores) < log_loss(TRUTH, new.old) and 0 < scores.min() < scores.max() < 1
    save_model(model, "model.rai")
    np.testing.assert_array_equal(load_model("model.rai").predict(new), model.predict(new))


@pytest.mark.parametrize(
    "settings",
    [
        {"epsilon": 0, "estimator": DecisionTreeClassifier(min_samples_leaf=5)},
        {"step": 0.5},
        {"epsilon": [0.1, 0.001]},
        {"groups": Groups(search="intervals")},
        {"pooled": True},
    ],
    ids=lambda settings: next(iter(settings)),
)
@pytest.mark.parametrize("as_labels", [False, True], ids=["scores", "labels"])
def test_so_with_any_setting_of_a_list(settings, as_labels):
    model, new, before = repaired(Prepend, "weak", 1 / 7, as_labels, **settings)
    recall, alarms = rates(model.predict(new)) - rates(before)
    assert recall > -0.03 and alarms < 0.03


@pytest.mark.parametrize("kind", [Auto, Prepend, Multicalibration])
def test_a_model_that_is_right_is_left_alone(kind):
    alone = 0
    for seed in range(20):
        rows, labels, starts = patients(seed + 10, 3000)
        rows["old"], rows["site"] = starts["true"], rows.site + (rows.index % 40).astype(str)  # many have no positive
        model = kind(start="old", threshold=1 / 7, groups=["site"], random_state=seed).fit(rows, labels)
        same = (model.predict(rows) == (rows.old >= 1 / 7)).all()
        alone += same and np.allclose(model.predict_proba(rows)[:, 1], rows.old)
    assert alone >= 19


@pytest.mark.parametrize("kind", [Auto, Prepend, Multicalibration])
@pytest.mark.parametrize("miss", [1, 20])
def test_stated_costs_move_it(kind, miss):
    model, new, _ = repaired(kind, "weighted", 0.5, miss_cost=miss)
    assert model.predict(new).mean() == pytest.approx((NEW_STARTS["true"] > 1 / (1 + miss)).mean(), rel=0.25)


@pytest.mark.parametrize("kind", [Auto, Prepend])
def test_a_fitted_model_gives_both_its_decisions_and_its_scores(kind):
    old = FixedThresholdClassifier(LogisticRegression(), threshold=1 / 7).fit(NEW[["x"]], TRUTH)
    model = kind(start=old, groups=["site"]).fit(X, y)
    assert model.predict(NEW).mean() == pytest.approx(old.predict(NEW[["x"]]).mean(), abs=0.015)
    assert log_loss(TRUTH, model.predict_proba(NEW)) < log_loss(TRUTH, NEW_STARTS["true"]) + 0.01
    halved = kind(start=old, groups=["site"], threshold=0.3).fit(X, y).predict(NEW).mean()
    assert halved == pytest.approx((old.predict_proba(NEW[["x"]])[:, 1] >= 0.3).mean(), abs=0.01)


def test_a_rule_that_would_move_the_overall_rates_is_withheld_and_named():
    rows = X.assign(old=(STARTS["true"] > 1 / 7) & (X.site != "e"))
    model = Prepend(start="old", hypotheses=["new"], groups=["site"]).fit(rows.assign(new=STARTS["true"] > 1 / 7), y)
    assert not model.updates_ and "site=e would lower the cost" in str(model)
    assert Prepend(start="old", groups=["site"], miss_cost=6).fit(rows, y).rules_[0].group.name == "site=e"


def test_auto_gives_a_term_to_the_one_group_that_is_off():
    rows = X.assign(old=expit(logit(STARTS["true"]) - (X.site == "s")))
    model = Auto(start="old", groups=["site"], also=[]).fit(rows, y)
    off = logit(model.predict_proba(rows)[:, 1]) - logit(STARTS["true"])
    assert off.groupby(X.site).mean().abs().max() < 0.2 and "the group column site" in str(model)
    assert "features" not in str(model)


@pytest.mark.parametrize("kind", [Auto, Prepend, Multicalibration])
def test_many_classes_keep_their_shares(kind):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(12_000, 2)), columns=["x", "z"]).assign(site=rng.choice(["a", "b"], 12_000))
    chances = softmax(
        np.column_stack([np.full(12_000, 3), rows.x + rows.z, rows.z * (rows.site == "a") - rows.x]), axis=1
    )
    labels = (chances.cumsum(axis=1) < rng.random((12_000, 1))).sum(axis=1)
    old = LogisticRegression(class_weight="balanced").fit(rows[["x"]][:2000], labels[:2000])
    model, new = kind(start=old, groups=["site"]).fit(rows[2000:7000], labels[2000:7000]), rows[7000:]
    before, after = (
        recall_score(labels[7000:], each, average=None) for each in (old.predict(new[["x"]]), model.predict(new))
    )
    assert (after > before - 0.04).all() and (after.mean() > before.mean() + 0.02 or kind is Multicalibration)
    assert (
        log_loss(labels[7000:], model.predict_proba(new)) < log_loss(labels[7000:], old.predict_proba(new[["x"]])) - 0.3
    )


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("unit", [1e-3, 1e6])
def test_auto_repairs_amounts_in_any_unit(loss, unit):
    def truth(rows):
        return unit * (2 * rows.x + np.abs(rows.z) + (rows.site == "e"))

    noisy = truth(X) + unit * np.random.default_rng(9).normal(size=len(X))
    model = Auto(start=LinearRegression().fit(NEW[["x"]], unit * NEW.x), groups=["site"], loss=loss).fit(X, noisy)
    assert np.abs(model.predict(NEW) - truth(NEW)).mean() < 0.15 * unit
    right = Auto(start="old", groups=["site"], loss=loss).fit(X.assign(old=truth(X)), noisy)
    np.testing.assert_array_equal(right.predict(NEW.assign(old=truth(NEW))), truth(NEW))


@given(st.integers(0, 10**6), st.sampled_from([2, 3, 8]))
def test_matching_stakes_predict_each_class_as_often(seed, classes):
    rng = np.random.default_rng(seed)
    chances, weights = rng.dirichlet(np.ones(classes), 2000), rng.random(2000)
    decisions = rng.choice(classes, 2000, p=rng.dirichlet(np.ones(classes)))
    decided = (chances * matching_stakes(chances, decisions, weights)).argmax(axis=1)
    shares = (np.bincount(each, weights, classes) / weights.sum() for each in (decided, decisions))
    np.testing.assert_allclose(*shares, atol=0.001 if classes == 2 else 0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.2}, "no start"),
        ({"start": "old", "threshold": 2}, "between 0 and 1"),
        ({"start": "flag", "threshold": 0.2}, "needs scores"),
        ({"start": "old", "also": ["forest"]}, "boosted trees alone"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        Auto(**settings).fit(X.assign(old=STARTS["weak"], flag=X.x > 1), y)
