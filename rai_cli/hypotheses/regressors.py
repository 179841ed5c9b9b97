"""The regressor of the same family as a classifier, so that `hypothesis=forest loss=squared` regresses."""

import sys
from typing import Any

from sklearn.base import is_regressor

REGRESSION_LOSSES = ("squared", "absolute")

_FOR_CLASSES_ONLY = ("criterion", "loss", "strategy")
_FOR_ABSOLUTE_LOSS = {
    "DummyRegressor": {"strategy": "median"},
    "HistGradientBoostingRegressor": {"loss": "absolute_error"},
}


def suited_to(estimator: Any, loss: str) -> Any:
    """For a loss on numbers, scikit-learn's XRegressor in place of its XClassifier, with the same settings."""
    kind = type(estimator)
    if loss not in REGRESSION_LOSSES or not kind.__module__.startswith("sklearn.") or is_regressor(estimator):
        return estimator
    name = kind.__name__.replace("Classifier", "Regressor")
    twin = getattr(sys.modules[kind.__module__], name, kind)
    if twin is kind:
        return estimator
    usual, regressor = kind().get_params(deep=False), twin()
    changed = {key: value for key, value in estimator.get_params(deep=False).items() if value != usual[key]}
    kept = {key: changed[key] for key in regressor.get_params() if key in changed and key not in _FOR_CLASSES_ONLY}
    return regressor.set_params(**kept, **(_FOR_ABSOLUTE_LOSS.get(name, {}) if loss == "absolute" else {}))
