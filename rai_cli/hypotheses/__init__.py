"""Hypothesis classes, and the one primitive that every algorithm uses: fit a model to weighted rows."""

from rai_cli.hypotheses.linear import Linear
from rai_cli.hypotheses.logistic import Logistic
from rai_cli.hypotheses.stump import Stump

__all__ = ["Linear", "Logistic", "Stump"]
