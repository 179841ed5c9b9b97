"""A decision list: the first rule whose group holds a row decides which hypothesis predicts it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rai_cli.arrays import Array, Floats, Ints, Matrix
from rai_cli.base import Learner
from rai_cli.groups import ALL, Group, Membership
from rai_cli.multigroup.blending import Shares, blend, outcomes
from rai_cli.multigroup.fits import route
from rai_cli.multigroup.threads import threads_for
from rai_cli.sample import Predictor, Rows

Pairs = Sequence[tuple[int, int]]  # (group, hypothesis), in order of precedence


@dataclass
class Rule:
    group: Group
    hypothesis: Predictor
    origin: str  # where the hypothesis came from, such as "the model fitted on A2"
    step: float = 1.0  # the share of a row that it takes; the later rules have the rest
    is_start: bool = False  # the hypothesis is the model that the user began with

    def action(self) -> str:
        if self.step < 1:
            return f"move {100 * self.step:.3g}% of the way to {self.origin}"
        return f"{'keep' if self.is_start else 'use'} {self.origin}"


def _first_holding(groups: Sequence[int], membership: Membership) -> Ints:
    """For each cell, the position of the first of these groups that holds it. The last is ALL."""
    deciding = np.empty(membership.holds.shape[1], dtype=np.intp)
    for position in reversed(range(len(groups))):
        deciding[membership.holds[groups[position]]] = position
    return deciding


class DecisionList(Learner):
    """A learner whose result is `rules_`, in order of precedence and ending with the rule for ALL."""

    routes_by_group: ClassVar[bool] = True
    rules_: list[Rule]

    def _set_rules(self, pairs: Pairs, hypotheses: Sequence[Predictor]) -> None:
        groups = self.groups_
        self.rules_ = [Rule(groups[g], hypotheses[h], f"the model fitted on {groups[h].name}") for g, h in pairs]

    def predict_rows(self, rows: Rows) -> Array:
        if self._is_fractional():
            blended = self._blend(rows)
            return blended.argmax(axis=1) if self._classifies() else blended
        return self._route(rows, [rule.hypothesis.predict_rows for rule in self.rules_])

    def proba_rows(self, rows: Rows) -> Floats:
        if self._is_fractional():
            return self._blend(rows)
        return self._route(rows, [rule.hypothesis.proba_rows for rule in self.rules_])

    def draws(self, rows: Rows) -> Iterable[tuple[Floats | float, Array]]:
        return outcomes(self._shares(rows), rows, self._loss())

    def deciding_rule(self, X: Matrix, groups: Any = None) -> Array:
        """For each row, the name of the group whose rule decides it, or "start" if the starting model does."""
        deciding = self._deciding(self.rows(X, groups))
        return np.array(["start" if rule.is_start else rule.group.name for rule in self.rules_])[deciding]

    def describe(self) -> str:
        *rules, default = self.rules_
        if self._is_fractional():
            steps = [f"then if {rule.group.describe()}: {rule.action()}" for rule in reversed(rules)]
            return "\n".join([f"begin with {default.origin}", *steps])
        lines = [f"{'elif' if i else 'if'} {rule.group.describe()}: {rule.action()}" for i, rule in enumerate(rules)]
        return "\n".join([*lines, f"{'else' if rules else 'always'}: {default.action()}"])

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "rules_") else repr(self)

    def _is_fractional(self) -> bool:
        return any(rule.step < 1 for rule in self.rules_)

    def _located(self, rows: Rows) -> tuple[Membership, list[int]]:
        """A membership that has every rule's group, and their positions in it."""
        membership, needed = rows.membership, dict.fromkeys([ALL, *(rule.group for rule in self.rules_)])
        if not needed.keys() <= set(membership.groups):  # found by a search, so not listed
            membership = Membership.of(list(needed), rows.table)
        return membership, membership.positions(rule.group for rule in self.rules_)

    def _deciding(self, rows: Rows) -> Ints:
        membership, groups = self._located(rows)
        return _first_holding(groups, membership)[membership.cell]

    def _route(self, rows: Rows, outputs: Sequence[Callable[[Rows], Array]]) -> Array:
        threads = threads_for(self.rules_[-1].hypothesis, rows.threads)
        return route(rows, self._deciding(rows), outputs, threads)

    def _shares(self, rows: Rows) -> Shares:
        """What replaying the steps, oldest first, comes to."""
        membership, groups = self._located(rows)
        left = np.ones(membership.holds.shape[1])
        for rule, group in zip(self.rules_, groups, strict=True):
            share = rule.step * left * membership.holds[group]
            left -= share
            yield share[membership.cell], rule.hypothesis

    def _blend(self, rows: Rows) -> Floats:
        return blend(self._shares(rows), rows, self._loss(), len(self.classes_) if self._classifies() else None)
