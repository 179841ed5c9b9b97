import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rai_cli import ERM, Auto, Groups, Prepend
from rai_cli.datasets import demo
from rai_cli.errors import InputError
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.cross_fitting import Recorded
from rai_cli.fitting.rows import Rows
from rai_cli.fitting.sample import Sample
from rai_cli.groups import Membership
from rai_cli.hypotheses import Logistic
from rai_cli.hypotheses.encoding.features import Features
from rai_cli.metrics.catalogue import ERROR
from rai_cli.multigroup.auto import boosted
from rai_cli.multigroup.auto.shrunk import fit_shrunk
from rai_cli.multigroup.evidence import Evidence, RunningLosses
from rai_cli.multigroup.loop import prepend
from rai_cli.multigroup.threshold import Threshold, by_gain
from rai_cli.stored.models import load_model, save_model

LOANS = demo.load(rows=6000).table
X, y = LOANS.drop(columns="repaid"), LOANS.repaid.map({0: "no", 1: "yes"})
BY = ["region", "work"]


def sample_of(features, labels, table, **recipe):
    membership = Membership.of(Groups(by=list(table), **recipe).form(table), table)
    return Sample(
        Features.of(features), membership, table, np.arange(len(table)), labels, np.unique(labels), cache=FitCache()
    )


def error(model, rows=X, labels=y, split=2000):
    return 1 - model.fit(rows[:split], labels[:split]).score(rows[split:], labels[split:])


@parametrize_with_checks([Auto(folds=2)])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setitem(boosted._SETTINGS, "max_iter", 3)
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_shrunk_model_is_the_optimum_of_its_objective(classes):
    rng = np.random.default_rng(classes)
    features, table = rng.normal(size=(300, 2)), pd.DataFrame({"g": np.arange(300) < 40})
    labels = np.where(table.g, (features[:, 0] > 0) * (classes > 2), rng.integers(classes, size=300))  # one is missing
    overall = Logistic().fit(features, labels)
    shrunk = fit_shrunk(sample_of(features, labels, table), overall, pull=5.0)
    centre, own = shrunk.coefficients[0], np.column_stack([features[:40], np.ones(40)])

    def scores(coefficients):
        return np.pad(own @ coefficients, ((0, 0), (int(classes == 2), 0)))

    def objective(flat):
        coefficients = flat.reshape(centre.shape)
        targets = np.eye(classes)[labels[:40]] + 5 / 40 * softmax(scores(centre), axis=1)
        return (
            -(targets * log_softmax(scores(coefficients), axis=1)).sum()
            + 2.5 * ((coefficients - centre)[:-1] ** 2).sum()
        )

    best = minimize(objective, centre.ravel()).fun
    assert best < objective(centre.ravel()) - 1
    assert objective(shrunk.coefficients[2].ravel()) == pytest.approx(best, abs=1e-3)


def test_a_row_gets_its_cells_model_or_else_its_smallest_groups():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"u": [0] * 400 + [1] * 200, "v": [0] * 200 + [1] * 200 + [0] * 200})
    features, labels = rng.normal(size=(600, 2)), rng.integers(2, size=600)
    train = sample_of(features, labels, table)
    shrunk = fit_shrunk(train, Logistic().fit(features, labels), pull=1.0)
    new = pd.DataFrame({"u": [0, 1, 7], "v": [0, 1, 7]})
    rows = Rows(Features.of(np.zeros((3, 2))), Membership.of(shrunk.groups, new), new, np.arange(3))
    intercepts = dict(zip([*train.membership.names, "cell"], shrunk.coefficients[:, -1, 0], strict=True))
    expected = [intercepts["cell"], (intercepts["u=1"] + intercepts["v=1"]) / 2, intercepts["ALL"]]
    np.testing.assert_allclose(shrunk.proba_rows(rows)[:, 1], expit(expected))


@given(st.integers(0, 10**6))
def test_no_candidate_is_left_that_beats_the_list_beyond_noise(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(3, size=(400, 2)), columns=["u", "v"])
    sample = sample_of(np.zeros((400, 1)), np.arange(400) % 2, table)
    inside = sample.membership.matrix().T
    wrong = rng.random((10, 400)) < rng.random((10, 9))[:, 3 * table.u + table.v]  # each group's own, and three shared
    evidence = Evidence(sample, ERROR, [Recorded.of(sample, sample.y ^ each) for each in wrong], n_own=7, initial=7)
    losses = RunningLosses(evidence)
    current = wrong[7] * 1.0
    for update in prepend(losses, Threshold(losses, np.zeros(7), z=2), by_gain):
        assert update.hypothesis in (update.group, 7, 8, 9)
        current[inside[update.group]] = wrong[update.hypothesis, inside[update.group]]
    for group, own in enumerate(inside):
        for candidate in group, 7, 8, 9:
            saved = (current - wrong[candidate])[own]
            assert saved.sum() <= 2 * np.sqrt(saved @ saved) + 1e-9


def test_held_to_logistic_models_it_beats_prepend_where_groups_interact():
    model = Auto(groups=BY, also=[])
    assert error(model) < error(Prepend(groups=BY, epsilon=0)) - 0.005
    assert "shrunk group models" in str(model)
    assert "boosted" not in str(model)


def test_each_group_gets_the_class_that_suits_it():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(6000, 12))).add_prefix("x").assign(kind=["linear", "crossed"] * 3000)
    labels = np.where(rows.kind == "linear", rows.iloc[:, :12].sum(axis=1) > 0, (rows.x0 > -0.3) == (rows.x1 > -0.3))
    labels ^= rng.random(6000) < 0.02
    model = Auto(groups=["kind"], folds=2)
    assert error(model, rows, labels, 3000) < 0.06
    origins = {rule.group.name: rule.origin for rule in model.rules_}
    linear, crossed = (origins[name] for name in model.deciding_rule(rows[:2]))
    assert "boosted" in crossed
    assert "boosted" not in linear


def test_a_saved_model_predicts_the_same(tmp_path):
    model = Auto(groups=BY, folds=2).fit(X[:500], X.income[:500].abs() > X.debt[:500].abs() + (y[:500] == "no") / 2)
    assert "boosted" in model.rules_[-1].origin
    save_model(model, tmp_path / "model.rai")
    np.testing.assert_allclose(load_model(tmp_path / "model.rai").predict_proba(X), model.predict_proba(X), atol=1e-12)


def test_groups_that_do_not_matter_get_no_rule_and_cost_nothing():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame(rng.normal(size=(3000, 5))).add_prefix("x").assign(g=rng.integers(8, size=3000))
        labels = rng.random(3000) < expit(rows.x0 - rows.x1)
        model = Auto(groups=["g"], also=[])
        assert error(model, rows, labels, 1000) < error(ERM(), rows, labels, 1000) + 0.01
        assert len(model.rules_) == 1


def test_many_classes_with_one_that_is_all_but_absent():
    labels = np.where(X.income > 0.8, "rich", y)
    labels[0] = "once"
    model = Auto(groups=BY)
    assert error(model, labels=labels, split=1000) < error(ERM(), labels=labels, split=1000) - 0.03
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_regression():
    target = np.where(X.work == "employed", X.debt, -X.debt) + np.abs(X.income)
    assert error(Auto(Ridge(), groups=BY), labels=target) < 0.05 < error(Prepend(Ridge(), groups=BY), labels=target)


def test_other_estimators_as_the_hypothesis_and_as_rivals():
    assert error(Auto(LinearSVC(), groups=BY, also=[KNeighborsClassifier(25)])) < error(ERM()) - 0.03
    model = Auto(make_pipeline(StandardScaler(), LogisticRegression())).fit(X[["income", "debt"]], y)
    assert "skipped boosted" in str(model)


def test_a_row_without_weight_is_as_if_absent():
    weights = np.arange(1500) < 1000
    kept = Auto(groups=BY, also=[]).fit(X[["income", "debt"]][:1000], y[:1000], groups=X[:1000])
    weighted = Auto(groups=BY, also=[]).fit(X[["income", "debt"]][:1500], y[:1500], weights, groups=X[:1500])
    np.testing.assert_allclose(*(each.predict_proba(X[["income", "debt"]], X) for each in (kept, weighted)), atol=1e-3)


def test_it_prints_what_it_chose_and_cannot_use_hidden_groups(rai_run):
    arguments = "algo=auto", "algo.also=[]", "dataset.rows=4000", "n_jobs=1"
    hidden, known = rai_run(*arguments, "groups.known=[work]"), rai_run(*arguments)
    assert hidden.test.error["region=rural"] > known.test.error["region=rural"] + 0.1
    assert "use shrunk group models" in known.out


@pytest.mark.parametrize(
    ("options", "message"),
    [({"also": ["bosted"]}, "Did you mean 'boosted'"), ({"also": [Ridge()]}, "both classify"), ({"folds": 1}, "folds")],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        Auto(**options).fit(X, y)
