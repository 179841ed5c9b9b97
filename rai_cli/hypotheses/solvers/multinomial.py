"""The logistic solver for many classes on dense features, where a Hessian for each class costs too much.

It is L-BFGS. The preconditioner gives each class its own centre and curvature, and all of them one shape.
Like `newton`, it keeps to NumPy's BLAS.
"""

from dataclasses import replace

import numpy as np

from rai_cli.basics.arrays import Floats, Matrix
from rai_cli.hypotheses.solvers.lbfgs import Memory, Preconditioner, Secant
from rai_cli.hypotheses.solvers.newton import LogisticProblem

_BLOCK = 2048  # rows at a time, so that their scores stay in the cache
_MEMORY = 30
_THINNING = 5  # a cold fit takes its first steps on one row in so many
_THINNED_STEPS = 6
_WORTH_NARROWING = 0.7  # rows for each feature


def suits(X: Matrix, n_classes: int) -> bool:
    """Whether a problem is large enough to need this solver, and narrow enough to factorise its shape."""
    return isinstance(X, np.ndarray) and suits_shape(X.shape[1], n_classes)


def suits_shape(width: int, n_classes: int) -> bool:
    return n_classes > 2 and width * n_classes > 1_000 and width <= 2_100


def in_single_precision(X: Floats) -> Floats:
    """Twice as quick to multiply by. Not if rounding would blur a feature, as with a year or a huge amount."""
    low, high = X.min(axis=0), X.max(axis=0)
    size = np.maximum(-low, high)
    is_safe = ((size <= 100 * (high - low)) | (low == high)).all() and size.max() < 1e3
    return X.astype(np.float32, copy=False) if is_safe else X


def solve(problem: LogisticProblem, start: Floats, tol: float, max_iter: int) -> tuple[Floats, int]:
    """Coefficients whose mean loss is within about `tol` of the optimum, and the number of iterations."""
    X, tallies = problem.X, problem.tallies
    if len(X) < _WORTH_NARROWING * X.shape[1] and not np.any(problem.centre):
        # The penalty keeps the slopes in the span of the rows, so the problem is only as wide as they are many.
        span = np.linalg.qr(X.T).Q
        solution, iterations = solve(replace(problem, X=X @ span, centre=0.0), _turned(span.T, start), tol, max_iter)
        return _turned(span, solution), iterations
    shape = _Shape(problem)
    if not start[:-1].any() and len(X) > 20 * _THINNING * tallies.shape[1]:
        rows = np.random.default_rng(0).choice(len(X), len(X) // _THINNING, replace=False)
        if tallies[rows].any(axis=0).all():
            thinned = LogisticProblem(X[rows], tallies[rows], problem.ridge, problem.centre)
            start, _ = _descend(_Objective(thinned), shape, start, 100 * tol, _THINNED_STEPS)
    return _descend(_Objective(problem), shape, start, tol, max_iter)


def _turned(rotation: Floats, coefficients: Floats) -> Floats:
    return np.vstack([rotation @ coefficients[:-1], coefficients[-1]])


class _Objective:
    """A problem laid out by class, which makes the softmax a few passes over whole rows of memory."""

    def __init__(self, problem: LogisticProblem) -> None:
        self.problem = problem
        self.blocks = []
        for start in range(0, len(problem.X), _BLOCK):
            rows = slice(start, start + _BLOCK)
            targets = problem.targets[rows].T.copy()
            self.blocks.append((problem.X[rows], problem.totals[rows, 0], targets))

    def at(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """The value, the gradient, and each class's curvature summed over the rows of each label."""
        problem = self.problem
        by_class = coefficients.T.astype(problem.X.dtype, order="C")
        away = coefficients - problem.centre
        gradient = problem.penalty * away
        value = float(np.vdot(gradient, away)) / 2
        curvature = np.zeros((len(by_class),) * 2)
        for X, totals, targets in self.blocks:
            scores = by_class[:, :-1] @ X.T
            scores += by_class[:, -1:]
            scores -= scores.max(axis=0)
            value -= float(np.vdot(targets, scores))
            chance = np.exp(np.maximum(scores, -30, out=scores), out=scores)  # denormals are slow
            sums = chance.sum(axis=0)
            value += float(totals @ np.log(sums))
            chance /= sums
            curvature += (chance - chance * chance) @ targets.T
            chance *= totals
            chance -= targets
            gradient[:-1] += (chance @ X).T
            gradient[-1] += chance.sum(axis=1)
        return value, gradient, curvature


class _Shape:
    """The rows as one cloud for each label: the clouds' means, and the principal axes that they share."""

    def __init__(self, problem: LogisticProblem) -> None:
        X, targets = problem.X, problem.targets
        means = targets.T @ X / targets.sum(axis=0)[:, None]
        some = slice(None, None, max(1, len(X) // (20 * X.shape[1])))
        totals = problem.totals[some] + problem.totals.mean() / 10
        within = (X[some] - means[targets[some].argmax(axis=1)]) * np.sqrt(totals / totals.sum())
        spreads, self.axes = np.linalg.eigh(within.T @ within)
        self.means = self.axes.T @ means.T
        # With few rows for each feature the clouds' own spread is too thin a guide, and that of their means joins it.
        between = self.means.var(axis=1) * min(1, X.shape[1] / len(X))
        self.spreads = np.maximum(spreads, 1e-6 * spreads[-1]) + between

    def preconditioner(self, curvature: Floats, ridge: float, last: Secant | None) -> Preconditioner:
        """Scaled to the curvature along the last step. Before that, down: it leaves out that between classes."""
        curvature = (curvature + 1e-6 * curvature.mean() + 1e-12).astype(self.axes.dtype)
        by_class = curvature.sum(axis=1)
        centres = self.means @ curvature.T / by_class
        diagonal = self.spreads[:, None] * by_class + ridge

        def centred(gradient: Floats) -> Floats:
            return self.axes.T @ gradient[:-1] - centres * gradient[-1]

        scale = 0.25
        if last is not None:
            change = last.change.reshape(-1, len(by_class))
            scale = last.curvature / float((centred(change) ** 2 / diagonal).sum() + (change[-1] ** 2 / by_class).sum())

        def precondition(gradient: Floats) -> Floats:
            slopes = centred(gradient) / diagonal
            return scale * np.vstack([self.axes @ slopes, gradient[-1] / by_class - (centres * slopes).sum(axis=0)])

        return precondition


def _descend(
    objective: _Objective, shape: _Shape, coefficients: Floats, tol: float, max_iter: int
) -> tuple[Floats, int]:
    problem = objective.problem
    good_enough = 2 * tol * float(problem.totals.sum())
    value, gradient, curvature = objective.at(coefficients)
    memory = Memory(_MEMORY, problem.X.dtype)
    for iteration in range(max_iter):
        last = memory.pairs[-1] if memory.pairs else None
        direction = memory.direction(gradient, shape.preconditioner(curvature, problem.ridge, last))
        decrement = -float(np.vdot(gradient, direction))
        if decrement * (1 if last else 100) <= good_enough:  # without a memory the estimate is rough
            return coefficients + direction, iteration + 1
        length, rounding = 1.0, 30 * np.finfo(problem.X.dtype).eps * value
        for _ in range(40):
            reached, updated, curvature = objective.at(coefficients + length * direction)
            if reached <= value - 1e-4 * length * decrement + rounding:
                break
            length *= np.clip(length * decrement / (2 * (reached - value + length * decrement)), 0.1, 0.6)
        memory.remember(length * direction, updated - gradient)
        coefficients, value, gradient = coefficients + length * direction, reached, updated
    return coefficients, max_iter
