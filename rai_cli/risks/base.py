"""What every uncertainty set shares."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from rai_cli.basics.arrays import Bools, Floats, Ints
from rai_cli.basics.settings import check_not_negative, check_number
from rai_cli.errors import InputError
from rai_cli.hypotheses.weights import check_weights
from rai_cli.risks.population import Population, shares

_NEGLIGIBLE_ETA = 1e-13  # relative to the losses' range; below it, smoothing is lost in rounding


class Response(NamedTuple):
    """The adversary's row weights, and the smoothed risk that they attain."""

    weights: Floats
    value: float


class Polytope(NamedTuple):
    """The set {generators' λ : 0 ≤ λ ≤ caps, Σ λ = 1}."""

    generators: sparse.sparray
    caps: Floats


class Risk(BaseEstimator, ABC):
    """A set W of row weightings, and the risk max over w in W of <w, losses> − η·KL(w ‖ data).

    The penalty is the paper's entropy bonus less a constant, so a smoothed risk never exceeds the
    risk itself. A new set subclasses `RowRisk`, or this class if it reads groups.
    """

    needs_groups = False

    def worst_case(
        self,
        losses: ArrayLike,
        eta: float = 0.0,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Floats:
        """The row weights that attain the risk. `groups` is boolean, rows by groups."""
        return self._solve(losses, eta, groups, sample_weight).weights

    def value(
        self,
        losses: ArrayLike,
        eta: float = 0.0,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The risk of these losses."""
        return self._solve(losses, eta, groups, sample_weight).value

    @abstractmethod
    def respond(self, losses: Floats, eta: float, population: Population) -> Response:
        """The worst case, on input that has passed `check`."""

    def check(self, population: Population) -> None:
        """Refuse parameters, or groups, that leave the set empty or undefined."""
        if self.needs_groups and not population.n_groups:
            raise InputError(
                f"{type(self).__name__} needs at least one known group with rows. "
                "Give groups, or choose a risk that needs none, such as chi2 or cvar."
            )

    def polytope(self, population: Population) -> Polytope | None:
        """The set in the form that a linear program takes, if it has one."""
        return None

    def _solve(self, losses: Any, eta: float, groups: Any, sample_weight: Any) -> Response:
        losses = np.asarray(losses, dtype=float)
        if losses.ndim != 1 or not len(losses):
            raise InputError(f"Give one loss for each row, not an array of shape {losses.shape}.")
        check_finite(losses)
        check_not_negative("eta", eta)
        mass = shares(check_weights(sample_weight, len(losses)), len(losses))
        kept = slice(None) if mass.min() > 0 else mass > 0
        membership = None if groups is None else _membership(groups, len(losses))[kept]
        population = Population(mass[kept], membership)
        self.check(population)
        response = self.respond(losses[kept], eta, population)
        if len(response.weights) == len(losses):
            return response
        mass[kept] = response.weights
        return Response(mass, response.value)


class RowRisk(Risk):
    """A set that treats rows of equal loss alike, and so is solved on the distinct losses alone."""

    @abstractmethod
    def density(self, levels: Floats, mass: Floats, eta: float) -> Floats:
        """The worst case's weight relative to the data at each level, up to a factor.

        `levels` are two or more distinct losses, rescaled to fall from 0 to −1, and `mass` their shares.
        """

    def respond(self, losses: Floats, eta: float, population: Population) -> Response:
        return self.reweigh(losses, eta, population.mass)

    def reweigh(self, losses: Floats, eta: float, mass: Floats) -> Response:
        low, span = float(losses.min()), float(np.ptp(losses))
        if span == 0:
            return Response(mass, low)
        levels, level_of = _levels(losses, low, span)
        level_mass = np.bincount(level_of, mass).astype(float, copy=False)
        scaled_eta = min(float(eta) / span, 1e100) if eta > _NEGLIGIBLE_ETA * span else 0.0
        density = self.density(levels, level_mass, scaled_eta)
        density = density / (level_mass @ density)
        weights = density.take(level_of)
        weights *= mass
        penalty = eta * divergence(density, level_mass) if eta else 0.0
        return Response(weights, float(weights @ losses - penalty))


def tilt(levels: Floats, eta: float) -> Floats:
    """exp(levels/η), scaled so that its largest entry is 1; at η = 0, its limit."""
    below_top = levels - levels.max()
    if eta == 0:
        return (below_top == 0).astype(float)
    return np.exp(np.maximum(below_top, -700 * eta) / eta)  # past 700, exp is slow and the answer is nil


def divergence(density: Floats, mass: Floats) -> float:
    """KL(mass·density ‖ mass)."""
    return float(mass @ (density * np.log(np.maximum(density, 1e-300))))


def check_alpha(alpha: float) -> None:
    meaning = "It is the share of rows in the smallest subgroup to protect: write 0.2 for 20%."
    check_number("alpha", alpha, lambda share: 0 < share <= 1, "above 0 and at most 1", meaning)


def check_finite(losses: Floats) -> None:
    bad = np.flatnonzero(~np.isfinite(losses))
    if len(bad):
        raise InputError(
            f"{len(bad)} of {len(losses)} losses are NaN or infinite, the first at row {bad[0]}. "
            "Check the labels and the model's predictions there."
        )


def _levels(losses: Floats, low: float, span: float) -> tuple[Floats, Ints]:
    """The distinct losses, rescaled to fall from 0 to −1, and the position of each row's among them."""
    depth = losses - low
    depth /= -span
    depth += 1
    ordered = np.sort(depth)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(distinct) > 64:
        return -distinct, np.unique(depth, return_inverse=True)[1]
    position = np.zeros(len(depth), np.uint8)  # a few whole-array comparisons beat a search for each row
    for level in distinct[1:]:
        position += depth >= level
    return -distinct, position.astype(np.intp)


def _membership(groups: Any, n: int) -> Bools:
    membership = np.asarray(groups)
    if membership.ndim != 2 or len(membership) != n or not np.isin(membership, (0, 1)).all():
        raise InputError(f"groups must be a boolean array with {n} rows and one column for each group.")
    return membership.astype(bool)
