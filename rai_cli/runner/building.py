"""From a config section to the object that it describes. `_target_` is the only registry."""

import inspect
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from rai_cli.base import Learner
from rai_cli.errors import InputError, unknown
from rai_cli.hypotheses import Logistic
from rai_cli.hypotheses.regressors import suited_to


def parameters(section: dict[str, Any]) -> dict[str, inspect.Parameter]:
    """The parameters of a section's target."""
    try:
        return dict(inspect.signature(get_object(section["_target_"])).parameters)
    except (ImportError, ValueError, TypeError):
        raise InputError(
            f"Cannot import a class or function {section['_target_']!r}. Give its full dotted name, "
            "and put a module of your own on PYTHONPATH."
        ) from None


def build(section: dict[str, Any]) -> Any:
    accepted = parameters(section)
    options = {key: value for key, value in section.items() if not key.startswith("_")}
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in options.keys() - accepted.keys():
            raise unknown(f"parameter of {section['_target_']} called", key, accepted)
    if len(options) == len(section) - 1 and "_target_" not in str(options):
        return get_object(section["_target_"])(**options)  # errors keep their type, and paths stay as typed
    try:
        return instantiate(section, _convert_="all")
    except InstantiationException as error:
        raise InputError(" ".join(str(error.__cause__ or error).split())) from None


def build_learner(config: dict[str, Any]) -> Learner:
    """The algorithm over its hypothesis class, checked as far as it can be without data."""
    estimator, learner = suited_to(build(config["hypothesis"]), config["loss"]), build(config["algo"])
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params", "__sklearn_tags__")):
        raise InputError(f"The hypothesis {type(estimator).__name__} is not a scikit-learn classifier or regressor.")
    if not isinstance(learner, Learner):
        raise InputError(
            f"The algo {type(learner).__name__} is not a rai_cli.base.Learner. "
            "To score a plain estimator, give it as the hypothesis, with algo=erm."
        )
    # Estimators check their parameters only when fitting, which would be in every job.
    if isinstance(estimator, Logistic):
        estimator.check_parameters()
    elif hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from None
    shared = {"estimator": estimator, "loss": config["loss"]}
    return learner.set_params(**{name: value for name, value in shared.items() if name in learner.get_params()})
