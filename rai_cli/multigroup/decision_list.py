"""The base of learners whose result is a decision list."""

from typing import Any, ClassVar

import numpy as np

from rai_cli.base import Learner
from rai_cli.basics.arrays import Array, Matrix
from rai_cli.predictors.rule_list import Rule, RuleList


class DecisionList(Learner):
    """A learner whose `_fit` sets `rules_`: `Rule`s in order of precedence, ending with the rule for ALL."""

    routes_by_group: ClassVar[bool] = True
    predictor_: Any

    @property
    def rules_(self) -> list[Rule]:
        return self.predictor_.rules

    @rules_.setter
    def rules_(self, rules: list[Rule]) -> None:
        self.predictor_ = RuleList(rules, self._mixing())

    def deciding_rule(self, X: Matrix, groups: Any = None) -> Array:
        """For each row, the name of the group whose rule decides it, or "start" if the starting model does."""
        rows = self.rows(X, groups)
        return np.array(["start" if rule.is_start else rule.group.name for rule in self.rules_])[
            self.predictor_.deciding(rows)
        ]

    def describe(self) -> str:
        return self.predictor_.describe()

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "predictor_") else repr(self)
