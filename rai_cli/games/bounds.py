"""Bounds on a game's value, round by round."""

import numpy as np

from rai_cli.basics.arrays import Floats
from rai_cli.games.adversary import Adversary
from rai_cli.games.solver import Solver


class Bounds:
    """Any mixture's risk is an upper bound. For any w in the set, the least <w, l> of a model is a lower one.

    Only an exact learner knows that least loss over its whole class. For others it is taken over the members
    found so far, so a later member may undercut it.
    """

    def __init__(self, adversary: Adversary, exact: bool) -> None:
        self.adversary, self.exact = adversary, exact
        self.upper: list[float] = []
        self.lower: list[float] = []
        self.mean: list[float] = []
        self._summed = np.zeros_like(adversary.mass)

    def record(self, solver: Solver, weights: Floats) -> None:
        """After the solver has taken in the member that answers these row weights."""
        if self.exact:
            lower = max([float(weights @ solver.losses[-1]), *self.lower[-1:]])
        else:
            self._summed += weights
            tried = np.array([weights, self._summed / len(solver.losses)])
            lower = np.min([tried @ losses for losses in solver.losses], axis=0).max()
        self.upper.append(self.adversary.respond(solver.mixed, 0.0).value)
        self.lower.append(float(lower))
        self.mean.append(float(self.adversary.mass @ solver.mixed))
