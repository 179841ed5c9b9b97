"""Regression in the learners and the tables, and the simulations that use it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import QuantileRegressor

from rai_cli import ConstraintGame, GroupPrepend, Linear, Logistic, MGLTree, Prepend, ShakyPrepend, SleepingExperts
from rai_cli.datasets import simulations
from rai_cli.hypotheses.backends.fitting import suited_to

PROTOCOL = [
    "algo.roles=role",
    "algo.pooled=true",
    "algo.epsilon=[0.1,0.01,0.001,0.0001]",
    "n_jobs=1",
    "save_model=false",
]


def slopes(seed, n=900):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "side": rng.choice(["left", "right"], n, p=[0.7, 0.3])})
    return X, np.where(X.side == "left", 1, -2) * X.x + rng.normal(0, 0.3, n)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_linear_reaches_the_optimum_of_each_loss(form):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(300, 3)), rng.random(300)
    y = X @ [1, -2, 0.5] + rng.exponential(size=300) ** 2
    design = np.column_stack([X, np.ones(300)])
    exact = np.linalg.solve(design.T * w @ design + np.diag([1, 1, 1, 0]), design.T * w @ y)
    np.testing.assert_allclose(Linear().fit(form(X), y, w).predict(X), design @ exact, atol=1e-6)
    ours, best = Linear(1e-9, "absolute").fit(form(X), y, w), QuantileRegressor(alpha=0).fit(X, y, w)
    assert w @ np.abs(ours.predict(X) - y) == pytest.approx(w @ np.abs(best.predict(X) - y), rel=1e-3)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("kind", [Prepend, GroupPrepend, ShakyPrepend, MGLTree, SleepingExperts, ConstraintGame])
def test_every_learner_regresses_alike_in_any_unit(kind, loss):
    (X, y), (new, truth) = slopes(0), slopes(1)
    model = kind(loss=loss, groups=["side"])
    predictions = model.fit(X, y).predict(new)
    assert ((predictions - truth) ** 2).groupby(new.side).mean().max() < 0.13
    for unit in (1e-8, 1e8) if loss == "squared" else ():
        np.testing.assert_allclose(model.fit(X, unit * y).predict(new) / unit, predictions, atol=1e-3)


def test_a_classifiers_twin_keeps_its_settings():
    twin = suited_to(RandomForestClassifier(7, max_depth=3, criterion="log_loss"), "squared")
    assert twin.get_params() == RandomForestRegressor(7, max_depth=3).get_params()
    assert isinstance(suited_to(Logistic(), "squared"), Logistic)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_each_hypothesis_class_regresses_from_the_command_line(rai_run, loss):
    classes = "hypothesis=linear,constant,tree,forest,boosted,mlp"
    quick = ["hypothesis.n_estimators=3", "hypothesis.max_iter=10", "dataset.k=2", "n_jobs=1", "save_model=false"]
    rows = rai_run("-m", "dataset=criterion", "algo.epsilon=0", classes, f"loss={loss}", *quick).test.loc["ALL"]
    data = simulations.criterion(k=2).table
    training, test = data.y[data.role != "test"], data.y[data.role == "test"]
    constant = ((test - training.mean()) ** 2 if loss == "squared" else (test - training.median()).abs()).mean()
    by_class = rows.set_index("hypothesis")
    assert by_class.erm_error.constant == pytest.approx(constant)
    assert (by_class.erm_error[["linear", "tree", "forest", "boosted"]] < constant).all()


def test_the_simulations_are_drawn_as_described():
    criterion = simulations.criterion(k=4, noise=0).table.query("role == 'test'").groupby("cell").y
    assert criterion.size().tolist() == [40, 4, 4, 12, 40, 160]
    assert criterion.mean().tolist() == pytest.approx([2.2, 2.2, 5, 4, 3.5, 4.1])
    assert simulations.unbalanced().table.role.value_counts().to_dict() == dict.fromkeys(
        ["training", "validation", "test"], 120
    )
    piecewise = simulations.piecewise(noise=0)
    assert len(piecewise.groups["set"]) == 380
    assert piecewise.table.y[piecewise.test_rows].value_counts().to_dict() == {0: 100, 0.25: 50, 1: 30, 0.5: 20}
    assert not np.allclose(simulations.piecewise(seed=0).table.y, simulations.piecewise(seed=1).table.y)


def test_tuning_for_the_worst_group_lowers_it_as_published(rai_run):
    rows = rai_run("-m", "dataset=criterion", "algo=group_prepend", "algo.tune=total,worst", "seeds=4", *PROTOCOL).test
    worst = rows.groupby(["algo.tune", "seed"]).error.max().groupby("algo.tune").mean()
    assert worst.tolist() == pytest.approx([1.02, 0.944], abs=0.03)
    assert rows.error.ALL.mean() == pytest.approx(0.227, abs=0.003)


def test_the_protocol_fits_the_groups_on_their_own_draw_and_the_list_on_another():
    dataset = simulations.criterion(k=4)
    rows = dataset.table.query("role != 'test'")
    model = Prepend(DummyRegressor(), roles="role", epsilon=0)
    model.set_params(groups=dataset.groups["set"]).fit(rows.drop(columns="y"), rows.y)
    own_draw, training = rows[rows.role == "hypotheses"], rows[rows.role == "training"]
    for rule in model.rules_:
        assert rule.hypothesis.model.constant_.item() == pytest.approx(own_draw.y[rule.group.mask(own_draw)].mean())
    fall = (
        (training.y - own_draw.y.mean()) ** 2 - (training.y - model.predict(training.drop(columns="y"))) ** 2
    ).mean()
    assert fall == pytest.approx(sum(update.gain for update in model.updates_))
