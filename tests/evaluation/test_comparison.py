import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import ttest_1samp

from rai_cli.evaluation.comparison import Difference, PairedRows, from_interval, judge, over_seeds
from rai_cli.evaluation.summary import summarise
from rai_cli.groups.membership import Membership
from rai_cli.groups.rules import Group
from rai_cli.metrics.intervals import paired_interval
from rai_cli.metrics.moments import GroupedRows


def disjoint(sizes):
    """Names, cells and memberships of ALL and groups of these sizes."""
    holds = np.vstack([np.ones(len(sizes), dtype=bool), np.eye(len(sizes), dtype=bool)])
    return ["ALL", *(f"g{k}" for k in range(len(sizes)))], np.repeat(np.arange(len(sizes)), sizes), holds


def paired(ours, theirs, names, cell, holds, weights=None, **options):
    membership = Membership(tuple(map(Group, names)), cell.astype(int), holds)
    return PairedRows(ours, theirs, GroupedRows(membership, weights), **options)


def draw(rng, ours, theirs, cell):
    """Two models that err on the same rows, but for a tenth."""
    luck = rng.random(len(cell))
    other = np.where(rng.random(len(cell)) < 0.1, rng.random(len(cell)), luck)
    return (luck < np.take(ours, cell)).astype(np.uint8), (other < np.take(theirs, cell)).astype(np.uint8)


@given(st.integers(0, 10_000))
def test_tallied_rows_give_what_plain_rows_do(seed):
    rng = np.random.default_rng(seed)
    holds = rng.random((4, 6)) < 0.5
    holds[0] = True
    cell = rng.integers(6, size=80).astype(np.uint8)
    a, b = rng.integers(2, size=(2, 80)).astype(np.uint8)
    tallied = paired(a, b, "ABCD", cell, holds)
    weighted = paired(a, b, "ABCD", cell, holds, weights=np.full(80, 7.0))
    low, high = tallied.by_group.limits(0.95)
    for g, rows in enumerate(holds[:, cell]):
        gaps = a[rows].astype(float) - b[rows]
        expected = (gaps.mean(), *paired_interval(gaps.mean(), gaps.var(), len(gaps))) if len(gaps) else [np.nan] * 3
        np.testing.assert_allclose((tallied.by_group.value[g], low[g], high[g]), expected, atol=1e-12)
    np.testing.assert_allclose(weighted.by_group.limits(0.95), (low, high), atol=1e-12)
    low, high = tallied.worst.limits(0.95)
    assert low <= tallied.worst.value <= high


def test_unbounded_losses_get_the_paired_t_interval():
    a, b = np.random.default_rng(0).exponential(size=(2, 30))
    low, high = paired(a, b, *disjoint([30]), most=np.inf).by_group.limits(0.95)
    np.testing.assert_allclose((low[0], high[0]), stats.ttest_rel(a, b).confidence_interval())


@pytest.mark.parametrize(
    ("sizes", "ours", "theirs"),
    [
        ([165, 575, 232, 1193], [0.315] * 4, [0.315] * 4),
        ([300] * 20, [0.2] * 20, [0.26] + [0.1] * 19),
        ([3, 8, 2000], [0.6, 0.1, 0.2], [0.1, 0.1, 0.2]),
    ],
)
def test_the_interval_of_the_worst_group_covers(sizes, ours, theirs):
    rng, (names, cell, holds) = np.random.default_rng(0), disjoint(sizes)
    limits = np.array(
        [paired(*draw(rng, ours, theirs, cell), names, cell, holds).worst.limits(0.95) for _ in range(300)]
    )
    truth = max(ours) - max(theirs)
    assert np.mean((limits[:, 0] <= truth) & (truth <= limits[:, 1])) >= 0.94


def test_pairing_finds_a_gain_in_the_worst_group_that_separate_intervals_miss():
    rng, (names, cell, holds) = np.random.default_rng(1), disjoint([2000] * 4)
    a, b = draw(rng, [0.265, 0.1, 0.1, 0.1], [0.3, 0.1, 0.1, 0.1], cell)
    [verdict] = judge([paired(a, b, names, cell, holds).worst])[0].values()
    assert verdict.figures[-1] == "better"
    ours, theirs = (stats.binomtest(int(each[:2000].sum()), 2000).proportion_ci(1 - 0.05 / 5) for each in (a, b))
    assert ours.high > theirs.low


def test_among_many_equal_groups_some_stand_out_but_hardly_any_is_clear():
    rng, (names, cell, holds) = np.random.default_rng(2), disjoint([400] * 60)
    rates = [0.3] * 60
    trials = [judge([paired(*draw(rng, rates, rates, cell), names, cell, holds).by_group])[0] for _ in range(150)]
    assert np.mean([any(not v.is_noise for v in trial.values()) for trial in trials]) > 0.5
    assert np.mean([any(v.is_clear for v in trial.values()) for trial in trials]) <= 0.06


def seeds(values, margin):
    return [from_interval(["g"], *(np.array([value + side * margin]) for side in (0, -1, 1))) for value in values]


def test_more_splits_of_the_same_rows_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(0.01, 0.002, 100)
    low, high = over_seeds(seeds(values, 0.02), independent=False).limits(0.95)
    np.testing.assert_allclose(high - low, 0.04)


@pytest.mark.parametrize(("count", "margin", "independent"), [(20, 5.0, True), (20, 0.001, False), (3, 0.0, False)])
def test_the_spread_of_seeds_decides_for_fresh_data_or_where_it_is_wider(count, margin, independent):
    values = np.random.default_rng(0).normal(size=count)
    limits = over_seeds(seeds(values, margin), independent).limits(0.95)
    np.testing.assert_allclose(np.ravel(limits), stats.ttest_1samp(values, 0).confidence_interval())


def test_a_group_counts_only_in_the_seeds_that_have_it():
    def seed(names, values):
        return Difference(names, np.array(values), lambda level: (np.array(values) - 1, np.array(values) + 1))

    [verdicts] = judge([over_seeds([seed("abc", [1, np.nan, np.nan]), seed("ba", [5.0, 3])], False)])
    assert {name: (v.value, v.low) for name, v in verdicts.items()} == {"a": (2, 1), "b": (5, 4)}


def test_a_vote_that_varies_between_seeds_gets_students_interval():
    votes = np.array([0.2, 0.4, 0.3, 0.5, 0.25])
    errors = pd.DataFrame({"algo": "rai_fw", "seed": range(5), "split": "test", "group": "ALL", "n": 10_000})
    errors = errors.assign(error=0.3, ci_low=0.29, ci_high=0.31)
    errors = errors.assign(vote_error=votes, vote_low=votes - 0.01, vote_high=votes + 0.01)
    [row] = summarise(errors).itertuples()
    assert (row.vote_low, row.vote_high) == pytest.approx(ttest_1samp(votes, 0).confidence_interval())


def test_a_tiny_group_is_not_the_worst_of_a_pair():
    names, cell, holds = disjoint([2, 500])
    ours, theirs = (cell == 0).astype(np.uint8), (np.arange(502) % 5 == 0).astype(np.uint8)
    worst = paired(ours, theirs, names, cell, holds, eligible=np.array([True, False, True])).worst
    assert worst.value[0] == pytest.approx(2 / 502 - theirs.mean()) and worst.limits(0.95)[1] < 0


def test_paired_intervals_count_clusters():
    rng, missed = np.random.default_rng(0), np.zeros((2, 2))
    for _ in range(200):
        cluster = np.repeat(np.arange(150), rng.integers(1, 30, 150))
        ours, theirs = (rng.random((2, 150)) < 0.3)[:, cluster].astype(np.uint8)
        membership = Membership(tuple(map(Group, "Aab")), rng.integers(2, size=len(cluster)), disjoint([1, 1])[2])
        for place, known in enumerate([cluster, None]):
            rows = PairedRows(ours, theirs, GroupedRows(membership, None, known))
            missed[place] += [
                not low[0] <= 0 <= high[0] for low, high in (rows.by_group.limits(0.95), rows.worst.limits(0.95))
            ]
    assert missed[0].max() <= 14 and missed[1].min() > 60
