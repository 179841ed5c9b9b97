"""The many-class solver against scikit-learn's optimum."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from rai_cli.hypotheses import Logistic
from rai_cli.hypotheses.solvers import multinomial

pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")  # by scikit-learn 1.10, the reference


def problem(n):
    X, y = make_classification(n, 90, n_informative=20, n_classes=12, n_clusters_per_class=1, random_state=0)
    assert multinomial.suits(X, 12)
    return X + 3, y, np.random.default_rng(0).exponential(size=n)


def objective(model, X, y, weights):
    loss = log_loss(y, model.predict_proba(X.astype(float)), sample_weight=weights)
    return loss + (model.coef_**2).sum() / (2 * model.C * weights.sum())


@pytest.mark.parametrize("n", [60, 1500])
def test_reaches_the_optimum(n):
    X, y, weights = problem(n)
    best = objective(LogisticRegression(C=0.1, solver="newton-cg", tol=1e-9).fit(X, y, weights), X, y, weights)
    for kind, tol, within in [(float, 1e-10, 1e-7), (np.float32, 1e-8, 1e-5), (np.float32, None, 3e-3)]:
        ours = Logistic(C=0.1, tol=tol).fit(X.astype(kind), y, weights)
        assert objective(ours, X, y, weights) == pytest.approx(best, abs=within)


def test_columns_that_are_constant_or_on_other_scales():
    X, y, weights = problem(1000)
    X[:, 0], X[:, 1], X[:, 2], X[:, 3] = 0, 1e4 * X[:, 1], y == 3, 1e-3 * X[:, 3]
    best = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-9).fit(X, y, weights)
    for kind in (float, np.float32):
        ours = Logistic(C=0.1).fit(X.astype(kind), y, weights)
        assert objective(ours, X, y, weights) == pytest.approx(objective(best, X, y, weights), abs=3e-3)


def test_fewer_rows_than_features_from_a_start_outside_their_span():
    X, y, weights = problem(1500)
    neighbour = Logistic(C=0.1).fit(X, y)
    X, y, weights = X[:50], y[:50], weights[:50]
    best = LogisticRegression(C=0.1, solver="newton-cg", tol=1e-10).fit(X, y, weights)
    ours = Logistic(C=0.1, tol=1e-12).fit_tallies(X, np.eye(12)[y] * weights[:, None], neighbour)
    np.testing.assert_allclose(ours.coef_, best.coef_, atol=1e-5)
