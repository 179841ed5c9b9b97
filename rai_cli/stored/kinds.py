"""What a model file may hold, by the name that the file gives it.

These names, and the fields of these classes, are the format. A class may move or be renamed freely, and a field with
a default may be added. Any other change to a field needs a new format, and a conversion.
"""

import inspect
import re
from collections.abc import Mapping
from importlib import import_module
from operator import attrgetter
from typing import Any

from rai_cli.groups import Condition, Group, Groups
from rai_cli.groups.shapes import Ball, Halfspace
from rai_cli.hypotheses.encoding.columns import Columns
from rai_cli.hypotheses.encoding.encoder import Encoder, OneHot, Standardised
from rai_cli.hypotheses.hypothesis import Hypothesis
from rai_cli.hypotheses.plain.layers import Layers
from rai_cli.hypotheses.plain.simple import Constant, Lookup
from rai_cli.hypotheses.plain.trees import Trees
from rai_cli.metrics.predictions import Costs
from rai_cli.predictors.blending import Average, Mixing
from rai_cli.predictors.calibrated import Calibrated, Correction, Step
from rai_cli.predictors.ensemble import Ensemble, Member
from rai_cli.predictors.logits import Recalibration
from rai_cli.predictors.mixture import Mixture
from rai_cli.predictors.realizable.agreeing import Agreeing
from rai_cli.predictors.realizable.listing import Cuts, Listing
from rai_cli.predictors.realizable.one_inclusion import GraphPredictor
from rai_cli.predictors.realizable.points import LabelledPoints, Points
from rai_cli.predictors.realizable.vote import Vote
from rai_cli.predictors.repaired import Corrected, GroupTerms, Informed, OperatingPoint
from rai_cli.predictors.rule_list import OwnModels, Rule, RuleList, Update
from rai_cli.predictors.shrunk import Shrunk
from rai_cli.predictors.thresholds import Thresholds
from rai_cli.predictors.user_models import GivenColumn, GivenModel
from rai_cli.tables.columns import Column, Inputs

PARTS: dict[str, type] = {
    # Reading, encoding and grouping new rows
    "inputs": Inputs,
    "column": Column,
    "encoder": Encoder,
    "one_hot": OneHot,
    "standardised": Standardised,
    "folded_columns": Columns,
    "recipe": Groups,
    "group": Group,
    "condition": Condition,
    "halfspace": Halfspace,
    "ball": Ball,
    # One fitted model
    "hypothesis": Hypothesis,
    "costs": Costs,
    "constant": Constant,
    "layers": Layers,
    "lookup": Lookup,
    "trees": Trees,
    "given_model": GivenModel,
    "given_column": GivenColumn,
    # Several
    "mixing": Mixing,
    "rule": Rule,
    "rule_list": RuleList,
    "own_models": OwnModels,
    "update": Update,
    "mixture": Mixture,
    "member": Member,
    "ensemble": Ensemble,
    "average": Average,
    "shrunk": Shrunk,
    "recalibration": Recalibration,
    "calibrated": Calibrated,
    "step": Step,
    "correction": Correction,
    "operating_point": OperatingPoint,
    "group_terms": GroupTerms,
    "corrected": Corrected,
    "informed": Informed,
    "thresholds": Thresholds,
    "vote": Vote,
    "listing": Listing,
    "cuts": Cuts,
    "points": Points,
    "labelled_points": LabelledPoints,
    "agreeing": Agreeing,
    "one_inclusion_graph": GraphPredictor,
}

# Our estimators, each with its settings and what it learned. They need scikit-learn, so they are imported on use.
ESTIMATORS = {
    "erm": "ERM",
    "group_erm": "GroupERM",
    "prepend": "Prepend",
    "group_prepend": "GroupPrepend",
    "shaky_prepend": "ShakyPrepend",
    "mgl_tree": "MGLTree",
    "sleeping_experts": "SleepingExperts",
    "constraint_game": "ConstraintGame",
    "auto": "Auto",
    "multiaccuracy": "Multiaccuracy",
    "multicalibration": "Multicalibration",
    "parity": "Parity",
    "consistent_majority": "ConsistentMajority",
    "realizable_erm": "RealizableERM",
    "one_inclusion": "OneInclusion",
    "rai_game": "RAIGame",
    "adaboost": "AdaBoost",
    "online_gdro": "OnlineGroupDRO",
    "sgd_chi2": "ChiSquareSGD",
    "logistic": "Logistic",
    "linear": "Linear",
    "stump": "Stump",
    "boosted": "Boosted",
    "boosted_regressor": "BoostedRegressor",
    "finite": "Finite",
    "mean": "risks.Mean",
    "simplex": "risks.Simplex",
    "kl": "risks.KL",
    "cvar": "risks.CVaR",
    "chi2": "risks.ChiSquare",
    "group_risk": "risks.GroupRisk",
    "group_chi2": "risks.GroupChiSquare",
    "within_group_chi2": "risks.WithinGroupChiSquare",
}
_PART_NAMES = {kind: name for name, kind in PARTS.items()}


def our_estimator(name: str) -> type:
    return attrgetter(ESTIMATORS[name])(import_module("rai_cli"))


def kind_of(value: Any) -> str | None:
    """The format's name for it, if it is one of our parts or estimators. A user's subclass is neither."""
    kind = type(value)
    if kind in _PART_NAMES or not kind.__module__.startswith("rai_cli."):
        return _PART_NAMES.get(kind)
    names = (name for name, public in ESTIMATORS.items() if public.endswith(kind.__name__))  # to spare imports
    return next((name for name in names if our_estimator(name) is kind), None)


def their_estimator(name: str) -> type | None:
    """One of scikit-learn's public estimators, such as "ensemble.RandomForestClassifier"."""
    from sklearn.base import BaseEstimator

    if not re.fullmatch(r"[a-z][a-z_]*\.[A-Z]\w*", name):
        return None
    package, _, attribute = name.partition(".")
    try:
        found = getattr(import_module(f"sklearn.{package}"), attribute)
    except (ImportError, AttributeError):
        return None
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None


def public_name(module: str, name: str) -> str:
    """As `their_estimator` takes it, for a class that is defined in that module."""
    return f"{module.split('.')[1]}.{name}" if module.startswith("sklearn.") else ""


def construct(kind: type, settings: Mapping[str, Any]) -> Any:
    """Without the settings that this version of its library does not have."""
    accepted = inspect.signature(kind).parameters
    return kind(**{name: value for name, value in settings.items() if name in accepted})
