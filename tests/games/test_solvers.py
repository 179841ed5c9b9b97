"""The solvers against a direct solution of the whole game, AdaBoost, and their own guarantees."""

from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from rai_cli import RAIGame
from rai_cli.datasets import illustration
from rai_cli.hypotheses.finite import Finite
from rai_cli.hypotheses.stump import Stump
from rai_cli.risks import KL, ChiSquare, CVaR, GroupChiSquare, GroupRisk, Mean, Simplex, WithinGroupChiSquare

N = 60
RISKS = {
    "mean": Mean(),
    "simplex": Simplex(),
    "kl": KL(0.3),
    "cvar": CVaR(0.3),
    "chi2": ChiSquare(0.6),
    "group": GroupRisk(),
    "group_chi2": GroupChiSquare(0.8),
    "within_group_chi2": WithinGroupChiSquare(0.8),
}


def problem(seed, n_classes=2):
    """Distinct rows of a grid, and four overlapping groups."""
    rng = np.random.default_rng(seed)
    X = np.array(np.divmod(rng.choice(81, N, replace=False), 9), dtype=float).T
    y = np.digitize(np.abs(X[:, 0] - 4) + X[:, 1] / 2, [4.2] if n_classes == 2 else [3, 5])
    halves = X < [3, 5]
    return X, y, np.hstack([halves, ~halves])


def expected_losses(game, X, y):
    return 1 - game.predict_proba(X)[np.arange(len(y)), y]


@cache
def game_value(name, seed, n_classes):
    """max over w in the set of the least weighted loss of any stump, with every stump listed."""
    X, y, groups = problem(seed, n_classes)
    labels = range(n_classes)
    losses = np.array([np.where(x <= t, a, b) != y for x in X.T for t in range(9) for a in labels for b in labels])
    w, mixture = cp.Variable(N, nonneg=True), cp.Variable(4, nonneg=True)
    sizes, parts = groups.sum(axis=0), cp.Variable((N, 4), nonneg=True)
    constraints = {
        "mean": [w == 1 / N],
        "simplex": [],
        "kl": [np.log(N) - cp.sum(cp.entr(w)) <= 0.3],
        "cvar": [w <= 1 / (0.3 * N)],
        "chi2": [cp.sum_squares(w) <= 1 / (0.6 * N)],
        "group": [w == groups / sizes @ mixture],
        "group_chi2": [w == groups / sizes @ mixture, cp.sum_squares(w) <= 1 / (0.8 * N)],
        "within_group_chi2": [
            w == cp.sum(parts, axis=1),
            parts <= groups,
            cp.norm(parts, axis=0) <= cp.multiply(cp.sum(parts, axis=0), (0.8 * sizes) ** -0.5),
        ],
    }[name]
    direct = cp.Problem(cp.Maximize(cp.min(losses.astype(float) @ w)), [cp.sum(w) == 1, *constraints])
    return direct.solve(cp.CLARABEL)


def play(name, seed=0, n_classes=2, **options):
    """The fitted game, the risk of its predictions, and the game's value."""
    X, y, groups = problem(seed, n_classes)
    game = RAIGame(Stump(), risk=RISKS[name], **options).fit(X, y, groups=groups)
    value = game_value(name, seed, n_classes)
    assert game.certifies_ == "class"
    assert game.lower_bounds_.max() <= value + 1e-6 and game.upper_bounds_.min() >= value - 1e-6
    risk = RISKS[name].value(expected_losses(game, X, y), groups=groups)
    assert risk == pytest.approx(game.upper_bounds_[game.kept_round_ - 1])
    return game, risk, value


@pytest.mark.parametrize("name", RISKS)
@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 3)])
def test_fully_corrective_reaches_the_value(name, seed, n_classes):
    game, risk, value = play(name, seed, n_classes, solver="lp")
    is_linear = name in ("mean", "simplex", "cvar", "group")
    assert risk == pytest.approx(value, abs=1e-6 if is_linear else 1e-4)
    assert game.stopped_ == "the bounds met" or not is_linear
    assert value > 0.1


@pytest.mark.parametrize("seed", range(5))
def test_fully_corrective_solves_a_listed_class(seed):
    rng = np.random.default_rng(seed)
    table, y = rng.integers(0, 2, (25, 12)), np.arange(12) % 2
    q = cp.Variable(25, nonneg=True)
    value = cp.Problem(cp.Minimize(cp.max(q @ (table != y).astype(float))), [cp.sum(q) == 1]).solve(cp.CLARABEL)
    game = RAIGame(Finite(table), risk=Simplex(), solver="lp").fit(np.arange(12.0)[:, None], y)
    assert game.upper_bounds_[-1] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("name", ["simplex", "cvar", "chi2", "group"])
@pytest.mark.parametrize("solver", ["play", "fw", "ga"])
def test_the_others_approach_it(name, solver):
    game, risk, value = play(name, solver=solver, rounds=200)
    assert risk - value < min(0.02, (game.upper_bounds_[0] - value) / 4)


@pytest.mark.parametrize(("name", "span"), [("simplex", np.log(N)), ("cvar", -np.log(0.3))])
def test_guarantees_hold(name, span):
    rounds = 100
    game, risk, value = play(name, solver="play", rounds=rounds, eta=np.sqrt(rounds / (2 * span)), keep="last")
    assert risk - game.lower_bounds_[-1] <= np.sqrt(2 * span / rounds)
    assert np.ptp(game.member_weights_) < 1e-12
    game, risk, value = play(name, solver="fw", rounds=rounds, eta=0.1, keep="last")
    assert risk - value <= 2 / (0.1 * (rounds + 2)) + 0.1 * span


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("base", [Stump(), DecisionTreeClassifier(max_depth=1)])
def test_generalised_adaboost_on_the_simplex_is_adaboost(base, n_classes):
    X, y = make_classification(500, 8, n_informative=6, n_classes=n_classes, random_state=1)
    theirs = AdaBoostClassifier(base, n_estimators=25).fit(X[:300], y[:300])
    ours = RAIGame(base, risk=Simplex(), solver="ga", rounds=25, keep="last").fit(X[:300], y[:300])
    assert ours.member_weights_ == pytest.approx(theirs.estimator_weights_ / theirs.estimator_weights_.sum())
    assert (ours.predict(X) == theirs.predict(X)).all()


@given(st.sampled_from(list(RISKS)), st.sampled_from(["play", "fw", "ga"]), st.integers(2, 3), st.integers(0, 999))
def test_the_vote_is_within_its_bound(name, solver, n_classes, seed):
    X, y, groups = problem(seed, n_classes)
    game = RAIGame(Stump(), risk=RISKS[name], solver=solver, rounds=6).fit(X, y, groups=groups)
    factor = min(2, 1 / game.predict_proba(X).max(axis=1).min())
    vote, drawn = (
        RISKS[name].value(each, groups=groups) for each in (game.predict(X) != y, expected_losses(game, X, y))
    )
    assert vote <= factor * drawn + 1e-8


@pytest.mark.parametrize("solver", ["play", "fw", "ga", "lp"])
def test_an_ensemble_of_lines_protects_the_tail_that_one_line_cannot(solver):
    data = illustration.load(test_rows=3000)
    train, test = data.split(0)
    X, y = data.features, data.table.y.to_numpy()

    def tail(rounds):
        game = RAIGame(risk=CVaR(0.2), solver=solver, rounds=rounds).fit(X[train], y[train])
        assert game.certifies_ == "members" and (game.lower_bounds_ <= game.upper_bounds_ + 1e-9).all()
        return CVaR(0.2).value(expected_losses(game, X[test], y[test]))

    assert tail(1) > 0.95
    assert tail("auto") < 0.7


def test_the_first_linear_member_of_rai_lp_has_the_best_intercept():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=200)
    y = x + rng.normal(0, 0.7, 200) > 1
    game = RAIGame(risk=Mean(), solver="lp", rounds=1, folds=0).fit(x[:, None], y)
    assert (game.predict(x[:, None]) != y).mean() == min(((x > cut) != y).mean() for cut in x)
