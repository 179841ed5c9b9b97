import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from rai_cli.errors import InputError
from rai_cli.hypotheses.stump import Stump


def least_error(X, y, weights, features):
    return min(
        weights @ (np.where(X[:, feature] <= threshold, low, high) != y)
        for feature in features
        for threshold in X[:, feature]
        for low in set(y)
        for high in set(y)
    )


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("feature", [None, 1])
def test_matches_brute_force(layout, feature):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.integers(-3, 4, (25, 3)) * (rng.random((25, 3)) < 0.7).astype(float)
        y, weights = rng.integers(0, 2 + seed % 3, 25), rng.random(25) * (rng.random(25) < 0.9)
        stump = Stump(feature).fit(layout(X), y, sample_weight=weights)
        best = least_error(X, y, weights, range(3) if feature is None else [feature])
        assert weights @ (stump.predict(layout(X)) != y) == pytest.approx(best)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_separates_neighbouring_floats(kind):
    low = np.nextafter(kind(1), kind(2))
    X = np.array([[low], [np.nextafter(low, kind(2))]])
    assert Stump().fit(X, ["a", "b"]).predict(X).tolist() == ["a", "b"]


def test_refuses_a_feature_that_is_not_there():
    with pytest.raises(InputError, match="from 0 to 0"):
        Stump(feature=3).fit([[0], [1]], [0, 1])


def test_is_a_scikit_learn_estimator():
    check_estimator(Stump(), on_skip=None)
