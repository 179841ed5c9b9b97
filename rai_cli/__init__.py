"""Multi-group learning and Responsible AI games as scikit-learn estimators."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

# Their public names are served on first use, so that `rai-run --help` need not import scikit-learn.
_PACKAGES = (
    "groups",
    "hypotheses",
    "multigroup",
    "multigroup.auto",
    "multigroup.calibration",
    "multigroup.realizable",
    "games",
    "evaluation",
    "runner",
)


def __getattr__(name: str) -> Any:
    if not name.startswith("_"):
        if find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        for package in _PACKAGES:
            module = import_module(f"{__name__}.{package}")
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for package in _PACKAGES for name in import_module(f"{__name__}.{package}").__all__]
