"""Uncertainty sets: the row weightings that an adversary may choose, each with its exact worst case."""

from rai_cli.risks.base import Response, Risk, RowRisk
from rai_cli.risks.chi_square import ChiSquare
from rai_cli.risks.group import GroupChiSquare, GroupRisk, WithinGroupChiSquare
from rai_cli.risks.population import Population
from rai_cli.risks.rows import KL, CVaR, Mean, Simplex

__all__ = [
    "KL",
    "CVaR",
    "ChiSquare",
    "GroupChiSquare",
    "GroupRisk",
    "Mean",
    "Population",
    "Response",
    "Risk",
    "RowRisk",
    "Simplex",
    "WithinGroupChiSquare",
]
