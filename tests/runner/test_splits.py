"""Which rows a run learns from, and that no others bear on a fit."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from rai_cli import ERM, Results, load_model
from rai_cli.config.library import Library

REALIZABLE = "consistent_majority", "one_inclusion", "realizable_erm"


def sizes(run):
    return run.errors.query("group == 'ALL'").set_index("split").n.to_dict()


def saved(run):
    assert run.code == 0, run.err
    with zipfile.ZipFile(next(run.folder.glob("models/*"))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    "options",
    [[f"algo={algo}"] for algo in Library().choices("algo")]
    + [[f"groups={groups}", "algo.epsilon=0.01"] for groups in Library().choices("groups") if groups != "classes"]
    + [["groups.bins={age:3}", "algo.epsilon=0"], ["hypothesis=boosted", "algo.epsilon=0"]],
    ids=" ".join,
)
def test_changing_only_the_test_file_changes_no_fitted_model(options, loans, fit):
    table = loans.drop(columns=["zip", "opened", "owner"])
    if options[0].removeprefix("algo=") in REALIZABLE:
        table = table.assign(default=np.where(table.age > 50, "yes", "no"))[200:]
        options = [*options, "hypothesis=threshold", "dataset.features=[age]", "dataset.keep=[age]", "groups.by=[sex]"]
    options = options + ["groups=hierarchy"] * (options == ["algo=mgl_tree"])
    table[:-100].to_csv("train.csv", index=False)
    table[-100:].to_csv("same.csv", index=False)
    other = table[-60:].assign(sex=["Female", "Another"] * 30, region=[f"R{n}" for n in range(60)], income=np.nan)
    other.assign(age=other.age * 9, default=["yes", "no", "yes"] * 20).to_csv("other.csv", index=False)
    first, second = (fit(*options, f"dataset.test_path={name}.csv", path="train.csv") for name in ("same", "other"))
    assert saved(first) == saved(second)
    training = [run.errors.query("split == 'train' and n > 0")[["group", "error"]] for run in (first, second)]
    assert training[0].to_numpy().tolist() == training[1].to_numpy().tolist()


def test_a_value_seen_only_in_test_rows_gets_a_line(loans, fit):
    loans[:50].assign(sex="Another", age=1).to_csv("test.csv", index=False)
    assert fit("groups.by=[sex]", "dataset.test_path=test.csv").test.n["sex=Another"] == 50


def test_time_tests_on_the_latest_rows_and_validates_on_those_before(loans, fit):
    run = fit("dataset.time=opened", "dataset.validation_size=0.25", "seeds=2")
    rows = Results.open(run.folder).predictions()
    test, validation = (rows.row[rows.split == name].unique() for name in ("test", "validation"))
    train = loans.opened.drop([*test, *validation])
    assert train.max() < loans.opened[validation].min() <= loans.opened[validation].max() < loans.opened[test].min()
    assert sizes(run) == pytest.approx({"train": 240, "validation": 80, "test": 80}, abs=2)
    assert "opened" not in load_model(next(run.folder.glob("models/*"))).encoder_.columns


def test_later_rows_of_a_person_in_training_are_scored_only_if_asked(loans, fit):
    loans.assign(client_id=np.arange(400) % 330, visit=np.arange(400)).to_csv("loans.csv", index=False)
    strict = fit("dataset.time=visit")
    assert sizes(strict) == {"train": 320, "test": 10} and "70 of 80 test rows are not scored" in strict.out
    assert sizes(fit("dataset.time=visit", "dataset.test_seen=true")) == {"train": 320, "test": 80}
    loans.assign(client_id=np.arange(400) % 100, visit=np.arange(400)).to_csv("loans.csv", index=False)
    assert "dataset.test_seen=true" in fit("dataset.time=visit").err


def test_a_learning_curve_keeps_its_test_rows(rai_run):
    run = rai_run("-m", "dataset.rows=1000", "dataset.train_size=0.25,400", "algo=erm", "n_jobs=1")
    assert run.errors.query("group == 'ALL'").n.tolist() == [200, 200, 400, 200]
    assert Results.open(run.folder).predictions().groupby("row").size().eq(2).all()


def test_refit_saves_a_model_of_all_rows_and_scores_the_other(loans, fit):
    options = "algo=erm", "dataset.features=[age,risk,sex]"
    plain, refitted = fit(*options), fit(*options, "refit=true")
    pd.testing.assert_frame_equal(plain.errors, refitted.errors)
    expected = ERM().fit(loans[["age", "risk", "sex"]], loans.default).predict_proba(loans)
    np.testing.assert_allclose(
        load_model(next(refitted.folder.glob("models/*"))).predict_proba(loans), expected, atol=1e-6
    )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("dataset.time=region", "needs dates or numbers"),
        ("dataset.time=income", "blank"),
        ("dataset.cluster=default", "is the label"),
        ("dataset.cluster=person", "person"),
        ("dataset.train_size=5000", "only 320 training rows"),
        ("dataset.train_size=2.5", "train_size"),
        ("dataset.validation_size=1", "validation_size"),
    ],
)
def test_a_bad_split_is_refused(option, message, loans, fit):
    run = fit(option)
    assert run.code == 2 and message in run.err, run.err
