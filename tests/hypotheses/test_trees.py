"""Boosted trees against LightGBM, and trees as plain data against the libraries that grew them."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from sklearn.base import is_regressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rai_cli import ERM, Boosted, BoostedRegressor, Groups, RAIGame, load_model, save_model
from rai_cli.hypotheses.backends.fitting import backend_of
from rai_cli.hypotheses.plain.lightgbm_text import lightgbm_trees
from rai_cli.risks import GroupRisk

_BY_ROWS = "A leaf's least size and the bins count rows, so weights are not repeats."


@parametrize_with_checks(
    [Boosted(10, min_samples_leaf=2), BoostedRegressor(30, min_samples_leaf=2)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": _BY_ROWS},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def drawn(seed, classes):
    """Two columns of codes and two of numbers. The new rows have blanks in all, and codes that are new."""
    rng = np.random.default_rng(seed)
    X, new = (np.column_stack([rng.integers(most, size=(600, 2)), rng.normal(size=(600, 2))]) for most in (12, 40))
    signal = rng.normal(size=12)[X[:, 0].astype(int)] + X[:, 2] * X[:, 3] + rng.normal(size=600) / 2
    X[rng.random((600, 4)) < [0.1, 0, 0.1, 0]] = np.nan
    new[rng.random((600, 4)) < 0.1] = np.nan
    return X, pd.qcut(signal, classes, labels=False) if classes else signal, np.vstack([X, new])


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([None, 2, 3]))
def test_plain_trees_say_what_the_librarys_say(seed, classes):
    X, y, new = drawn(seed, classes)
    if classes:
        theirs = tree.DecisionTreeClassifier(), ensemble.RandomForestClassifier(4), ensemble.ExtraTreesClassifier(4)
    else:
        theirs = tree.DecisionTreeRegressor(), ensemble.RandomForestRegressor(6, max_depth=4)
    for model in (each.set_params(random_state=seed).fit(X, y) for each in theirs):
        expected = model.predict(new)[:, None] if is_regressor(model) else model.predict_proba(new)
        np.testing.assert_allclose(backend_of(model).plain(model).outputs(new), expected, atol=1e-12)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6), st.sampled_from([None, 2, 3]), st.sampled_from([2, 31, 32, 50]), st.sampled_from([3, 400])
)
def test_lightgbms_trees_are_read_whole(seed, classes, leaves, least):
    X, y, new = drawn(seed, classes)
    settings = {"num_leaves": leaves, "min_data_in_leaf": least, "min_data_per_group": 5, "verbosity": -1, "n_jobs": 1}
    settings |= {"objective": "multiclass", "num_class": classes} if classes else {}
    booster = lightgbm.train(settings, lightgbm.Dataset(X * [7, 1, 1, 1], y, categorical_feature=[0, 1]), 12)
    trees = lightgbm_trees(booster.model_to_string())
    for rows in new * [7, 1, 1, 1], new[-20:]:  # many are looked up, and a few are walked
        expected = booster.predict(rows, raw_score=True, num_threads=1).reshape(len(rows), -1)
        np.testing.assert_allclose(trees.outputs(rows), expected, atol=1e-12)


def test_boosted_trees_get_the_columns_as_lightgbm_would():
    X, y, _ = drawn(0, 2)
    table = pd.DataFrame({"code": pd.Categorical([f"c{code:02.0f}" for code in X[:, 1]]), "a": X[:, 2], "b": X[:, 3]})
    table[["a", "b"]] = StandardScaler().fit_transform(table[["a", "b"]])  # as ours are, so that the bins agree
    y = y ^ (X[:, 1] % 3 == 0)
    ours = {"learning_rate": 0.15, "reg_lambda": 3, "max_cat_threshold": 8}
    expected = (
        lightgbm.LGBMClassifier(n_estimators=20, n_jobs=1, verbosity=-1, **ours).fit(table, y).predict_proba(table)
    )
    np.testing.assert_allclose(ERM(Boosted(20)).fit(table, y).predict_proba(table), expected, atol=1e-6)


def test_early_stopping_stops_on_noise():
    rng = np.random.default_rng(0)
    model = Boosted(early_stopping=True, random_state=0)
    assert model.fit(rng.normal(size=(2000, 3)), rng.integers(2, size=2000)).n_iter_ < 10


@pytest.mark.parametrize("option", ["max_iter=0", "learning_rate=-1", "max_features=2"])
def test_bad_settings_are_refused_before_any_fit(option, rai_run):
    run = rai_run("hypothesis=boosted", f"hypothesis.{option}")
    assert run.code == 2 and option.partition("=")[0] in run.err


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest", "HistGradientBoosting", "GradientBoosting"])
def test_scikit_learns_trees_get_one_column_for_all_the_categories(kind, classes):
    rng = np.random.default_rng(0)
    code = rng.integers(300, size=6000)
    table = pd.DataFrame({"code": code.astype(str), "noise": rng.integers(500, size=6000).astype(str)})
    y = rng.integers(classes or 5, size=300)[code]
    family = getattr(tree if kind == "DecisionTree" else ensemble, kind + ("Classifier" if classes else "Regressor"))
    model = ERM(family(max_depth=4)).fit(table[:4000], y[:4000])
    assert model.predictor_.model.n_features_in_ == 2 and model.score(table[4000:], y[4000:]) > 0.9
    save_model(model, "model.rai")
    if kind != "GradientBoosting":  # its loss is a class that skops does not trust
        np.testing.assert_allclose(load_model("model.rai").predict(table), model.predict(table))


def test_categories_that_say_nothing_are_not_ranked_by_the_label():
    rng = np.random.default_rng(0)
    table, y = pd.DataFrame({"noise": rng.integers(800, size=4000).astype(str)}), rng.integers(2, size=4000)
    assert ERM(tree.DecisionTreeClassifier(max_depth=2)).fit(table, y).score(table, y) < 0.55


def test_a_game_adds_a_few_trees_to_the_plain_fit():
    X, y, _ = drawn(0, 10)
    game = RAIGame(Boosted(40), risk=GroupRisk(), groups=Groups(classes=True), folds=2).fit(X, y > 7)
    assert {member.hypothesis.model.n_iter_ for member in game.members_} - {40} == {44}
    assert game.upper_bounds_.min() < game.upper_bounds_[0] - 0.1
    extended = game.members_[-1].hypothesis.model
    np.testing.assert_allclose(extended.scores(X)[:20], extended.scores(X[:20]))
