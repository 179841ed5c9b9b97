"""The vote and exact ERM."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from rai_cli import ConsistentMajority, RealizableERM
from rai_cli.errors import InputError
from rai_cli.predictors.realizable import agreeing
from rai_cli.predictors.realizable.graph import realizable_labelings
from rai_cli.predictors.realizable.listing import Listing, distinct

seeds = st.integers(0, 10**6)


@given(seeds)
def test_both_fit_the_training_rows_and_erm_is_one_hypothesis_on_each_group(worlds, seed):
    world, rng = worlds.random(seed, points=7), np.random.default_rng(seed)
    truth, seen = rng.choice(world.realizable()), rng.choice(world.points, 3)
    voted = world.fit(ConsistentMajority, seen, truth[seen]).predict(**world.rows(seen))
    np.testing.assert_array_equal(voted, truth[seen])
    exact = world.fit(RealizableERM, seen, truth[seen]).predict(**world.rows(world.points))
    np.testing.assert_array_equal(exact[seen], truth[seen])
    assert (world.realizable() == exact).all(axis=1).any()


@given(seeds)
def test_erm_refuses_exactly_the_labels_that_no_function_in_the_class_fits(worlds, seed):
    world, rng = worlds.random(seed, points=7), np.random.default_rng(seed)
    seen, labels = rng.choice(world.points, 4, replace=False), rng.integers(2, size=4)
    try:
        world.fit(RealizableERM, seen, labels).predict(**world.rows(world.points))
        refused = False
    except InputError as error:
        refused = "not group-realizable" in str(error)
    assert refused != (world.realizable()[:, seen] == labels).all(axis=1).any()


@given(seeds)
def test_the_program_finds_the_cheapest_agreeing_choice(worlds, seed):
    world, rng = worlds.random(seed, points=6), np.random.default_rng(seed)
    options = [rng.random((4, own.sum())) < 0.25 for own in world.inside]
    costs = rng.integers(9, size=(len(options), 4))

    def cost(choice):
        labels = np.full(world.inside.shape, np.nan)
        for g, h in enumerate(choice):
            labels[g, world.inside[g]] = options[g][h]
        agree = (np.nanmin(labels, axis=0) == np.nanmax(labels, axis=0)).all()
        return costs[np.arange(len(choice)), choice].sum() if agree else np.inf

    choice = agreeing.agreeing_choice(options, world.inside, costs)
    least = min(map(cost, product(range(4), repeat=len(options))))
    assert least == np.inf if choice is None else cost(choice) == least < np.inf


def test_erm_reaches_a_function_outside_the_hypothesis_class(worlds):
    world = worlds.written("000 110 011", "110 011")
    found = realizable_labelings([distinct(world.hypotheses[:, g])[0] for g in world.inside], world.inside, 100)
    assert ["".join(map(str, v.astype(int))) for v in found] == ["000", "010", "011", "110", "111"]
    assert world.fit(RealizableERM, [0, 2], [1, 1]).predict(**world.rows([0, 1, 2])).tolist() == [1, 1, 1]


def test_agreement_on_unseen_points_saves_what_the_vote_loses(worlds):
    # The points are o, 1, 2, 3, and one labelled 0, without which each group would get the constant model.
    world = worlds.written("10000 11110", "11001 11001 10101 10101 10011 10011")
    vote = world.fit(ConsistentMajority, [0, 1, 4], [1, 1, 0], include_all=True)
    np.testing.assert_allclose(vote.predict_proba(**world.rows([2, 3]))[:, 1], 1 / 3)
    assert vote.predict(**world.rows([0, 1, 2, 3])).tolist() == [1, 1, 0, 0]
    exact = world.fit(RealizableERM, [0, 1, 4], [1, 1, 0], include_all=True)
    assert exact.predict(**world.rows([0, 1, 2, 3])).tolist() == [1, 1, 1, 1]


def test_a_tied_vote_gives_1_and_a_row_in_no_group_gets_the_overall_model():
    x, groups = np.zeros((5, 1)), np.array([[1, 0]] * 3 + [[0, 1]] * 2, dtype=bool)
    model = ConsistentMajority().fit(x, [0, 0, 0, 1, 1], groups=groups)
    assert model.predict(x[:2], groups=np.array([[True, True], [False, False]])).tolist() == [1, 0]


def test_the_vote_takes_any_classifier_and_many_classes():
    table = pd.DataFrame({"x": np.arange(60.0), "side": ["a", "b"] * 30})
    labels = np.array(["red", "green", "blue"])[(table.x // 20).astype(int)]
    assert ConsistentMajority(DecisionTreeClassifier(), groups=["side"]).fit(table, labels).score(table, labels) == 1


@given(seeds)
def test_the_listed_stumps_are_all_the_stumps(seed):
    points = np.random.default_rng(seed).integers(4, size=(6, 2)).astype(float)
    plain = {((column > cut) == side).tobytes() for column in points.T for cut in range(-1, 4) for side in (0, 1)}
    assert {v.tobytes() for v in Listing().labelings(points)} == plain


def test_too_large_a_program_is_refused(worlds, monkeypatch):
    monkeypatch.setattr(agreeing, "MAX_COEFFICIENTS", 1)
    world = worlds.written("1000 1111", "1100 1010 1001")
    with pytest.raises(InputError, match="Predict fewer rows"):
        world.fit(RealizableERM, [0, 1], [1, 1], include_all=True).predict(**world.rows([2, 3]))
