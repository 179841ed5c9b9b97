"""Sleeping experts and the constraint game, against their guarantees, worked examples and a loop over rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from rai_cli import ConstraintGame, GroupERM, SleepingExperts
from rai_cli.datasets import demo
from rai_cli.errors import InputError
from rai_cli.metrics.catalogue import LOSSES
from rai_cli.multigroup import constraint_game, sleeping_experts
from rai_cli.multigroup.constraint_game import Constraints
from rai_cli.multigroup.evidence import Evidence
from rai_cli.multigroup.loss_table import LossTable
from rai_cli.multigroup.sleeping_experts import Advice, advice, hedge
from rai_cli.predictors.user_models import as_predictor
from rai_cli.stored.models import load_model

SEEDS = st.integers(0, 10**6)
CLOSE = 1e-7


def evidence_of(table):
    sample = table.sample()
    return Evidence(sample, LOSSES["zero_one"], [as_predictor(name, sample) for name in table.hypotheses], 0, 0)


def row_by_row(table, order, eta):
    """The learner's loss on each row in turn, and the weights held before each and at the end."""
    wrong = table.X[table.hypotheses].to_numpy() != table.y[:, None]
    w = np.full((len(eta), wrong.shape[1]), 1 / len(eta) / wrong.shape[1])
    losses, held = [], [w]
    for row in order:
        awake = table.members[:, row, None]
        say = (awake * (1 - np.exp(-eta))[:, None] * w).sum(axis=0)
        losses.append(say @ wrong[row] / say.sum())
        w = w * np.exp(awake * eta[:, None] * (np.exp(-eta)[:, None] * losses[-1] - wrong[row]))
        held.append(w)
    return np.array(losses), np.array(held)


def test_two_rows_of_sleeping_experts():
    given = Advice(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([1.0, 0, 1, 0]), np.ones(2))
    losses, log_w = hedge(given, np.full(2, np.log(2)), np.arange(3))
    np.testing.assert_allclose(losses, [1 / 2, 1 / 3])
    np.testing.assert_allclose(np.exp(log_w), [[0.5, 0.5], [0.2973, 0.5946], [0.1669, 0.6674]], atol=5e-5)
    X = pd.DataFrame({"x": [0.0, 1.0], "h0": 0, "h1": 1})
    rate = np.log(2) / np.sqrt(np.log(2) / 2)
    model = SleepingExperts(hypotheses=["h0", "h1"], rate=rate, loss="absolute").fit(X, [1, 1])
    np.testing.assert_allclose(model.predict(X), 7 / 12)


@given(SEEDS, st.sampled_from([None, 0.05, 1.0, 3.0]))
def test_the_guarantees_of_sleeping_experts(tables, seed, rate):
    table = tables.random(seed)
    n, width, sizes = len(table.y), len(table.hypotheses), table.members.sum(axis=1)
    order = np.argsort(table.y, kind="stable") if seed % 2 else np.random.default_rng(seed).permutation(n)
    log_pairs = np.log(len(sizes) * width)
    eta = np.full(len(sizes), rate) if rate else np.minimum(1, np.sqrt(log_pairs / np.maximum(sizes, 1)))
    given = advice(evidence_of(table), np.argsort(order))
    expected, held = row_by_row(table, order, eta)
    for moments in np.arange(n + 1), np.array([0, n // 2, n]):  # rows one by one, and in blocks
        losses, log_w = hedge(given, np.repeat(eta, width), moments)
        np.testing.assert_allclose(losses, expected, atol=CLOSE)
        np.testing.assert_allclose(log_w, np.log(held[moments]).reshape(len(moments), -1), atol=1e-5)
        assert (np.diff(np.exp(log_w).sum(axis=1)) <= CLOSE).all()
    ours, best = table.members[:, order] @ losses, table.best_errors * sizes
    assert (np.exp(-eta) * ours <= best + log_pairs / eta + CLOSE).all()
    assert rate or (ours - best <= 2 * np.sqrt(sizes * log_pairs) + CLOSE).all()


@given(SEEDS)
def test_the_batch_predictor_averages_the_normalised_weights_held_before_each_row(tables, seed):
    table = tables.random(seed)
    model = table.fit(SleepingExperts, rate=1, random_state=seed)
    sizes = table.members.sum(axis=1)
    eta = np.minimum(1, np.sqrt(np.log(len(sizes) * len(table.hypotheses)) / np.maximum(sizes, 1)))
    _, held = row_by_row(table, np.argsort(np.random.default_rng(seed).permutation(len(table.y))), eta)
    say = np.einsum("gi,g,tgh->tih", table.members, 1 - np.exp(-eta), held[:-1])
    expected = ((say / say.sum(axis=2, keepdims=True)).mean(axis=0) * table.X[table.hypotheses]).sum(axis=1)
    np.testing.assert_allclose(table.chance_of_one(model), expected, atol=CLOSE)


def test_snapshots_are_unbiased(tables):
    table = tables.three_points((0, 4, 2))
    means = [
        np.mean(
            [
                table.chance_of_one(table.fit(SleepingExperts, rate=1, snapshots=kept, random_state=s))
                for s in range(30)
            ],
            0,
        )
        for kept in (2, 15)
    ]
    np.testing.assert_allclose(*means, atol=0.035)


def test_a_steep_rate_over_many_rows_does_not_underflow(tables):
    table = tables.of_points([900, 3000, 900], 4000, {"g1": [0, 1], "g2": [1]})
    np.testing.assert_allclose(table.chance_of_one(table.fit(SleepingExperts, rate=50))[::4000], [0, 1, 0], atol=0.3)


@given(SEEDS, st.booleans())
def test_the_learners_answer_leaves_the_adversary_nothing_whatever_the_weights(tables, seed, weighted):
    table = tables.random(seed, weighted)
    evidence = evidence_of(table)
    constraints = Constraints(LossTable.of(evidence.hypotheses, evidence.sample, evidence.loss, True), evidence.totals)
    scores = np.random.default_rng(seed).normal(0, 3, evidence.offered.shape)
    _, regrets = constraints.answer(scores)
    assert (np.exp(scores - scores.max()) * regrets).sum() == pytest.approx(0, abs=1e-12)


@given(SEEDS, st.sampled_from([3, 30, 300]), st.booleans())
def test_the_games_mixture_breaks_no_constraint_by_more_than_its_rate(tables, seed, rounds, weighted):
    table = tables.random(seed, weighted)
    model = table.fit(ConstraintGame, rounds=rounds, epsilon=0)
    worst = (table.errors(table.chance_of_one(model)) - table.best_errors).max()
    assert worst == pytest.approx(model.violations_[-1], abs=CLOSE)
    assert worst <= np.sqrt(2 * np.log(len(table.members) * len(table.hypotheses)) / rounds)


@given(SEEDS)
def test_the_adaptive_game_reaches_its_tolerance_within_the_theorys_rounds(tables, seed):
    table = tables.random(seed)
    model = table.fit(ConstraintGame, epsilon=0.03)
    assert (table.errors(table.chance_of_one(model)) - table.best_errors).max() <= 0.03 + CLOSE
    assert len(model.violations_) <= 2 * np.log(len(table.members) * len(table.hypotheses)) / 0.03**2


@pytest.mark.parametrize(("rounds", "worst"), [(1, 0.1), (1000, 0.030)])
def test_the_game_on_three_points(tables, rounds, worst):
    model = tables.three_points((0, 4, 2)).fit(ConstraintGame, rounds=rounds, epsilon=0)
    assert model.violations_[-1] == pytest.approx(worst, abs=5e-4)
    assert model.trace()["stopped"] == f"it played all {rounds} rounds"


def test_the_game_certifies_the_groups_own_fits_too():
    loans = demo.load(rows=3000).table
    X, y, columns = loans.drop(columns="repaid"), loans.repaid, ["region", "work"]

    model, own = ConstraintGame(groups=columns, folds=1).fit(X, y), GroupERM(groups=columns).fit(X, y)
    expected = np.abs(model.predict_proba(X)[:, 1] - y)
    excess = [(expected - (own.predict_for(g.name, X) != y))[g.mask(X)].mean() for g in model.groups_]
    assert max(excess) == pytest.approx(model.violations_[-1], abs=CLOSE)
    assert max(excess) <= 0.002 < model.violations_[0]


@pytest.mark.parametrize("algo", ["sleeping_experts", "constraint_game", "prepend algo.step=0.5 algo.epsilon=0.03"])
def test_the_tables_score_the_expected_error_beside_the_vote(rai_run, algo):

    finished = rai_run(*f"algo={algo}".split(), "dataset.rows=3000", "n_jobs=1")
    dataset = demo.load(rows=3000)
    rows = dataset.table.iloc[dataset.split(0)[1]]
    chance = load_model(next(finished.folder.rglob("*.rai"))).predict_proba(rows)[:, 1]
    assert pytest.approx(np.abs(chance - rows.repaid).mean()) == finished.test.error.ALL
    assert pytest.approx(((chance > 0.5) != rows.repaid).mean()) == finished.test.vote_error.ALL
    assert finished.test.error.ALL < finished.test.erm_error.ALL - 0.03


def test_limits_are_refused_or_reported(tables, monkeypatch):
    table = tables.three_points((0, 4, 2))
    monkeypatch.setattr(constraint_game, "_MOST_ROUNDS", 2)
    with pytest.warns(ConvergenceWarning, match="After 2 rounds"):
        table.fit(ConstraintGame)
    monkeypatch.setattr(sleeping_experts, "MAX_ADVICE", 10)
    monkeypatch.setattr(constraint_game, "MAX_TABLE", 5)
    for kind in SleepingExperts, ConstraintGame:
        with pytest.raises(InputError, match="limit"):
            table.fit(kind)
