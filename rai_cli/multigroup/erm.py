"""The two baselines: one model for everyone, and one model for each group."""

from typing import Any

from rai_cli.base import Learner
from rai_cli.basics.arrays import Array, Matrix
from rai_cli.errors import unknown
from rai_cli.fitting.sample import Sample
from rai_cli.metrics.metric import Predictor
from rai_cli.multigroup.decision_list import DecisionList
from rai_cli.multigroup.fits import fit_groups
from rai_cli.predictors.rule_list import OwnModels, Rule, overlap_of


class ERM(Learner):
    """Empirical risk minimisation: the base estimator, fitted to all rows. It ignores the groups."""

    def _fit(self, sample: Sample) -> None:
        self.predictor_ = sample.fit_overall(self._base())


class GroupERM(DecisionList):
    """The base estimator, fitted to each group alone: the benchmark of multi-group learning.

    With disjoint groups a row gets its group's model, or the overall one if it is in none. Overlapping groups
    leave no single predictor: `predict` refuses, `predict_for` asks one group's model, and tables score each
    group with its own.

    Attributes
    ----------
    hypotheses_ : {group name: its model}
    overlap_ : two groups that share a row, or None.
    """

    def _fit(self, sample: Sample) -> None:
        hypotheses = fit_groups(sample, self._base())
        names = sample.membership.names
        order = [*range(1, len(names)), 0]
        rules = [Rule(self.groups_[g], hypotheses[g], f"the model fitted on {names[g]}") for g in order]
        self.predictor_ = OwnModels(rules, self._mixing(), overlap_of(sample.membership))

    def predict_for(self, group: str, X: Matrix, groups: Any = None) -> Array:
        """What one group's model predicts, for every row."""
        rows = self.rows(X, groups)
        if group not in self.hypotheses_:
            raise unknown("group", group, self.hypotheses_)
        return self._decode(self.hypotheses_[group].predict_rows(rows))

    @property
    def hypotheses_(self) -> dict[str, Predictor]:
        return {rule.group.name: rule.hypothesis for rule in [self.rules_[-1], *self.rules_]}

    @property
    def overlap_(self) -> tuple[str, str] | None:
        return self.predictor_.overlap

    def _needs_listed_groups(self) -> bool:
        return False
