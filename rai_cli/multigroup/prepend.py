"""Prepend (Tosh & Hsu 2022; Globus-Harris, Kearns & Roth 2022)."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from rai_cli.arrays import Floats
from rai_cli.errors import InputError
from rai_cli.multigroup.decision_list import DecisionList, Pairs
from rai_cli.multigroup.fits import fit_groups
from rai_cli.multigroup.loss_table import LossTable, cross_fitted_tables, fitted_table
from rai_cli.multigroup.thresholds import (
    STRENGTHS,
    cautious_thresholds,
    check_threshold,
    choose_on_folds,
    theory_thresholds,
)
from rai_cli.sample import Sample

_ROUNDING = 1e-12


@dataclass
class Update:
    group: int
    hypothesis: int
    gap: float  # the fall in the group's mean loss
    gain: float  # the fall in the overall mean loss


def prepend(table: LossTable, epsilon: Floats) -> tuple[Pairs, list[Update]]:
    """While some group would gain more than its threshold from a hypothesis, put that rule first."""
    membership, sizes = table.membership, table.group_weights()
    best, best_loss = table.best()
    current = table.losses[best[0]].copy()
    order = [0]
    updates: list[Update] = []
    while True:
        saved = membership.sum_cells(current) - best_loss
        gaps = np.divide(saved, sizes, out=np.zeros_like(saved), where=sizes > 0)
        violation = gaps - epsilon - _ROUNDING * (1 + best_loss[0] / sizes[0])
        g = int(violation.argmax())
        if violation[g] <= 0:
            return [(g, int(best[g])) for g in order[: order.index(0) + 1]], updates
        np.copyto(current, table.losses[best[g]], where=membership.holds[g])
        order = [g, *(other for other in order if other != g)]
        updates.append(Update(g, int(best[g]), float(gaps[g]), float(saved[g] / sizes[0])))


class Prepend(DecisionList):
    """A decision list over the groups' own models that no group can beat by more than its threshold.

    On the losses that it is given, every group g ends with L(f|g) ≤ L(h|g) + ε(g) for each of its candidates h.
    The published method gives it training losses, on which a flexible model always wins its own group. By
    default we give it cross-fitted ones.

    Parameters
    ----------
    epsilon : "validated": ε(g) = c/√n_g + 3/n_g, with c chosen on held-out folds. "theory": the schedule with
        the n^(-1/3) rate. A number: that threshold on every group; 0 is the published setting.
    folds : how many folds to cross-fit the losses on; 1 for training losses. None: 1 for a number, or else 3.
    pooled : offer each group every group's model, and not only its own.
    estimator, groups, loss, random_state : see `Learner`.

    Attributes
    ----------
    rules_ : the list; `print(model)` shows it.
    updates_ : every step taken, in order. A group's newer rule replaces its older one, so the list may be shorter.
    epsilon_ : each group's threshold.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        groups: Any = None,
        epsilon: float | str = "validated",
        folds: int | None = None,
        pooled: bool = False,
        loss: str = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(estimator, groups=groups, loss=loss, random_state=random_state)
        self.epsilon = epsilon
        self.folds = folds
        self.pooled = pooled

    def check(self, sample: Sample) -> None:
        super().check(sample)
        check_threshold("epsilon", self.epsilon)
        fewest = 2 if self.epsilon == "validated" else 1
        if self.folds is not None and not (isinstance(self.folds, int) and self.folds >= fewest):
            raise InputError(f"With epsilon={self.epsilon}, folds must be {fewest} or more, not {self.folds!r}.")
        if len(sample) < self._n_folds():
            raise InputError(f"Cannot make {self._n_folds()} folds of {len(sample)} sample rows. Set epsilon=0.")

    def _fit(self, sample: Sample) -> None:
        base, loss = self._base(), self._loss()
        if self._n_folds() > 1 and len(sample.membership.groups) > 1:
            folds = cross_fitted_tables(sample, base, loss, self.pooled, self._n_folds(), self.seed_)
        else:
            folds = [fitted_table(sample, base, loss, self.pooled)]
        table = reduce(add, folds)
        self.epsilon_ = self._thresholds(sample, table, folds)
        pairs, self.updates_ = prepend(table, self.epsilon_)
        self._set_rules(pairs, fit_groups(sample, base))

    def _n_folds(self) -> int:
        return self.folds or (3 if isinstance(self.epsilon, str) else 1)

    def _thresholds(self, sample: Sample, table: LossTable, folds: list[LossTable]) -> Floats:
        sizes = sample.effective_sizes
        if not isinstance(self.epsilon, str):
            return np.full(len(sizes), float(self.epsilon))
        initial_loss = table.losses[0].sum() / table.weights.sum()
        unit = 1.0 if self._classifies() else 2 * initial_loss  # the formulas are for losses in [0, 1]
        if self.epsilon == "theory":
            n_pairs = len(sizes) * len(table.losses)
            return unit * theory_thresholds(sizes, initial_loss / (unit or 1), n_pairs)

        def learn(part: LossTable, strength: float) -> Pairs:
            share = part.weights.sum() / table.weights.sum()
            return prepend(part, unit * cautious_thresholds(strength, share * sizes))[0]

        strength = choose_on_folds(folds, STRENGTHS, learn) if len(folds) > 1 else STRENGTHS[0]
        return unit * cautious_thresholds(strength, sizes)

    def trace(self) -> dict[str, Any]:
        names = [group.name for group in self.groups_]
        steps = [vars(u) | {"group": names[u.group], "hypothesis": names[u.hypothesis]} for u in self.updates_]
        return {"stopped": "no group gains more than its threshold", "updates": steps}
