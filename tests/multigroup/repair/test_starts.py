"""Starting from a user's model, or from a column of its predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from rai_cli import GroupPrepend, MGLTree, Prepend, ShakyPrepend
from rai_cli.datasets.dataset import Dataset
from rai_cli.errors import InputError
from rai_cli.stored.models import load_model, save_model


def people(seed, n=3000):
    """Logistic in `x`, and the other way round in the south."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(5, 2, n), "region": rng.choice(["north", "east", "south"], n, p=[0.6, 0.3, 0.1])})
    chance = expit((X.x - 5) * np.where(X.region == "south", -1.5, 1.5))
    return X, np.where(rng.random(n) < chance, "repaid", "default")


X, y = people(1)
NEW, TRUTH = people(2)
SOUTH = (NEW.region == "south").to_numpy()
ENCODE = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
OLD = make_pipeline(ENCODE, LogisticRegression()).fit(*people(0))


def scored_people():
    return Dataset("people", X.assign(y=y, old=OLD.predict(X)), "y", ["x", "region", "old"], {"region": None})


@pytest.mark.parametrize("kind", [Prepend, GroupPrepend, ShakyPrepend, MGLTree])
def test_only_the_failing_group_changes(kind):
    model, south = kind(start=OLD, groups=["region"], miss_cost=1).fit(X, y), (X.region == "south").sum()
    assert str(model).splitlines() == [
        "It reads the given Pipeline; the group column region; the features x.",
        f"if region=south: use the model fitted on region=south  [{south} rows]",
        f"else: keep the given Pipeline  [{3000 - south:,} rows]",
    ]
    np.testing.assert_array_equal(model.predict(NEW)[~SOUTH], OLD.predict(NEW)[~SOUTH])
    np.testing.assert_allclose(model.predict_proba(NEW)[~SOUTH], OLD.predict_proba(NEW)[~SOUTH])
    assert model.score(NEW[SOUTH], TRUTH[SOUTH]) > 0.75 > 0.25 > OLD.score(NEW[SOUTH], TRUTH[SOUTH])
    np.testing.assert_array_equal(model.deciding_rule(NEW), np.where(SOUTH, "region=south", "start"))


def test_a_model_with_nothing_to_repair_is_left_alone():
    for seed in range(10):
        rows, labels = people(seed + 10, 600)
        rows["best"] = np.where((rows.x > 5) ^ (rows.region == "south"), "repaid", "default")
        assert "always: keep the predictions in best" in str(Prepend(start="best", groups=["region"]).fit(rows, labels))


def test_a_subgroup_on_which_the_start_was_right_gets_it_back(tables):
    table = tables.of_points([95, 95, 95, 0], 100, {"small": [3]})
    model = Prepend(start="h0", hypotheses=["h1"], miss_cost=1).fit(table.X, table.y, groups=table.masks)
    assert "if small: keep the predictions in h0  [100 rows]\nelse: use the hypothesis h1" in str(model)


@pytest.mark.parametrize("kind", [Prepend, GroupPrepend, ShakyPrepend, MGLTree])
def test_a_wide_group_is_not_changed_on_account_of_a_part_of_it(kind):
    rng = np.random.default_rng(0)
    rows = X.assign(half=rng.integers(0, 2, len(X)))
    labels = rng.random(len(X)) < expit(1.5 * (X.x - 5))
    rows["old"] = (X.x > 5) ^ (X.region == "south")  # so the overall fit beats it on ALL, and on each half
    groups = ["region"] if kind is MGLTree else ["region", "half"]
    for seed in range(3):
        model = kind(start="old", groups=groups, random_state=seed).fit(rows, labels)
        assert set(rows.region[model.deciding_rule(rows) != "start"]) == {"south"}


def test_the_start_is_never_refitted(tmp_path):
    before = pickle.dumps(OLD)
    learner = Prepend(start=OLD, groups=["region"])
    assert clone(learner).start is OLD
    assert clone(make_pipeline(learner))[0].start is OLD
    assert clone(Prepend(hypotheses={"old": OLD})).hypotheses["old"] is OLD
    assert cross_val_score(learner, X, y, cv=2).min() > 0.78
    save_model(learner.fit(X, y), tmp_path / "model.rai")
    np.testing.assert_array_equal(
        load_model(tmp_path / "model.rai").predict(NEW[["region", "x"]]), learner.predict(NEW)
    )
    assert pickle.dumps(OLD) == before


COLUMNS = {
    "labels": lambda rows: OLD.predict(rows),
    "untidy labels": lambda rows: pd.Categorical(np.char.add(np.char.upper(OLD.predict(rows).astype(str)), " ")),
    "scores": lambda rows: OLD.predict_proba(rows)[:, 1],
    "scores of the first class": lambda rows: OLD.predict_proba(rows)[:, 0],
    "scores as text": lambda rows: OLD.predict_proba(rows)[:, 1].astype(str),
    "flags": lambda rows: OLD.predict(rows) == "default",
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_column_repairs_as_the_model_that_made_it(column):
    expected = Prepend(start=OLD, groups=["region"], miss_cost=1).fit(X, y).predict(NEW)
    model = Prepend(start="old", groups=["region"], miss_cost=1).fit(X.assign(Old=column(X)), y)
    assert model.feature_names_in_.tolist() == ["x", "region"]
    assert (model.predict(NEW.assign(Old=column(NEW))) == expected).mean() > 0.99
    with pytest.raises(InputError, match="no column of predictions 'Old'"):
        model.predict(NEW)


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix, np.ndarray.tolist])
def test_the_start_sees_arrays_as_they_were_given(form):
    numbers = X[["x"]].to_numpy()
    old = LogisticRegression().fit(numbers, y)
    model = Prepend(start=old, miss_cost=1).fit(form(numbers), y, groups=X.region)
    changed = model.predict(form(numbers), groups=X.region) != old.predict(numbers)
    assert set(X.region[changed]) == {"south"}


def test_a_regressor_is_repaired_by_regressors():
    target = np.where(X.region == "south", -X.x, X.x) + np.random.default_rng(0).normal(size=len(X))
    old = LinearRegression().fit(X[["x"]][X.region != "south"], target[X.region != "south"])
    model = Prepend(start=old, groups=["region"]).fit(X, target)
    assert [rule.group.name for rule in model.rules_] == ["region=south", "ALL"]
    np.testing.assert_allclose(model.predict(NEW), np.where(SOUTH, -NEW.x, old.predict(NEW[["x"]])), atol=0.5)


@pytest.mark.parametrize(
    ("start", "old", "message"),
    [
        (LogisticRegression(), 0, "not fitted"),
        (LogisticRegression, 0, "Expected a fitted model"),
        (3.5, 0, "Expected a fitted model"),
        ("odl", 0, "no column of predictions 'odl'"),
        ("old", "maybe", "must be labels.*such as maybe"),
        ("old", X.x, "probabilities from 0 to 1"),
        ("old", pd.Series(y).mask(X.index == 7), "1 are not, such as a blank"),
        (LinearRegression().fit(X[["x"]], X.x), 0, "numbers|regress"),
        (LogisticRegression().fit(X[["x"]], X.x > 5), 0, "must be labels"),
        (LogisticRegression().fit(X[["x"]].add_prefix("other_"), y), 0, "needs the column 'other_x'"),
    ],
)
def test_a_bad_start_is_named(start, old, message):
    with pytest.raises(InputError, match=message):
        Prepend(start=start, groups=["region"]).fit(X.assign(old=old), y)


def test_repair_from_the_command_line(rai_run, monkeypatch):
    monkeypatch.setattr("rai_cli.datasets.demo.load", scored_people)
    data = "dataset={_target_:rai_cli.datasets.demo.load}"
    finished = rai_run("-m", data, "algo.start=old", "algo.max_updates=0,9", "n_jobs=1")
    before, after = (rows.error for _, rows in finished.test.groupby("algo.max_updates"))
    assert before["region=south"] > 0.7 > 0.3 > after["region=south"]
    assert before["region=north"] == after["region=north"]
    assert "else: keep the predictions in old" in (finished.folder / "rules.txt").read_text()
    assert all("old" not in load_model(path).feature_names_in_ for path in finished.folder.rglob("*.rai"))
