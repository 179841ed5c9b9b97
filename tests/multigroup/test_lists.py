"""Prepend, its variants and the tree, against their guarantees, worked examples and plain loops."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier

from rai_cli import GroupPrepend, Groups, MGLTree, Prepend, ShakyPrepend
from rai_cli.datasets import demo
from rai_cli.errors import InputError
from rai_cli.groups import membership
from rai_cli.multigroup import fits

D1, D2 = (0, 4, 2), (3, 1, 5)
SEEDS = st.integers(0, 10**6)
THRESHOLDS = st.sampled_from([0, 0.013, 0.051, 0.23])
CLOSE = 1e-9


def history(table, model, step=1.0):
    """The predictions before any update and after each, replayed from the trace alone."""
    errors = [table.errors(table.X[name].to_numpy())[0] for name in table.hypotheses]
    states = [table.X[table.hypotheses[np.argmin(np.round(errors, 12))]].to_numpy(dtype=float)]
    for update in model.updates_:
        target = table.X[table.hypotheses[update.hypothesis]].to_numpy()
        states.append(states[-1] + step * table.members[update.group] * (target - states[-1]))
    return states


def rules(model):
    return [(rule.group.name, rule.origin.split()[-1]) for rule in model.rules_]


@pytest.mark.parametrize(
    ("ones", "expected", "labels", "errors"),
    [
        (D1, [("g2", "h1"), ("ALL", "h0")], [0, 1, 1], [4 / 15, 0.1, 0.4]),
        (D2, [("g1", "h0"), ("ALL", "h1")], [0, 0, 1], [4 / 15, 0.4, 0.1]),
    ],
)
def test_prepend_on_three_points(tables, ones, expected, labels, errors):
    table = tables.three_points(ones)
    model = table.fit(Prepend, epsilon=0)
    assert rules(model) == expected
    assert table.predict(model)[::5].tolist() == labels
    np.testing.assert_allclose(table.errors(table.predict(model)), errors)
    fitted = Prepend(DummyClassifier(), epsilon=0).fit(table.X, table.y, groups=table.masks)
    np.testing.assert_array_equal(table.predict(fitted), table.predict(model))


@pytest.mark.parametrize(("epsilon", "count"), [(0.25, 0), (0.2, 0), (0.19, 1)])
def test_a_gap_must_strictly_pass_the_threshold(tables, epsilon, count):
    assert len(tables.three_points(D1).fit(Prepend, epsilon=epsilon).updates_) == count


def test_group_prepend_on_three_points(tables):
    table = tables.three_points(D1)
    (update,) = table.fit(GroupPrepend, epsilon=0.1).trace()["updates"]
    assert update == {"group": "g2", "hypothesis": "h1", "gap": pytest.approx(0.2), "gain": pytest.approx(2 / 15)}
    assert not table.fit(GroupPrepend, epsilon=0.15).updates_


@given(SEEDS, THRESHOLDS, st.booleans(), st.sampled_from([Prepend, GroupPrepend]))
def test_the_guarantees_of_prepend(tables, seed, epsilon, weighted, kind):
    table = tables.random(seed, weighted)
    model = table.fit(kind, epsilon=epsilon)
    states, shares = history(table, model), table.shares
    on_gap = np.full(len(shares), epsilon) / (np.maximum(shares, 1e-300) if kind is GroupPrepend else 1)
    np.testing.assert_array_equal(table.predict(model), states[-1])  # so moving to the front changed nothing
    assert len(model.rules_) <= len(shares)
    assert (table.errors(states[-1]) <= table.best_errors + on_gap + CLOSE).all()
    overall = [table.errors(state)[0] for state in states]
    for t, update in enumerate(model.updates_):
        assert overall[t] - overall[t + 1] == pytest.approx(update.gain)
        assert update.gain > shares[update.group] * on_gap[update.group]
        cut_short = table.predict(table.fit(kind, epsilon=epsilon, max_updates=t + 1))
        outside = ~table.members[update.group]
        np.testing.assert_array_equal(cut_short[outside], states[t][outside])
    assert len(model.updates_) * (shares * on_gap)[shares > 0].min() <= overall[0] + CLOSE
    assert weighted or len(model.updates_) <= overall[0] * len(table.y) + CLOSE


@given(SEEDS, st.sampled_from([Prepend, GroupPrepend]))
def test_the_updates_are_those_of_a_plain_loop(tables, seed, kind):
    table = tables.random(seed)
    wrong = table.y != table.X[table.hypotheses].to_numpy().T
    current, expected = wrong[wrong.sum(axis=1).argmin()].copy(), []
    while True:
        saved = np.array([[current[g].sum() - h[g].sum() for h in wrong] for g in table.members])
        score = saved / (np.maximum(table.members.sum(axis=1), 1)[:, None] if kind is Prepend else 1)
        g, h = np.unravel_index(score.argmax(), score.shape)
        if score[g, h] <= 0:
            break
        current[table.members[g]] = wrong[h, table.members[g]]
        expected.append((g, h))
    assert [(update.group, update.hypothesis) for update in table.fit(kind, epsilon=0).updates_] == expected


@given(SEEDS, st.sampled_from([0.011, 0.043]), st.sampled_from([0, 0.1, 0.3]), st.sampled_from([1.0, 0.5]))
def test_the_guarantees_of_shaky_prepend(tables, seed, least, noise, step):
    table = tables.random(seed, weighted=seed % 2)
    settings = {"epsilon": least, "noise": noise, "step": step, "random_state": seed, "max_updates": 60}
    model = table.fit(ShakyPrepend, **settings)
    states, bound = history(table, model, step), model.largest_noise_
    assert (bound > 0) == (noise > 0)
    overall = [table.errors(state)[0] for state in states]
    for t, update in enumerate(model.updates_):
        assert update.gain > least - 2 * bound
        assert overall[t] - overall[t + 1] >= step * update.gain - CLOSE
    gains = (table.errors(states[-1]) - table.best_errors) * table.shares
    assert gains.max() <= least + 2 * bound + CLOSE or "limit of 60" in model.trace()["stopped"]
    np.testing.assert_allclose(table.chance_of_one(model), states[-1], atol=CLOSE)
    assert table.fit(ShakyPrepend, **settings).updates_ == model.updates_


@given(SEEDS)
def test_safe_noise_stays_within_a_quarter_of_the_threshold(tables, seed):
    table, least = tables.random(seed), 0.02
    model = table.fit(ShakyPrepend, epsilon=least, noise="safe", delta=1e-4, random_state=seed)
    assert 0 < model.largest_noise_ <= least / 4
    assert all(update.gain >= least / 2 for update in model.updates_)
    assert len(model.updates_) <= 2 * table.best_errors[0] / least
    assert ((table.errors(table.predict(model)) - table.best_errors) * table.shares).max() <= 1.5 * least


def test_a_pair_two_sigmas_short_passes_as_often_as_the_formula_says(tables):
    table = tables.three_points(D1)  # its one useful pair gains 2/15, which is λ − 2σ for λ = 1/6
    sample = table.sample()
    learners = (ShakyPrepend(hypotheses=["h0", "h1"], epsilon=1 / 6, max_updates=1, random_state=s) for s in range(500))
    passed = np.mean([len(learner.fit_sample(sample).updates_) for learner in learners])
    assert passed == pytest.approx((2 + 2) * np.exp(-2) / 4, abs=0.04)


def test_a_run_that_does_not_end_by_itself_says_so(tables):
    with pytest.warns(ConvergenceWarning, match="stopped at"):
        model = tables.three_points(D1).fit(Prepend, epsilon=0, step=1e-6)
    assert "limit" in model.trace()["stopped"]


def test_two_half_steps():
    X = pd.DataFrame({"x": [0.0, 1.0], "zero": 0.0, "one": 1.0})
    model = GroupPrepend(start="zero", hypotheses=["one"], step=0.5, epsilon=0.1, loss="squared").fit(X, [1, 1])
    assert len(model.updates_) == 2
    np.testing.assert_allclose(model.predict(X), 0.75)
    assert str(model).splitlines()[1:] == [
        "begin with the predictions in zero",
        *["then if ALL: move 50% of the way to the hypothesis one"] * 2,
    ]


@given(SEEDS, st.sampled_from(["squared", "absolute"]), st.sampled_from([Prepend, GroupPrepend, ShakyPrepend]))
def test_a_fractional_step_on_a_convex_loss_saves_at_least_its_fraction(tables, seed, loss, kind):
    table, power = tables.random(seed, weighted=seed % 2), 2 if loss == "squared" else 1
    table.y = table.y + np.random.default_rng(seed).normal(0, 0.2, len(table.y))
    table.X["first"] = 3.0
    model = table.fit(kind, start="first", epsilon=0.02, step=0.4, loss=loss)
    state = table.X["first"].to_numpy()
    assert model.updates_
    for update in model.updates_:
        target = table.X[[*table.hypotheses, "first"][update.hypothesis]].to_numpy()
        moved = state + 0.4 * table.members[update.group] * (target - state)
        before, after, whole = (table.means(np.abs(f - table.y) ** power) for f in (state, moved, target))
        assert update.gap == pytest.approx((before - whole)[update.group], abs=CLOSE)
        assert before[0] - after[0] >= 0.4 * update.gain - CLOSE
        state = moved
    np.testing.assert_allclose(table.predict(model), state, atol=CLOSE)


@pytest.mark.parametrize(
    ("epsilon", "labels", "mistakes"), [(0.2, [0, 1, 0], 1), (0.4, [0, 1, 1], 2), (0.5, [0, 1, 0], 1)]
)
def test_the_tree_on_three_leaves(tables, epsilon, labels, mistakes):
    table = tables.of_points([0, 4, 1], [6, 4, 3], {"A": [0], "B": [1, 2], "B1": [1], "B2": [2]})
    model = table.fit(MGLTree, epsilon=epsilon)
    assert table.predict(model)[[0, 6, 10]].tolist() == labels
    assert (table.predict(model) != table.y).sum() == mistakes
    assert (("B", "h1") in rules(model)) == (epsilon < 0.5)


@given(SEEDS, THRESHOLDS, st.booleans())
def test_the_guarantees_of_the_tree(tables, seed, epsilon, weighted):
    table = tables.random(seed, weighted, laminar=True)
    model = table.fit(MGLTree, epsilon=epsilon)
    states, members = history(table, model), table.members
    np.testing.assert_array_equal(table.predict(model), states[-1])
    assert (table.errors(states[-1]) <= table.best_errors + epsilon + CLOSE).all()
    for t, update in enumerate(model.updates_):
        above = (members >= members[update.group]).all(axis=1)
        assert (table.errors(states[t + 1]) <= table.errors(states[t]) + CLOSE)[above].all()
    reordered = replace(table, masks=table.masks.iloc[:, ::-1])
    np.testing.assert_array_equal(reordered.predict(reordered.fit(MGLTree, epsilon=epsilon)), states[-1])


@given(SEEDS)
def test_the_tree_refuses_exactly_the_families_that_cross_and_names_two_groups_that_do(tables, seed):
    table = tables.random(seed)
    crossing = [
        f"{a!r} and {b!r} cross"
        for (a, A), (b, B) in product(table.masks.items(), repeat=2)
        if (A & B).any() and (A & ~B).any() and (B & ~A).any()
    ]
    if not crossing:
        assert table.fit(MGLTree, epsilon=0).trace()["stopped"] == "every node was visited"
        return
    with pytest.raises(InputError, match="|".join(crossing)):
        table.fit(MGLTree, epsilon=0)


def test_shares_and_errors_by_group_do_not_determine_the_list(tables):
    one, two = tables.three_points(D1), tables.three_points(D2)
    for table in one, two:
        np.testing.assert_allclose(table.shares[1:], 2 / 3)
        np.testing.assert_allclose(table.errors(0)[1:], [0.4, 0.6])

    def excess(table, labels):
        return (table.errors(np.repeat(labels, 5)) - table.best_errors)[1:].max()

    g2_first, g1_first = (0, 1, 1), (0, 0, 1)
    assert [excess(one, g2_first), excess(two, g1_first)] == pytest.approx([0, 0])
    assert [excess(one, g1_first), excess(two, g2_first)] == pytest.approx([0.3, 0.3])
    assert min(max(excess(one, f), excess(two, f)) for f in product((0, 1), repeat=3)) == pytest.approx(0.2)
    for table, order in (one, g2_first), (two, g1_first):
        assert tuple(table.predict(table.fit(Prepend, epsilon=0))[::5]) == order


@given(SEEDS, st.floats(0, 0.4))
def test_a_hidden_stratum_near_a_group_has_nearly_its_excess(tables, seed, blur):
    table, rng = tables.random(seed), np.random.default_rng(seed)
    predictions = table.predict(table.fit(Prepend, epsilon=0))
    for group in filter(np.any, table.members):
        stratum = group ^ (rng.random(len(group)) < blur)
        if stratum.any():
            both = replace(table, masks=pd.DataFrame({"group": group, "stratum": stratum}))
            _, on_group, on_stratum = both.errors(predictions) - both.best_errors
            apart = 1 - (group & stratum).sum() / max(group.sum(), stratum.sum())
            assert on_stratum <= on_group + 2 * apart + CLOSE
            assert on_stratum <= 2 * (group ^ stratum).sum() / group.sum() + CLOSE


def test_an_empty_group_a_group_of_one_class_and_a_row_in_no_group(tables):
    table = tables.of_points([0, 5, 0], 5, {"nobody": [], "ones": [1]})
    model = Prepend(DummyClassifier(), epsilon=0).fit(table.X, table.y, groups=table.masks)
    assert rules(model) == [("ones", "ones"), ("ALL", "ALL")]
    np.testing.assert_array_equal(table.predict(model), table.y)


def test_the_theory_thresholds_are_the_formulas(tables):
    table = tables.of_points([0, 4, 1], [6, 4, 3], {"A": [0], "B": [1, 2]})
    n, sizes, alpha, pairs = 13, np.array([13, 6, 7]), 5 / 13, 6
    expected = {
        Prepend: (alpha * np.log(pairs) / 2) ** (1 / 3) * (n / (6 / 13)) ** (1 / 6) / np.sqrt(sizes),
        GroupPrepend: (alpha * np.log(pairs) / n) ** (1 / 3) * n / sizes,
        ShakyPrepend: n**-0.4 * np.log(pairs / 0.05) ** 0.4 * np.log(20) ** 0.2 * n / sizes,
        MGLTree: np.sqrt(2 * np.log(2 * pairs / 0.05) / sizes),
    }
    for kind, thresholds in expected.items():
        np.testing.assert_allclose(table.fit(kind, epsilon="theory").epsilon_, thresholds)


def test_the_certificate_holds_in_the_population(tables):
    rng = np.random.default_rng(0)
    rates, groups = rng.random(8), {f"g{g}": rng.permutation(8)[:3] for g in range(6)}
    population = tables.of_points((1000 * rates).astype(int), 1000, groups)
    for _ in range(10):
        table = tables.of_points(rng.binomial(400, rates), 400, groups)
        model = table.fit(Prepend, epsilon=0.01)
        length, sizes = len(model.rules_) - 1, table.members.sum(axis=1)
        lists = (length + 1) * np.log(7 * 2) + np.log(2 * (length + 1) * (length + 2) / 0.05)
        bound = 0.01 + np.sqrt(lists / (2 * sizes)) + np.sqrt(np.log(2 * 7 / 0.05) / (2 * sizes))
        assert (population.errors(population.predict(model)) - population.best_errors <= bound).all()
        assert (population.errors(0) - population.best_errors > bound).any()


@pytest.mark.parametrize("estimator", [DummyClassifier(), DecisionTreeClassifier()], ids=["constant", "full tree"])
def test_by_default_noise_rarely_earns_a_rule_however_small_the_groups(estimator):
    ruled = {"validated": 0, 0: 0}
    for seed, epsilon in product(range(20), ruled):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(300, 2)), rng.integers(0, 2, 300)
        site = rng.choice(6, 300, p=[0.6, 0.2, 0.1, 0.06, 0.03, 0.01])
        model = Prepend(estimator, epsilon=epsilon, folds=3 if epsilon else None).fit(X[:, :1].round(1), y, groups=site)
        ruled[epsilon] += len(model.rules_) > 1
    assert ruled["validated"] <= 1
    assert ruled[0] >= 18


@pytest.mark.parametrize("kind", [Prepend, GroupPrepend, ShakyPrepend, MGLTree])
def test_by_default_real_gaps_earn_rules(kind):
    loans = demo.load(rows=12_000).table
    X, y = loans.drop(columns="repaid"), loans.repaid
    model = kind(groups=Groups(by=["work", "region"], nested=True)).fit(X[:6000], y[:6000])
    wrong = (model.predict(X[6000:]) != y[6000:]).groupby([X.work, X.region], observed=True).mean()
    assert wrong.max() < 0.23  # one model for everyone is wrong on over half of the rural self-employed


def test_a_list_of_thresholds_is_chosen_from_on_the_validation_rows(tables):
    training = tables.of_points([2, 6], 10, {"g": [1]})
    for ones, chosen in ([2, 9], 0.1), ([2, 1], 0.5):
        validation = tables.of_points(ones, 10, {"g": [1]})
        X = pd.concat([training.X.assign(role="training"), validation.X.assign(role="Validation")])
        model = Prepend(hypotheses=["h0", "h1"], epsilon=[0.5, 0.1], roles="role")
        model.fit(X, np.r_[training.y, validation.y], groups=pd.concat([training.masks, validation.masks]))
        assert model.setting_["epsilon"] == chosen
        assert len(model.predict(training.X, groups=training.masks)) == 20  # new rows need no role


@pytest.mark.parametrize("settings", [{}, {"epsilon": 0}, {"epsilon": 0, "pooled": True}])
def test_the_paths_for_huge_families_give_the_same_list(monkeypatch, settings):
    loans = demo.load(rows=3000).table
    groups = Groups(by=["work", "region"], bins={"age": [30, 50]}, order=2)
    weights = np.random.default_rng(0).integers(1, 4, len(loans))
    usual = Prepend(groups=groups, **settings).fit(loans.drop(columns="repaid"), loans.repaid, weights)
    monkeypatch.setattr(fits, "MEMORY", 20_000)
    monkeypatch.setattr(membership, "_BLOCK", 16)
    frugal = Prepend(groups=groups, **settings).fit(loans.drop(columns="repaid"), loans.repaid, weights)
    assert len(usual.updates_) > 1
    assert frugal.updates_ == usual.updates_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epsilon": -1}, "epsilon must be"),
        ({"epsilon": "small"}, "epsilon must be"),
        ({"epsilon": []}, "epsilon must be"),
        ({"epsilon": float("nan")}, "epsilon must be"),
        ({"step": 0}, "step must be"),
        ({"step": [1, 2]}, "step must be"),
        ({"delta": 1}, "delta must be"),
        ({"folds": 1}, "folds must be 2"),
        ({"tune": "wurst"}, "Did you mean 'worst'"),
        ({"noise": -1}, "noise must be"),
        ({"max_updates": 1.5}, "max_updates must be"),
        ({"hypotheses": "h0"}, "must be a list"),
        ({"roles": "point"}, "no role"),
    ],
)
def test_bad_settings_are_named(tables, settings, message):
    table = tables.three_points(D1)
    with pytest.raises(InputError, match=message):
        ShakyPrepend(**settings).fit(table.X, table.y, groups=table.masks)
