from itertools import combinations, product

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rai_cli import OneInclusion
from rai_cli.predictors.realizable.graph import Graph, all_labelings, fewest_mistakes, realizable_labelings
from rai_cli.predictors.realizable.listing import Listing, distinct, vc_dimension

seeds = st.integers(0, 10**6)


def options_of(world):
    return [distinct(world.hypotheses[:, own])[0] for own in world.inside]


def graph_of(world, vertices=None):
    vertices = realizable_labelings(options_of(world), world.inside, 1000) if vertices is None else vertices
    return Graph.of(vertices, world.inside, np.ones(len(world.points), dtype=bool))


def plain_dimension(labelings):
    columns = range(labelings.shape[1])
    subsets = (list(each) for size in range(len(columns) + 1) for each in combinations(columns, size))
    return max(len(each) for each in subsets if len({tuple(v) for v in labelings[:, each]}) == 2 ** len(each))


def left_out_mistakes(world, points, labels, **options):
    """Fit without each row in turn: the expected mistake on it, and the t of its program."""
    mistakes, achieved = [], []
    for i, point in enumerate(points):
        model = world.fit(OneInclusion, np.delete(points, i), np.delete(labels, i), **options)
        mistakes.append(abs(model.predict_proba(**world.rows([point]))[0, 1] - labels[i]))
        achieved.append(model.achieved(**world.rows([point]))[0])
    assert np.ptp(achieved) < 1e-9  # one program, whichever row is left out
    return np.array(mistakes), achieved[0]


@given(seeds)
def test_the_graph_and_its_optimum_match_brute_force_and_cvxpy(worlds, seed):
    world = worlds.random(seed)
    graph, vertices = graph_of(world), world.realizable()
    np.testing.assert_array_equal(graph.vertices, vertices)
    caps = np.array([vc_dimension(each) for each in options_of(world)])
    assert caps.tolist() == [plain_dimension(each) for each in options_of(world)]
    edges = [(a, b) for a, b in combinations(range(len(vertices)), 2) if (vertices[a] != vertices[b]).sum() == 1]
    assert sorted(zip(graph.low, graph.high, strict=True)) == edges
    chances, t = graph.orient(caps)
    assert (graph.loads(chances) <= t * caps[:, None] + 1e-7).all()
    if edges and seed % 3 == 0:
        p, least = cp.Variable(len(edges), bounds=[0, 1]), cp.Variable()
        at = np.array([(vertices[a] != vertices[b]).argmax() for a, b in edges])
        low, high = (np.eye(len(vertices))[list(ends)].T for ends in zip(*edges, strict=True))
        loads = [(low * own[at]) @ p + (high * own[at]) @ (1 - p) for own in world.inside]
        limits = [load <= least * cap for load, cap in zip(loads, caps, strict=True)]
        assert t == pytest.approx(cp.Problem(cp.Minimize(least), limits).solve(), abs=1e-5)


@settings(max_examples=8)
@given(seeds, st.booleans())
def test_the_leave_one_out_bound_holds_for_every_truth(worlds, seed, repeats):
    world = worlds.random(seed, points=4)
    points = np.append(world.points, [seed % 4] * repeats).astype(int)
    caps = np.array([plain_dimension(each) for each in options_of(world)])
    for truth in world.realizable():
        mistakes, t = left_out_mistakes(world, points, truth[points])
        assert (world.inside[:, points] @ mistakes <= t * caps + 1e-7).all()
        whole = world.fit(OneInclusion, points, truth[points])
        assert whole.t_ == pytest.approx(t)
        np.testing.assert_allclose(list(whole.bounds_.values()), t * caps, atol=1e-7)
        # They are the loads of the true vertex.
        oriented = whole.predictor_.orient(whole.predictor_.labelled.points)
        vertex = (oriented.graph.vertices[:, oriented.place] == truth[points]).all(axis=1).argmax()
        loads = oriented.graph.loads(oriented.chances)[:, vertex]
        np.testing.assert_allclose(world.inside[:, points] @ mistakes, loads, atol=1e-7)


@settings(max_examples=3)
@given(seeds)
def test_the_agnostic_bound_holds_for_every_labeling_even_with_repeats(worlds, seed):
    world = worlds.random(seed, points=3)
    points = np.array([0, 1, 2, seed % 3])
    inside = world.inside[:, points]
    caps = np.sqrt(inside.sum(axis=1) * np.maximum([plain_dimension(each) for each in options_of(world)], 1))
    for labels in map(np.array, product([0, 1], repeat=4)):
        mistakes, t = left_out_mistakes(world, points, labels, agnostic=True)
        fewest = ((world.hypotheses[:, points] != labels).astype(int) @ inside.T).min(axis=0)
        assert (inside @ mistakes - fewest <= t * caps + 1e-7).all()


def test_the_bound_holds_for_stumps_with_queries_predicted_together():
    rng = np.random.default_rng(0)
    X = rng.random((9, 2))
    groups = np.column_stack([X[:, 0] < 0.7, X[:, 0] > 0.3])
    labels = (X[:, 1] > 0.5).astype(int)
    whole = OneInclusion().fit(X, labels, groups=groups)
    fits = [
        OneInclusion().fit(np.delete(X, i, 0), np.delete(labels, i), groups=np.delete(groups, i, 0)) for i in range(9)
    ]
    mistakes = [abs(fit.predict_proba(X, groups=groups)[i, 1] - labels[i]) for i, fit in enumerate(fits)]
    assert sum(mistakes) > 0
    assert (mistakes @ groups <= np.array(list(whole.bounds_.values())) + 1e-7).all()
    new = rng.random((25, 2))
    own = np.column_stack([new[:, 0] < 0.7, new[:, 0] > 0.3])
    singly = [whole.predict_proba(new[[i]], groups=own[[i]])[0] for i in range(25)]
    np.testing.assert_allclose(whole.predict_proba(new, groups=own), singly)


def test_a_chain_has_one_fractional_solution(worlds):
    world = worlds.written("000 001 011 111", "110 011")
    chances = [
        world.fit(OneInclusion, np.delete([0, 1, 2], i), labels).predict_proba(**world.rows([i]))[0, 1]
        for i, labels in [(2, [0, 0]), (1, [0, 1]), (0, [1, 1])]
    ]
    assert chances == pytest.approx([3 / 4, 1 / 2, 1 / 4])
    assert world.fit(OneInclusion, [0, 1, 2], [0, 0, 1]).t_ == pytest.approx(3 / 4)


def test_single_group_optima_cannot_all_be_had_at_once(worlds):
    world = worlds.written("00 10 11", "10 01 11")
    alone = [
        Graph.of(world.hypotheses, own[None], np.ones(2, dtype=bool)).orient(np.ones(1))[1] for own in world.inside
    ]
    assert alone == pytest.approx([1 / 2, 1 / 2, 2 / 3])
    assert graph_of(world).orient(np.array(alone))[1] == pytest.approx(1.2)


@pytest.mark.parametrize(("groups", "t"), [("11", 1 / 2), ("11 10 01", 2 / 3)])
def test_the_agnostic_examples(worlds, groups, t):
    world = worlds.written("00 11", groups)
    graph = graph_of(world, all_labelings(2))
    allowance = fewest_mistakes(graph.vertices, options_of(world), world.inside)
    assert graph.orient(np.ones(len(world.inside)), allowance)[1] == pytest.approx(t)


@given(seeds)
def test_logarithmic_caps_are_always_enough(worlds, seed):
    world = worlds.random(seed, points=6)
    caps = np.full(len(world.inside), np.e * np.log(len(world.inside) * len(world.hypotheses)))
    assert graph_of(world).orient(caps)[1] <= 1


@given(seeds, st.integers(1, 3))
def test_the_dimension_of_stumps(seed, width):
    points = np.random.default_rng(seed).integers(4, size=(5, width)).astype(float)
    assert Listing().dimension(points) == plain_dimension(Listing().labelings(points))
