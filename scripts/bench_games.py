"""Times the games beside the plain way of doing the same job, in CPU seconds on one thread.

python scripts/bench_games.py steps
python scripts/bench_games.py compas logistic --data-dir DIR
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from rai_cli import Logistic, RAIGame
from rai_cli.basics.arrays import Array, Floats
from rai_cli.datasets import cifar, compas
from rai_cli.datasets.dataset import Dataset
from rai_cli.risks import ChiSquare, CVaR

MEMBERS = 5


def timed(job: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[float, Any]:
    """The median CPU time of a job, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = job(*arguments)
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), result


def cvxpy_step(risk: CVaR | ChiSquare, losses: Floats, eta: float) -> tuple[float, Floats]:
    """The smoothed risk and its weights. These have mean 1, the scale on which Clarabel converges best."""
    n = len(losses)
    weights = cp.Variable(n, nonneg=True)
    limit = weights <= 1 / risk.alpha if isinstance(risk, CVaR) else cp.norm(weights) <= np.sqrt(n / risk.alpha)
    entropy = eta * cp.sum(cp.entr(weights)) if eta else 0
    problem = cp.Problem(cp.Maximize(losses @ weights + entropy), [cp.sum(weights) == n, limit])
    return problem.solve(cp.CLARABEL, max_threads=1) / n, weights.value


def cvxpy_game(X: Floats, y: Array) -> tuple[list[LogisticRegression], Floats]:
    """The authors' Frank-Wolfe loop: in each round, one solve for the weights and ten for the line search."""
    risk, eta = ChiSquare(0.95), 10 * np.sqrt(np.log(MEMBERS) / (2 * MEMBERS * np.log(len(y))))
    members, q = [LogisticRegression().fit(X, y)], np.ones(1)
    mixed = 1.0 * (members[0].predict(X) != y)
    while len(members) < MEMBERS:
        members.append(LogisticRegression().fit(X, y, cvxpy_step(risk, mixed, eta)[1]))
        direction = (members[-1].predict(X) != y) - mixed
        steps = np.linspace(0.1, 1, 10)
        step = steps[np.argmin([cvxpy_step(risk, mixed + each * direction, eta)[0] for each in steps])]
        mixed, q = mixed + step * direction, np.append((1 - step) * q, step)
    return members, q


def parts(data: Dataset) -> list[Array]:
    y = data.table[data.label].astype("category").cat.codes.to_numpy()
    return [each[rows] for rows in data.split(0) for each in (data.features, y)]


def bench_steps(_: str | None) -> None:
    rng, n = np.random.default_rng(0), 45_000
    members = rng.random((n, MEMBERS)) < rng.beta(1, 3, (n, 1))
    cases = {"five members": members @ rng.dirichlet(np.ones(MEMBERS)), "all distinct": rng.random(n)}
    for case, losses in cases.items():
        for risk in (CVaR(0.7), ChiSquare(0.95)):
            for eta in (0.0, 0.1):
                ours, _ = timed(risk.worst_case, losses, eta, repeats=21)
                theirs, (value, _) = timed(cvxpy_step, risk, losses, eta)
                print(
                    f"Weight step, {case}, {type(risk).__name__:9} eta={eta}: {ours * 1e3:5.2f} ms, cvxpy "
                    f"{theirs:4.2f} s, {theirs / ours:4.0f}x; values {abs(risk.value(losses, eta) - value):.0e} apart"
                )


def bench_compas(data_dir: str | None) -> None:
    X, y, X_test, y_test = parts(compas.load("rai", "is_recid", False, 0.3, 42, data_dir=data_dir, download=False))
    ours, game = timed(RAIGame(rounds=MEMBERS, tol=0).fit, X, y, repeats=7)
    theirs, (members, q) = timed(cvxpy_game, X, y)
    our_error = np.abs(game.predict_proba(X_test)[:, 1] - y_test).mean()
    their_error = q @ [(member.predict(X_test) != y_test).mean() for member in members]
    print(
        f"COMPAS, {len(game.upper_bounds_)} rounds: {ours * 1e3:.0f} ms, the cvxpy loop {theirs:.1f} s, "
        f"{theirs / ours:.0f}x; test errors {our_error:.4f} and {their_error:.4f}"
    )


def bench_logistic(data_dir: str | None) -> None:
    for length in (2.0, None):
        X, y, *_ = parts(cifar.load("cifar100", length=length, data_dir=data_dir, download=False))
        weights = np.random.default_rng(0).gamma(4, 1 / 4, len(y))
        figures = []
        for model in (Logistic(), LogisticRegression()):
            seconds, _ = timed(model.fit, X, y, weights)
            loss = log_loss(y, model.predict_proba(X), sample_weight=weights)
            figures.append((seconds, loss + (model.coef_**2).sum() / (2 * weights.sum())))
        (ours, our_objective), (theirs, their_objective) = figures
        print(
            f"Weighted CIFAR-100 fit, length={length}: {ours:.1f} s, scikit-learn {theirs:.1f} s, "
            f"{theirs / ours:.1f}x; objectives {our_objective:.5f} and {their_objective:.5f}"
        )


def main() -> None:
    benchmarks = {"steps": bench_steps, "compas": bench_compas, "logistic": bench_logistic}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmarks", nargs="+", choices=benchmarks)
    parser.add_argument("--data-dir")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|__main__")  # the peers' accuracy is printed instead
    with threadpool_limits(1):
        for name in options.benchmarks:
            benchmarks[name](options.data_dir)


if __name__ == "__main__":
    main()
