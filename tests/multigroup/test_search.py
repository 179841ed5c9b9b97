"""Searched groups: the oracles against brute force, and planted groups."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from rai_cli import ERM, GroupPrepend, Groups, Linear, MGLTree, Prepend, ShakyPrepend, SleepingExperts
from rai_cli.errors import InputError
from rai_cli.groups import Group
from rai_cli.groups.search.conjunctions import Conjunctions
from rai_cli.groups.search.family import roundest
from rai_cli.groups.search.geometry import Balls, Halfspaces, best_limit
from rai_cli.groups.search.intervals import Intervals
from rai_cli.groups.shapes import Ball, Halfspace
from rai_cli.stored.models import load_model, save_model

SEEDS = st.integers(0, 10**6)
PLANTED = {
    "conjunctions": lambda t: (t.a > 0) & (t.b <= 0.5) & (t.kind == "q"),
    "intervals": lambda t: t.c.between(1040, 1080),
    "halfspaces": lambda t: t.a - t.b > 1.6,
    "balls": lambda t: (t.a - 0.5) ** 2 + ((t.c - 1000) / 100) ** 2 < 0.36,
}


def people(seed, n, planted=None):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)) * [1, 1, 100, 1] + [0, 0, 1000, 0], columns=list("abcd"))
    X["kind"] = rng.choice(list("pqr"), n)
    sign = np.where(PLANTED[planted](X), -1, 1) if planted else 1
    return X, (rng.random(n) < expit(sign * (3 * X.d + X.a))).to_numpy()


def total(conditions, table, values):
    return values[Group("", conditions).mask(table)].sum()


def test_the_best_interval_of_six_points():
    table, y = pd.DataFrame({"x": range(1, 7)}), np.array([0, 1, 1, 0, 0, 1])
    saved = (y != 0).astype(float) - (y != 1)
    found = Intervals(table).best(saved)
    assert list(map(str, found)) == ["x >= 2", "x <= 3"]
    assert total(found, table, saved) / 6 == pytest.approx(1 / 3)


@given(SEEDS)
def test_the_interval_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(25, 2)).round(seed % 3), columns=["x", "z"])
    values = rng.normal(-0.3, 1, 25)
    table.loc[values.argmin(), "x"] = np.nan
    values[np.nanargmin(table.x)] = values[table.z.argmin()] = -30  # so that the best is not everything
    best = max(
        values[column.between(*ends)].sum()
        for _, column in table.items()
        for ends in combinations_with_replacement(np.unique(column.dropna()), 2)
    )
    found = Intervals(table).best(values)
    assert total(found, table, values) == pytest.approx(best) if best > 0 else not found


@given(SEEDS)
def test_one_condition_that_matters_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.integers(0, 6, 400).astype(float), "kind": rng.choice(list("pqrs"), 400)})
    table.loc[rng.random(400) < 0.2, "x"] = np.nan
    masks = [table.x.isna(), *(table.x.between(*ends) for ends in combinations_with_replacement(range(6), 2))]
    masks += [table.kind.isin(np.array(list("pqrs"))[bits >> np.arange(4) & 1 == 1]) for bits in range(1, 15)]
    values = np.where(masks[rng.integers(len(masks))], 1, -1) + rng.normal(0, 0.5, 400)
    found = Conjunctions(table, depth=1).best(values)
    assert total(found, table, values) == pytest.approx(max(values[mask].sum() for mask in masks))


@given(SEEDS)
def test_the_best_radius_never_parts_equal_distances(seed):
    rng = np.random.default_rng(seed)
    distance, values = rng.integers(0, 6, 20).astype(float), rng.normal(size=20)
    best, limit = best_limit(distance, values)
    assert best == pytest.approx(values[distance <= limit].sum())
    assert best == pytest.approx(max(values[distance <= radius].sum() for radius in distance))


@given(st.floats(-1e9, 1e9), st.floats(1e-6, 1e6))
def test_a_round_cut_parts_the_same_rows(low, width):
    assert low <= roundest(low, low + width) < low + width


@pytest.mark.parametrize("family", PLANTED)
def test_without_noise_an_oracle_recovers_the_planted_group(family):
    X, _ = people(0, 3000)
    numbers, inside = X.drop(columns="kind"), PLANTED[family](X).to_numpy()
    oracles = {"conjunctions": Conjunctions(X, 4), "intervals": Intervals(numbers), "halfspaces": Halfspaces(numbers)}
    found = oracles.get(family, Balls(numbers, 0)).best(np.where(inside, 1.0, -1.0))
    assert (Group("", found).mask(X) != inside).sum() <= 0.03 * inside.sum()
    assert "d" not in {column for condition in found for column in condition.columns}


@pytest.mark.parametrize("family", PLANTED)
def test_a_planted_group_is_repaired_and_the_model_can_be_saved(family, tmp_path):
    (X, y), (new, truth) = people(1, 8000, family), people(2, 20_000, family)
    model = Prepend(groups=Groups(by=["kind"], search=family)).fit(X, y)
    plain = ERM().fit(X, y).score(new, truth)
    knowing = Prepend().fit(X, y, groups=PLANTED[family](X)).score(new, truth, groups=PLANTED[family](new))
    assert model.score(new, truth) - plain >= 0.8 * (knowing - plain) > 0.03
    assert model.trace()["found"][0] in set(model.deciding_rule(new))
    save_model(model, tmp_path / "model.rai")
    np.testing.assert_array_equal(load_model(tmp_path / "model.rai").predict(new), model.predict(new))


@pytest.mark.parametrize("family", PLANTED)
def test_nothing_is_found_where_nothing_is_planted(family):
    for seed in range(3):
        assert len(Prepend(groups=Groups(search=family)).fit(*people(seed, 1500)).rules_) == 1


def test_a_listed_group_that_explains_the_failure_comes_before_the_search():
    X, y = people(0, 4000)
    X["old"] = (3 * X.d + X.a > 0) ^ (X.kind == "q")
    model = Prepend(start="old", groups=Groups(by=["kind"], search="halfspaces")).fit(X, y)
    assert set(model.deciding_rule(X)) == {"start", "kind=q"}


def test_a_search_repairs_a_start_regresses_and_takes_a_finite_class():
    X, _ = people(3, 3000)
    inside = PLANTED["intervals"](X)
    y = X.a + 3 * inside + np.random.default_rng(0).normal(0, 0.3, len(X))
    X = X.assign(old=X.a, higher=X.a + 3)
    for learner in (
        ShakyPrepend(Linear(), start="old", groups=Groups(search="intervals", over=["C"])),
        GroupPrepend(hypotheses=["old", "higher"], loss="squared", groups=Groups(search="intervals")),
    ):
        assert (np.abs(learner.fit(X, y).predict(X) - X.a - 3 * inside) > 0.2).mean() < 0.01


@pytest.mark.parametrize("family", PLANTED)
def test_awkward_columns_and_few_rows_do_no_harm(family):
    for n in (4, 12, 400):
        X, y = people(0, n)
        X = X.assign(same=1.0, blank=np.nan, gaps=X.a.mask(X.b > 0), name=X.index.astype(str), flag=X.a > 0)
        X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(X.index, "D")
        y = np.r_[True, False, y[2:]]
        model = Prepend(groups=Groups(search=family)).fit(X, y, sample_weight=np.arange(n) % 5 != 4)
        np.testing.assert_array_equal(model.predict(X), ERM().fit(X, y, np.arange(n) % 5 != 4).predict(X))


def test_shapes_print_as_they_are_used():
    table = pd.DataFrame({"x": [0, 3, np.nan], "z": [1, 0, 0]})
    plane, ball = Halfspace(("x", "z"), (-1.0, 0.5), -2.0), Ball(("x", "z"), (0.0, 1.5), (2.0, 0.5))
    assert (str(plane), plane.mask(table).tolist()) == ("x - 0.5*z >= 2", [False, True, False])
    assert (str(ball), ball.mask(table).tolist()) == ("ball(x = 0 ± 2, z = 1.5 ± 0.5)", [True, False, False])


def test_the_command_line_searches_and_still_scores_the_listed_groups(rai_run):
    finished = rai_run("groups=conjunctions", "groups.by=[age]", "dataset.rows=6000", "n_jobs=1")
    assert finished.test.index.tolist() == ["ALL", "age<65", "age>=65"]
    assert finished.test.error.ALL < finished.test.erm_error.ALL - 0.05
    assert "use the model fitted on this group" in finished.out


@pytest.mark.parametrize(
    ("kind", "recipe", "message"),
    [
        (Prepend, {"search": "ball"}, "Did you mean 'balls'"),
        (Prepend, {"search": "balls", "over": ["kind"]}, "does not hold numbers"),
        (Prepend, {"search": "balls", "over": ["e"]}, "no column to search 'e'"),
        (Prepend, {"search": "conjunctions", "depth": 0}, "depth must be"),
        (MGLTree, {"search": "balls"}, "needs its groups listed"),
        (SleepingExperts, {"search": "balls"}, "needs its groups listed"),
    ],
)
def test_a_search_that_cannot_run_is_refused(kind, recipe, message):
    with pytest.raises(InputError, match=message):
        kind(groups=Groups(**recipe)).fit(*people(0, 50))
