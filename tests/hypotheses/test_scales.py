"""The solvers end at their optimum whatever the columns' scales, or warn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor

from rai_cli import ERM, Linear, Logistic

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def objective(scores, y, penalty):
    scores = np.column_stack([np.zeros(len(y)), scores]) if scores.shape[1] == 1 else scores
    return ((logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]).sum() + penalty / 2) / len(y)


def optimum(X, y, steps):
    """Newton's method with the whole Hessian, on standardised columns."""
    middle, count = np.median(X, axis=0), y.max() + 1
    scale = np.quantile(abs(X - middle), 0.8, axis=0) + 1e-9
    Z, ridge = np.column_stack([(X - middle) / scale, np.ones(len(X))]), np.append(scale**-2, 0)[:, None]
    width = 1 if count == 2 else count
    W, targets = np.zeros((Z.shape[1], width)), np.eye(count)[y][:, -width:]

    def value(W):
        return objective(Z @ W, y, (ridge * W**2).sum())

    for _ in range(steps):
        P = softmax(np.pad(Z @ W, ((0, 0), (count - width, 0))), axis=1)[:, -width:]
        blocks = [[Z.T @ (Z * (P[:, [a]] * ((a == b) - P[:, [b]]))) for b in range(width)] for a in range(width)]
        hessian, gradient = np.block(blocks) + np.diag(np.tile(ridge[:, 0], width)), Z.T @ (P - targets) + ridge * W
        size = np.sqrt(hessian.diagonal())
        step = np.linalg.solve(hessian / np.outer(size, size) + 1e-13 * np.eye(len(size)), gradient.T.ravel() / size)
        W = min((W - each * (step / size).reshape(width, -1).T for each in (4, 1, 0.5, 0.1, 0.01, 0)), key=value)
    return value(W)


def distorted(X, kind, rng):
    X = X * 10.0 ** rng.integers(-3, 8, X.shape[1]) if kind == "scales" else X.copy()
    if kind == "offset":
        X[:, 1] += 10.0 ** rng.integers(3, 10)
    if kind == "one cell":
        X[rng.integers(len(X)), 0] = rng.choice([-1, 1]) * 10.0 ** rng.integers(3, 11)
    return X * np.where(np.arange(X.shape[1]) == 4, 60, 0.3) if kind == "mild" else X


@pytest.mark.parametrize("kind", ["scales", "offset", "one cell", "mild"])
@pytest.mark.parametrize(("seed", "classes", "width"), [(0, 2, 5), (1, 2, 5), (2, 3, 5), (3, 5, 5), (4, 12, 85)])
def test_logistic_reaches_the_optimum(seed, classes, width, kind):
    rng = np.random.default_rng([seed, len(kind)])
    X = rng.normal(size=(500, width))
    y = (X[:, :3] @ rng.normal(size=(3, classes)) + rng.gumbel(size=(500, classes))).argmax(axis=1)
    y[:classes], X = range(classes), distorted(X, kind, rng)
    model = Logistic().fit(sparse.csr_matrix(X) if seed == 1 else X, y)
    reached = objective(X @ model.coef_.T + model.intercept_, y, (model.coef_**2).sum())
    assert reached <= optimum(X, y, 60 if width < 50 else 12) + (1e-5 if width < 50 else 1e-3)


@pytest.mark.parametrize("spread", [1, 1e5])
def test_digits_beside_a_column_near_a_million(spread):
    X, y = load_digits(return_X_y=True)
    noise = np.random.default_rng(0).normal(size=(len(X), 41))
    X = np.column_stack([X, noise[:, 1:], 1e6 + spread * noise[:, 0]])
    assert ERM().fit(X, y).score(X, y) == 1
    with pytest.warns(ConvergenceWarning, match="short of its optimum"):
        Logistic(max_iter=2).fit(X, y)


@pytest.mark.parametrize("kind", ["scales", "offset", "mild"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_linear_reaches_the_optimum(kind, form):
    rng = np.random.default_rng(len(kind))
    plain = rng.normal(size=(300, 5))
    y, X = plain @ rng.normal(size=5) + rng.laplace(size=300), distorted(plain, kind, rng)
    best = np.linalg.lstsq(design := np.column_stack([plain, np.ones(300)]), y, rcond=None)[0]
    squared, absolute = (Linear(1e-9, loss).fit(form(X), y).predict(X) - y for loss in ("squared", "absolute"))
    assert np.mean(squared**2) == pytest.approx(np.mean((design @ best - y) ** 2), rel=1e-6)
    median = QuantileRegressor(alpha=0).fit(plain, y).predict(plain)
    assert np.abs(absolute).mean() == pytest.approx(np.abs(median - y).mean(), rel=1e-3)
