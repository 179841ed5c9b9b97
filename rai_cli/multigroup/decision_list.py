"""A decision list: the first rule whose group holds a row decides which hypothesis predicts it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rai_cli.arrays import Array, Floats, Ints, Matrix
from rai_cli.base import Learner
from rai_cli.groups import ALL, Group, Membership
from rai_cli.sample import Predictor, Rows

Pairs = Sequence[tuple[int, int]]  # (group, hypothesis), in order of precedence


@dataclass
class Rule:
    group: Group
    hypothesis: Predictor
    origin: str  # where the hypothesis came from, such as "the model fitted on A2"


def deciding_pairs(pairs: Pairs, membership: Membership) -> Ints:
    """For each cell, the position of the first pair whose group holds it. The last pair's group is ALL."""
    return membership.holds[[group for group, _ in pairs]].argmax(axis=0)


class DecisionList(Learner):
    """A learner whose result is `rules_`, in order of precedence and ending with the rule for ALL."""

    routes_by_group: ClassVar[bool] = True
    rules_: list[Rule]

    def _set_rules(self, pairs: Pairs, hypotheses: Sequence[Predictor]) -> None:
        groups = self.groups_
        self.rules_ = [Rule(groups[g], hypotheses[h], f"the model fitted on {groups[h].name}") for g, h in pairs]

    def predict_rows(self, rows: Rows) -> Array:
        return self._route(rows, lambda hypothesis, own: hypothesis.predict_rows(own))

    def proba_rows(self, rows: Rows) -> Floats:
        return self._route(rows, lambda hypothesis, own: hypothesis.proba_rows(own))

    def deciding_rule(self, X: Matrix, groups: Any = None) -> Array:
        """For each row, the name of the group whose rule decides it."""
        return np.array([rule.group.name for rule in self.rules_])[self._deciding(self.rows(X, groups))]

    def describe(self) -> str:
        *rules, default = self.rules_
        lines = [f"{'elif' if i else 'if'} {r.group.describe()}: use {r.origin}" for i, r in enumerate(rules)]
        return "\n".join([*lines, f"{'else' if rules else 'always'}: use {default.origin}"])

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "rules_") else repr(self)

    def _deciding(self, rows: Rows) -> Ints:
        membership = rows.membership
        position = {group: g for g, group in enumerate(membership.groups)}
        if not all(rule.group in position for rule in self.rules_):  # found by a search, so not listed
            membership = Membership.of([ALL, *(rule.group for rule in self.rules_)], rows.table)
            position = {group: g for g, group in enumerate(membership.groups)}
        return deciding_pairs([(position[rule.group], 0) for rule in self.rules_], membership)[membership.cell]

    def _route(self, rows: Rows, output: Callable[[Predictor, Rows], Array]) -> Array:
        deciding = self._deciding(rows)
        positions = [np.flatnonzero(deciding == position) for position in range(len(self.rules_))]
        parts = [output(rule.hypothesis, rows.take(own)) for rule, own in zip(self.rules_, positions, strict=True)]
        routed = np.empty((len(rows), *parts[-1].shape[1:]), dtype=parts[-1].dtype)
        for own, part in zip(positions, parts, strict=True):
            routed[own] = part
        return routed
