from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rai_cli import ERM, Groups, Multiaccuracy, Multicalibration
from rai_cli.datasets import demo
from rai_cli.errors import InputError
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.sample import Sample
from rai_cli.groups import Membership
from rai_cli.hypotheses.encoding.features import Features
from rai_cli.metrics.calibration import group_calibration
from rai_cli.multigroup.calibration.boosting import boost
from rai_cli.predictors.calibrated import Calibrated, shift_chances
from rai_cli.predictors.logits import Recalibration
from rai_cli.stored.models import load_model, save_model

LOANS = demo.load(rows=12_000).table
X, y = LOANS.drop(columns="repaid"), LOANS.repaid.map({0: "no", 1: "yes"})
BY = ["region", "work"]


def membership_of(table, **recipe):
    return Membership.of(Groups(**recipe).form(table), table)


def expected_failures(estimator):
    reason = "a repeated row is more evidence against a score than one heavy row, and is dealt to several folds"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks([Multiaccuracy(), Multicalibration()], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_one_step_moves_a_constant_score_to_the_mean_but_for_one_imagined_row():
    rows, labels = pd.DataFrame({"x": 0.0, "p": [0.5] * 40}), np.array([1, 1, 1, 0] * 10)
    model = Multiaccuracy(start="p", tolerance=0.01).fit(rows, labels)
    assert len(model.steps_) == 1
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], 30.5 / 41)


def test_calibration_does_not_imply_a_small_excess():
    rows = pd.DataFrame({"x": [0, 1] * 50, "p": 0.5})
    model = Multicalibration(start="p", tolerance=1e-6).fit(rows, rows.x)
    assert not model.steps_
    assert model.score(rows, rows.x) == 0.5  # and h(x) = x is perfect


@given(st.integers(0, 10**6), st.sampled_from([1, 4]), st.sampled_from([2, 3]), st.sampled_from([0.002, 0.02]))
def test_each_step_lowers_the_log_loss_until_no_set_is_off(seed, bins, classes, a):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(2, size=(60, 2)), columns=["u", "v"])
    membership = membership_of(table, by=["u", "v"])
    scores, labels = rng.dirichlet(np.ones(classes), 60), rng.integers(classes, size=60)
    weights = rng.dirichlet(np.ones(60) * 5)
    truth = np.eye(classes)[labels]
    rows = Features.of(np.zeros((60, 1))), membership, table, np.arange(60)
    sample = Sample(*rows, labels, np.arange(classes), weights, cache=FitCache())
    steps, converged = boost(scores, sample, bins, lambda *_: a, 10_000)
    assert converged
    for step in steps:
        before = scores
        scores = Calibrated(None, membership.groups, bins, Recalibration(floor=0), steps=[step]).replay(before, sample)
        assert weights @ np.log(scores / before)[truth == 1] >= a**2 / step.share
    assert ((scores > 0) & (scores < 1)).all()
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    for inside, label, b in product(membership.matrix().T, range(classes == 2, classes), range(bins)):
        cell = inside & (np.minimum(np.floor(scores[:, label] * bins + 1e-9), bins - 1) == b)
        assert abs(weights[cell] @ (truth - scores)[cell, label]) <= a + 1e-9


def test_projection_is_the_nearest_distribution():
    rng = np.random.default_rng(0)
    points = rng.dirichlet(np.ones(4), 200) * 3 - 0.5
    nearest = shift_chances(points, 0, 0.0)
    np.testing.assert_allclose(nearest.sum(axis=1), 1)
    for corner in np.eye(4):
        assert (((points - nearest) * (corner - nearest)).sum(axis=1) <= 1e-12).all()


@pytest.mark.parametrize("estimator", [None, RandomForestClassifier(10, max_depth=3)])
def test_the_worst_group_is_better_calibrated_on_new_rows(estimator):
    membership = membership_of(X[8000:], by=BY)
    before, after = (
        group_calibration(model.fit(X[:8000], y[:8000]).predict_proba(X[8000:]), y[8000:] == "yes", membership)
        for model in (ERM(estimator), Multicalibration(estimator, groups=BY))
    )
    assert after["calibration_error"].max() < 0.7 * before["calibration_error"].max()


def test_true_scores_are_left_alone():
    changed = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"g": rng.geometric(0.4, 2000), "p": rng.beta(0.5, 2, 2000)})
        changed += bool(Multicalibration(start="p", groups=["g"]).fit(rows, rng.random(2000) < rows.p).steps_)
    assert changed <= 6


def test_a_fitted_model_a_frozen_one_and_a_column_agree(tmp_path):
    numbers = X[["income", "debt", "savings"]]
    fitted = LogisticRegression().fit(numbers[:2000], y[:2000])
    coefficients = fitted.coef_.copy()
    scored = X.assign(p=fitted.predict_proba(numbers)[:, 1])
    models = Multicalibration(start=fitted), Multicalibration(FrozenEstimator(fitted)), Multicalibration(start="p")
    chances = []
    for model in models:
        model = clone(model).set_params(groups=BY).fit(scored[2000:], y[2000:])
        save_model(model, tmp_path / "model.rai")
        chances.append(load_model(tmp_path / "model.rai").predict_proba(scored))
    assert np.abs(chances[0][:, 1] - scored.p).max() > 0.1
    np.testing.assert_allclose(chances[1:], [chances[0]] * 2, atol=1e-12)
    np.testing.assert_array_equal(fitted.coef_, coefficients)


def test_a_row_in_no_shifted_group_keeps_its_score():
    rows = pd.DataFrame({"g": ["a"] * 200 + ["b"] * 200, "p": 0.5})
    model = Multiaccuracy(start="p", groups=["g"]).fit(rows, [1] * 180 + [0] * 120 + [1] * 100)
    new = pd.DataFrame({"g": ["a", "b", "unseen"], "p": 0.5})
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], [180.5 / 201, 0.5, 0.5])
    assert model.describe().splitlines()[-1] == f"if g=a: logit of P(1) {np.log(180.5 / 20.5):+.4f}"


def test_an_auditor_repairs_groups_that_it_was_not_told_of(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"u": rng.random(8000), "v": rng.random(8000), "p": rng.uniform(0.1, 0.5, 8000)})
    truth = rows.p + 0.4 * ((rows.u > 0.7) & (rows.v < 0.5))
    model = Multiaccuracy(start="p", auditor="tree")
    assert not model.fit(rows, rng.random(8000) < rows.p).corrections_
    save_model(model.fit(rows, rng.random(8000) < truth), tmp_path / "model.rai")
    scores = load_model(tmp_path / "model.rai").predict_proba(rows)[:, 1]
    assert np.mean((scores - truth) ** 2) < 0.15 * np.mean((rows.p - truth) ** 2)


def test_reaching_the_cap_is_said():
    with pytest.warns(ConvergenceWarning):
        model = Multicalibration(groups=BY, max_steps=1).fit(X, y)
    assert model.trace()["stopped"] == "max_steps"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Multiaccuracy(Ridge()), "classifier with probabilities"),
        (Multiaccuracy(LinearSVC()), "classifier with probabilities"),
        (Multiaccuracy(tolerance=0), "positive number"),
        (Multiaccuracy(auditor="tre"), "Did you mean 'tree'"),
        (Multicalibration(bins=0), "bins must be"),
        (Multiaccuracy(start="age"), "from 0 to 1"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, LOANS.repaid)


def test_the_table_has_calibration_before_and_after(rai_run):
    test = rai_run("algo=multicalibration", "n_jobs=1").test
    row = test.loc["work=self-employed"]
    assert row.calibration_low <= row.calibration_error <= row.calibration_high < row.base_calibration_low
    assert test.multiaccuracy.notna().all()
