import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, KFold, ShuffleSplit, train_test_split

from rai_cli import Prepend
from rai_cli.errors import InputError
from rai_cli.splits.splitter import Splitter

SIZES, SEEDS = st.sampled_from([0.1, 0.2, 0.3, 1 / 3, 0.7]), st.integers(0, 2**32 - 1)


def lists(parts):
    return [part.tolist() for part in parts]


@given(st.integers(20, 3_000), SIZES, SEEDS)
def test_a_random_split_is_that_of_scikit_learn(n, size, seed):
    expected = train_test_split(np.arange(n), test_size=size, random_state=seed)
    assert lists(Splitter(n).hold_out(size, seed)) == lists(expected)


@given(st.integers(50, 3_000), SIZES, SEEDS)
def test_a_split_of_clusters_is_that_of_scikit_learn(n, size, seed):
    cluster = np.random.default_rng(seed).integers(n // 3, size=n)
    expected = next(GroupShuffleSplit(1, test_size=size, random_state=seed).split(cluster, groups=cluster))
    assert lists(Splitter(n, cluster).hold_out(size, seed)) == lists(expected)


@given(st.integers(2, 200), SIZES, SEEDS)
def test_the_latest_rows_are_held_out_as_near_to_the_share_as_ties_allow(moments, size, seed):
    time = np.random.default_rng(seed).integers(moments, size=400)
    kept, held = Splitter(400, time=time).hold_out(size, seed)
    assert time[kept].max() < time[held].min() and len(kept) + len(held) == 400
    nearest = min(abs((time > cut).mean() - size) for cut in np.unique(time)[:-1])
    assert abs(len(held) / 400 - size) == pytest.approx(nearest)


@given(st.integers(2, 6), SEEDS)
def test_folds_spread_each_stratum_evenly_and_part_no_cluster(count, seed):
    rng = np.random.default_rng(seed)
    cluster = rng.integers(150, size=500)
    strata = rng.integers(4, size=150)[cluster]
    rows = pd.DataFrame({"fold": Splitter(500, cluster).folds(count, seed, strata), "stratum": strata})
    assert rows.groupby(cluster).fold.nunique().max() == 1
    people = rows.groupby(cluster).first()
    assert np.ptp(pd.crosstab(people.stratum, people.fold).to_numpy(), axis=1).max() <= 1


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=900), "side": rng.choice(["a", "b"], 900), "who": np.arange(900) // 3})
    return X, (X.x > 0) ^ (X.side == "a")


def test_an_estimator_cross_fits_on_the_folds_of_its_cv(people):
    X, y = people
    pairs = list(GroupKFold(4).split(X, y, X.who))
    by_splitter, by_pairs, usual = (
        Prepend(groups=["side"], cluster="who", cv=cv).fit(X, y) for cv in (GroupKFold(4), pairs, None)
    )
    assert by_splitter.trace() == by_pairs.trace() != usual.trace()
    assert by_splitter.score(X.drop(columns="who"), y) > 0.97


@pytest.mark.parametrize(
    ("cv", "message"),
    [(KFold(3, shuffle=True, random_state=0), "parts the rows"), (ShuffleSplit(3), "each row out once")],
)
def test_a_cv_that_would_leak_is_refused(cv, message, people):
    with pytest.raises(InputError, match=message):
        Prepend(groups=["side"], cluster="who", cv=cv).fit(*people)
