"""Mixtures of overlapping groups inside a χ² ball: the one worst case without a closed form."""

import numpy as np
from scipy.optimize import nnls

from rai_cli.basics.arrays import Floats


def evenest_mixture(overlap: Floats) -> Floats:
    """The mixture λ with the least λ'Qλ."""
    # Least squares finds it up to scale: |Rλ|² + (Σλ − 1)² is least along the same ray, with R'R = Q.
    values, vectors = np.linalg.eigh(overlap)
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    size = len(overlap)
    mixture, _ = nnls(np.vstack([root, np.ones(size)]), np.append(np.zeros(size), 1), maxiter=30 * size)
    return mixture / mixture.sum()


def best_mixture(means: Floats, eta: float, sizes: Floats, ball: Floats) -> Floats:
    """Maximise <λ, means> − η·KL(λ ‖ sizes) over mixtures with λ'·ball·λ ≤ 1.

    Primal-dual Newton steps on the optimality conditions, with one unknown for each group.
    """
    scale = float(np.ptp(means)) + eta or 1.0
    means, eta, size = (means - means.max()) / scale, eta / scale, len(means)
    # The ball's slack is the last primal entry. The ball is a hair wider, so that it has an inside.
    primal, dual, offset = np.append(sizes, 1.0), np.ones(size + 1), 0.0
    system = np.zeros((size + 2, size + 2))
    system[:size, -1] = system[-1, :size] = 1
    for _ in range(200):
        mixture, slack, multiplier = primal[:-1], primal[-1], dual[-1]
        normal = 2 * ball @ mixture
        gradient = means - eta * np.log(mixture / sizes) - multiplier * normal - offset
        outside = mixture @ normal / 2 - (1 + 1e-14)
        gap = primal @ dual
        if max(gap, np.abs(mixture * (gradient + dual[:-1])).max() / (1 + multiplier)) < 1e-11 and (
            abs(outside + slack) * (1 + multiplier) < 1e-8 and outside < 1e-12
        ):
            break
        target = max(0.2 * gap, 1e-12) / (size + 1)
        ridge = 1e-14 * multiplier * np.diag(ball)  # one group may be the union of others
        system[:size, :size] = 2 * multiplier * ball + np.diag((eta + dual[:-1]) / mixture + ridge)
        system[:size, size] = system[size, :size] = normal
        system[size, size] = -slack / multiplier
        wanted = np.append(gradient + target / mixture, [-outside - target / multiplier, 1 - mixture.sum()])
        step = np.linalg.solve(system, wanted)
        primal_step = np.append(step[:size], (target - slack * step[size]) / multiplier - slack)
        dual_step = (target - dual * primal_step) / primal - dual
        length = 1 / max(1.0, -1.05 * min((primal_step / primal).min(), (dual_step / dual).min()))
        primal, dual = primal + length * primal_step, dual + length * dual_step
        offset += length * step[-1]
    else:
        raise ArithmeticError("The worst mixture of overlapping groups was not found in 200 steps.")
    return mixture / mixture.sum()
