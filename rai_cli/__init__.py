"""Multi-group learning and Responsible AI games as scikit-learn estimators."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that `rai-run --help` need not import scikit-learn.
_EXPORTS = {
    "groups": ("ALL", "Condition", "Group", "Groups", "Membership"),
    "hypotheses": ("Linear", "Logistic", "Stump"),
    "multigroup": (
        "ERM",
        "GroupERM",
        "Prepend",
        "GroupPrepend",
        "ShakyPrepend",
        "MGLTree",
        "SleepingExperts",
        "ConstraintGame",
    ),
    "multigroup.auto": ("Auto",),
    "multigroup.calibration": ("Multiaccuracy", "Multicalibration", "group_calibration"),
    "multigroup.realizable": ("ConsistentMajority", "OneInclusion", "RealizableERM"),
    "games": ("RAIGame", "AdaBoost", "OnlineGroupDRO", "ChiSquareSGD"),
    "evaluation": ("Audit", "audit", "group_errors"),
    "datasets.columns": ("read_table",),
    "report.audit": ("save_audit",),
    "runner.sweep": ("run",),
    "stored.models": ("load_model", "save_model"),
    "stored.results": ("Results",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_PACKAGES = ("datasets", "errors", "risks")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
