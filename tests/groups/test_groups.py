from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rai_cli import ALL, Condition, Group, Groups, Membership
from rai_cli.errors import InputError

PEOPLE = pd.DataFrame(
    {
        "sex": pd.Categorical(["f", "m", "f", None, "m", "f"]),
        "age": [20, 30, 70, 50, np.nan, 65],
        "home town": ["Côte d'Or", "R & D", "a, b", "Côte d'Or", "R & D", "x"],
        "paid": [1, 0, 1, 1, 0, 0],
    }
)


def members(recipe, **context):
    return {g.name: np.flatnonzero(g.mask(PEOPLE)).tolist() for g in recipe.form(PEOPLE, **context)}


def test_values_and_bins_partition_the_rows_with_missing_values_as_a_group():
    assert members(Groups(by=["SEX"], bins={"age": [30, 65]})) == {
        "ALL": [0, 1, 2, 3, 4, 5],
        "sex=f": [0, 2, 5],
        "sex=m": [1, 4],
        "sex=(missing)": [3],
        "age<30": [0],
        "30<=age<65": [1, 3],
        "age>=65": [2, 5],
        "age=(missing)": [4],
    }


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("age > 30 and sex == f", [2, 5]),
        ("age>=30&sex=m", [1]),
        ("age != 20", [1, 2, 3, 5]),
        ("age is missing", [4]),
        ("sex not in [f]", [1, 4]),
        ("home town == Côte d'Or AND age<50", [0]),
        ("'home town' in ['a, b', \"R & D\"]", [1, 2, 4]),
        ("age in (20, 65)", [0, 5]),
    ],
)
def test_rules(rule, rows):
    assert members(Groups(rules={"g": rule}))["g"] == rows


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (Groups(rules={"g": "__import__('os').getcwd()"}), "Cannot read the group rule"),
        (Groups(rules={"g": "age > 60 or age < 25"}), "Cannot read the group rule"),
        (Groups(rules={"g": "18 <= age < 65"}), "Cannot read the group rule"),
        (Groups(rules={"g": "age > old"}), "cannot compare it with 'old'"),
        (Groups(rules={"g": "sex == female"}), "'g' is empty.*are f, m"),
        (Groups(rules={"ALL": "age > 1"}), "Two groups are named 'ALL'"),
        (Groups(by=["sexe"]), "Did you mean 'sex'"),
        (Groups(bins={"age": [50, 30]}), "rising numbers"),
        (Groups(bins={"sex": [1]}), "cannot be tested"),
        (Groups(by=["sex"], order=0), "groups.order"),
    ],
)
def test_bad_recipes_name_the_cause(recipe, message):
    with pytest.raises(InputError, match=message):
        Membership.of(recipe.form(PEOPLE), PEOPLE)


def test_limits():
    table = pd.DataFrame({"x": np.arange(100.0), "a": list(map(str, range(100))), "b": list(map(str, range(100)))})
    with pytest.raises(InputError, match="needs bins"):
        Groups(by=["x"]).form(table)
    with pytest.raises(InputError, match="more than 5,000 groups"):
        Groups(by=["a", "b"], order=2).form(table)


def test_intersections_list_empty_groups_and_a_hierarchy_nests():
    crossed = members(Groups(by=["sex", "paid", "home town"], order=3))
    assert len(crossed) == (1 + 3) * (1 + 2) * (1 + 4)
    assert crossed["sex=f & paid=1"] == [0, 2]
    assert crossed["sex=m & paid=1"] == []
    nested = [set(rows) for rows in members(Groups(by=["sex", "paid"], nested=True)).values()]
    assert all(a <= b or b <= a or not a & b for a, b in product(nested, nested))


def test_usual_groups_give_way_to_by_and_the_label_is_recognised():
    usual = {"band": {"old": "age > 60"}, "sex": None}
    assert list(members(Groups(), usual=usual))[:3] == ["ALL", "old", "sex=f"]
    assert list(members(Groups(by=["band"]), usual=usual)) == ["ALL", "old"]
    groups = Groups(by=["band"], classes=True).form(PEOPLE, usual, label="paid")
    assert [g.name for g in groups if g.uses_label] == ["paid=0", "paid=1"]
    assert Groups(known=["band"]).known_among(groups) == [0, 1]


@given(st.integers(1, 200), st.integers(0, 60), st.integers(0, 10**6))
def test_cells_reproduce_every_mask_and_sum(n, k, seed):
    rng = np.random.default_rng(seed)
    masks = rng.random((n, k)) < rng.random(k)
    table = pd.DataFrame(masks).add_prefix("g")
    membership = Membership.of([ALL, *(Group(name, (Condition(name, "==", True),)) for name in table)], table)
    expected = np.column_stack([np.ones(n, bool), masks])
    values = rng.normal(size=n)
    np.testing.assert_array_equal(membership.matrix(), expected)
    np.testing.assert_array_equal(membership.sizes, expected.sum(axis=0))
    np.testing.assert_allclose(membership.sum_by_group(values), values @ expected, atol=1e-9)
