import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from rai_cli import ConsistentMajority, Groups, OneInclusion, RealizableERM
from rai_cli.datasets import thresholds
from rai_cli.errors import InputError
from rai_cli.stored.models import load_model, save_model

SIDES = Groups(rules={"left": "x <= 0.6", "right": "x >= 0.4"})


@parametrize_with_checks([ConsistentMajority(DecisionTreeClassifier()), RealizableERM(), OneInclusion()])
def test_estimator_checks(estimator, check):
    try:
        check(estimator)
    except Exception as error:
        # Most checks draw labels that no stump fits, or weights, and refusing those is these learners' job.
        refusal = f"{error} {error.__context__}"
        if "not group-realizable" not in refusal and "takes no row weights" not in refusal:
            raise
        pytest.xfail("the check's data is outside the learner's setting")


@pytest.mark.parametrize("learner", [ConsistentMajority, RealizableERM, OneInclusion])
def test_a_saved_model_predicts_the_same(learner, tmp_path):
    table = thresholds.load(rows=20).table
    X, labels = table[["x"]], table.y.map({0: "no", 1: "yes"})
    model = learner(groups=SIDES).fit(X[:20], labels[:20])
    save_model(model, tmp_path / "model.rai")
    np.testing.assert_array_equal(load_model(tmp_path / "model.rai").predict_proba(X), model.predict_proba(X))
    assert model.score(X[:20], labels[:20]) == 1


@pytest.mark.parametrize(
    ("arguments", "most"),
    [
        ("algo=consistent_majority dataset=thresholds", 0.01),
        ("algo=realizable_erm dataset=thresholds", 0.01),
        ("algo=one_inclusion dataset=thresholds_small", 0.1),
    ],
)
def test_each_runs_on_its_data_set(rai_run, arguments, most):
    run = rai_run(*arguments.split(), "n_jobs=1")
    assert 0 < run.test.error.max() < most
    assert (run.errors.query("split == 'train'").error == 0).all()


def test_the_agnostic_graph_runs_and_reports_its_bound(rai_run):
    run = rai_run("algo=one_inclusion", "algo.agnostic=true", "dataset=thresholds_noisy", "dataset.rows=6", "n_jobs=1")
    assert run.test.benchmark_error["left"] == pytest.approx(0.1)
    assert "t = 0." in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("algo=consistent_majority dataset=thresholds dataset.noise=0.1", "not group-realizable"),
        ("algo=realizable_erm dataset=thresholds algo.include_all=true", "rows of 'ALL'"),
        ("algo=one_inclusion dataset=thresholds_small dataset.noise=0.2", "not group-realizable"),
        ("algo=one_inclusion dataset=thresholds", "the limit is 10,000"),
        ("algo=one_inclusion dataset=thresholds dataset.rows=200000", "the limit is"),
        ("algo=one_inclusion dataset=thresholds algo.agnostic=true", "The limit is 11"),
        ("algo=realizable_erm dataset=thresholds hypothesis=logistic", "hypothesis=threshold"),
        ("algo=realizable_erm dataset=thresholds loss=brier", "zero_one"),
    ],
)
def test_refusals(rai_run, arguments, message):
    run = rai_run(*arguments.split(), "n_jobs=1")
    assert run.code != 0
    assert message in run.err


def test_many_classes_are_refused():
    with pytest.raises(InputError, match="consistent_majority"):
        RealizableERM().fit(np.arange(3.0)[:, None], [0, 1, 2])
