"""A weighted ensemble, as a randomized predictor and as a vote."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from rai_cli.arrays import Array, Floats, Matrix
from rai_cli.base import Learner
from rai_cli.hypotheses.fitting import Hypothesis
from rai_cli.sample import Rows


@dataclass(eq=False)
class Member:
    hypothesis: Hypothesis
    class_weights: Floats | None = None  # multiply its probabilities, which shifts a softmax's intercepts


def tilted(chances: Floats, class_weights: Floats, probabilities: bool) -> Array:
    """What a model says once its classes are reweighted: probabilities, or the likeliest class."""
    odds = (chances + 1e-30) * class_weights.astype(chances.dtype)
    return odds / odds.sum(axis=1, keepdims=True) if probabilities else odds.argmax(axis=1)


class Ensemble(Learner):
    """`predict` is deterministic: the weighted vote under 0-1 loss, and the weighted mean under the others.

    Attributes
    ----------
    members_, member_weights_ : the models, and the chance that each is drawn.
    """

    members_: list[Member]
    member_weights_: Floats

    def draws(self, rows: Rows) -> Iterator[tuple[float, Array]]:
        return zip(self.member_weights_, self._outputs(rows, self._loss().reads_probabilities), strict=True)

    def draw(self, X: Matrix, *, random_state: Any, groups: Any = None) -> Array:
        """The randomized ensemble's predictions: for each row, those of a member drawn for it."""
        rows = self.rows(X, groups)
        drawn = check_random_state(random_state).choice(len(self.members_), len(rows), p=self.member_weights_)
        predictions = np.zeros(len(rows), dtype=np.intp if self._classifies() else float)
        for position, output in enumerate(self._outputs(rows, probabilities=False)):
            np.copyto(predictions, output, where=drawn == position)
        return self._decode(predictions)

    def predict_rows(self, rows: Rows) -> Array:
        return self.proba_rows(rows).argmax(axis=1) if self._classifies() else self._mean(rows)

    def proba_rows(self, rows: Rows) -> Floats:
        """Under 0-1 loss, each class's share of the vote, which is its chance in a draw."""
        if self._loss().reads_probabilities:
            return self._mean(rows)
        votes, every_row = np.zeros((len(rows), len(self.classes_))), np.arange(len(rows))
        for weight, labels in self.draws(rows):
            votes[every_row, labels] += weight
        return votes

    def describe(self) -> str:
        weights = ", ".join(f"{weight:.3g}" for weight in self.member_weights_[:20])
        more = f", and {len(self.members_) - 20} more" if len(self.members_) > 20 else ""
        return f"Members' weights: {weights}{more}."

    def trace(self) -> dict[str, Any]:
        return {"member_weights": self.member_weights_.tolist()}

    def _mean(self, rows: Rows) -> Floats:
        return np.asarray(sum(weight * output for weight, output in self.draws(rows)))

    def _outputs(self, rows: Rows, probabilities: bool) -> Iterator[Array]:
        shared = None  # members that differ in their class weights alone have one model
        for member in self.members_:
            hypothesis = member.hypothesis
            if member.class_weights is None:
                yield hypothesis.proba_rows(rows) if probabilities else hypothesis.predict_rows(rows)
                continue
            if hypothesis is not shared:
                shared, chances = hypothesis, hypothesis.proba_rows(rows).astype(np.float32)
            yield tilted(chances, member.class_weights, probabilities)
