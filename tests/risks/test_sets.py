"""Every set against cvxpy, and against the properties of a risk."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rai_cli.errors import InputError
from rai_cli.risks import (
    KL,
    ChiSquare,
    CVaR,
    GroupChiSquare,
    GroupRisk,
    Mean,
    RowRisk,
    Simplex,
    WithinGroupChiSquare,
)

SETS = {
    "mean": lambda alpha: Mean(),
    "simplex": lambda alpha: Simplex(),
    "kl": lambda alpha: KL(-np.log(alpha)),
    "cvar": CVaR,
    "chi2": ChiSquare,
    "group": lambda alpha: GroupRisk(),
    "group_chi2": GroupChiSquare,
    "within_group_chi2": WithinGroupChiSquare,
}
GROUP_SETS = ["group", "group_chi2", "within_group_chi2"]


def by_cvxpy(name, alpha, losses, eta, mass, groups, penalise_rows):
    """The set's definition, word for word."""
    w = cp.Variable(len(losses), nonneg=True)
    mixture = cp.Variable(groups.shape[1], nonneg=True)
    sizes = mass @ groups
    own = groups * mass[:, None] / sizes
    penalty = cp.sum(cp.rel_entr(w, mass))
    mixture_penalty = cp.sum(cp.rel_entr(mixture, sizes / sizes.sum()))
    ball = cp.norm(w / np.sqrt(mass)) <= alpha**-0.5
    constraints = {
        "mean": [w == mass],
        "kl": [penalty <= -np.log(alpha)],
        "cvar": [w <= mass / alpha],
        "chi2": [ball],
        "group": [w == own @ mixture],
        "group_chi2": [w == own @ mixture, ball],
    }.get(name, [])
    if name == "within_group_chi2":
        total = 0
        for g, inside in enumerate(groups.T):
            part, share = cp.Variable(inside.sum(), nonneg=True), own[inside, g]
            constraints += [cp.sum(part) == mixture[g]]
            constraints += [cp.norm(part / np.sqrt(share)) <= mixture[g] * alpha**-0.5]
            mixture_penalty += cp.sum(cp.rel_entr(part, mixture[g] * share))
            total += np.eye(len(losses))[:, inside] @ part
        constraints += [w == total]
    objective = losses @ w - (eta * (penalty if penalise_rows else mixture_penalty) if eta else 0)
    problem = cp.Problem(cp.Maximize(objective), [cp.sum(w) == 1, *constraints])
    problem.solve(cp.CLARABEL, max_step_fraction=0.9)
    assert problem.status == cp.OPTIMAL
    return problem.value, w.value


def random_groups(rng, n, overlapping):
    parts = np.eye(4, dtype=bool)[rng.permutation(n) % 4]
    return np.hstack([parts, rng.random((n, 3)) < [0.3, 0.5, 0.7]]) if overlapping else parts


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("eta", [0, 0.02, 0.4])
def test_agrees_with_cvxpy(name, eta):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        n, alpha = rng.integers(20, 50), rng.uniform(0.1, 0.98)
        tied, weighted, overlapping = seed & 1, seed & 2, seed & 4
        losses = (rng.random((n, 3)) < 0.3).mean(axis=1) if tied else rng.random(n)
        mass = rng.dirichlet(np.full(n, 4)) if weighted else np.full(n, 1 / n)
        groups = random_groups(rng, n, overlapping)
        penalise_rows = not (overlapping and name in GROUP_SETS)
        value, weights = by_cvxpy(name, alpha, losses, eta, mass, groups, penalise_rows)

        risk, given_rows = SETS[name](alpha), {"groups": groups, "sample_weight": mass}
        assert risk.value(losses, eta, **given_rows) == pytest.approx(value, abs=1e-6)
        ours = risk.worst_case(losses, eta, **given_rows)
        if eta:  # the maximiser is unique
            assert ours == pytest.approx(weights, abs=3e-4)
        else:
            assert ours @ losses == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("eta", [0, 0.05])
def test_groups_that_leave_rows_out(eta):
    rng = np.random.default_rng(0)
    losses, mass = rng.random(40), np.full(40, 1 / 40)
    for groups in (random_groups(rng, 40, False)[:, :3], rng.random((40, 5)) < 0.3):
        value, _ = by_cvxpy("group_chi2", 0.6, losses, eta, mass, groups, False)
        assert GroupChiSquare(0.6).value(losses, eta, groups=groups) == pytest.approx(value, abs=1e-6)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(
    name=st.sampled_from(list(SETS)),
    losses=st.lists(st.floats(0, 1) | st.sampled_from([0.0, 0.3, 0.1 + 0.2, 1.0]), min_size=4, max_size=20),
    alpha=st.sampled_from([1e-6, 0.25, 0.5, 0.95, 1 - 1e-9, 1.0]),
    eta=st.sampled_from([0, 1e-300, 1e-12, 1e-7, 1e-3, 1, 1e6]),
    overlapping=st.booleans(),
)
def test_is_a_risk_with_ties_and_extreme_settings(name, losses, alpha, eta, overlapping):
    losses, n = np.array(losses), len(losses)
    groups = random_groups(np.random.default_rng(n), n, overlapping)
    risk = SETS[name](alpha)
    weights = risk.worst_case(losses, eta, groups=groups)
    exact, smoothed = (risk.value(losses, each, groups=groups) for each in (0, eta))

    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert losses.mean() - 1e-6 <= exact <= losses.max() + 1e-9
    assert exact - eta * np.log(7 * n) - 1e-6 <= smoothed <= exact + 1e-6
    assert weights @ losses <= exact + 1e-6
    if name == "cvar":
        assert weights.max() <= (1 + 1e-9) / (alpha * n)
    if name in ("chi2", "group_chi2"):
        assert weights @ weights <= (1 + 1e-9) / (alpha * n)


@pytest.mark.parametrize("name", SETS)
def test_equal_losses_leave_the_weights_alone(name):
    groups = random_groups(np.random.default_rng(0), 10, False)
    for eta in (0, 1e-9, 1):
        assert SETS[name](0.5).worst_case(np.full(10, 0.3), eta, groups=groups) == pytest.approx(0.1)


@pytest.mark.parametrize("name", SETS)
def test_weights_count_as_repeated_rows(name):
    rng = np.random.default_rng(1)
    losses, counts, groups = rng.random(30), rng.integers(0, 4, 30), random_groups(rng, 30, True)
    rows = np.repeat(np.arange(30), counts)
    repeated = SETS[name](0.6).worst_case(losses[rows], 0.05, groups=groups[rows])
    weighted = SETS[name](0.6).worst_case(losses, 0.05, groups=groups, sample_weight=counts)
    assert weighted == pytest.approx(np.bincount(rows, repeated, 30), abs=1e-8)


def test_long_chi_square_meets_its_optimality_conditions():
    losses, eta = np.random.default_rng(0).random(5000), 0.05
    weights = ChiSquare(0.5).worst_case(losses, eta)
    terms = np.column_stack([weights, np.ones(5000)])
    fitted, *_ = np.linalg.lstsq(terms, losses - eta * np.log(weights))
    assert terms @ fitted == pytest.approx(losses - eta * np.log(weights), abs=1e-9)
    assert fitted[0] > 0 and weights @ weights == pytest.approx(1 / 2500, rel=1e-9)


def test_only_the_within_group_set_sees_a_hidden_subgroup():
    groups = np.repeat(np.eye(2, dtype=bool), 10, axis=0)
    losses = np.tile(np.repeat([1.0, 0.0], 5), 2)
    assert GroupChiSquare(0.5).value(losses, groups=groups) == pytest.approx(0.5)
    assert WithinGroupChiSquare(0.5).value(losses, groups=groups) == pytest.approx(1)


def test_a_new_set_is_one_class():
    class HalfTrusted(RowRisk):
        def density(self, levels, mass, eta):
            return 1 + (levels == 0) / mass[0]

    assert HalfTrusted().value([0, 0, 1, 3]) == pytest.approx((1 + 3) / 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CVaR(0).value([1, 0]), "alpha must be above 0"),
        (lambda: ChiSquare(95).value([1, 0]), "alpha must be above 0"),
        (lambda: ChiSquare("20%").value([1, 0]), "alpha must be above 0"),
        (lambda: KL(-1).value([1, 0]), "rho must be"),
        (lambda: Mean().value([1, np.nan]), "NaN.*row 1"),
        (lambda: Mean().value([]), "one loss for each row"),
        (lambda: Mean().value([1, 0], -1), "eta must be"),
        (lambda: Mean().value([1, 0], sample_weight=[1, -1]), "not negative"),
        (lambda: GroupRisk().value([1, 0]), "needs at least one known group"),
        (lambda: GroupRisk().value([1, 0], groups=[[False], [False]]), "needs at least one known group"),
        (lambda: GroupRisk().value([1, 0], groups=[0, 1]), "boolean array"),
        (lambda: GroupChiSquare(0.9).value([1, 0], groups=[[1], [0]]), "Lower alpha to 0.5"),
        (lambda: GroupChiSquare(0.9).value([1, 0, 0], groups=[[1, 1], [0, 1], [0, 0]]), "alpha to 0.6666"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
