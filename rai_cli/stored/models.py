"""Fitted models on disk, in the skops format: data, and the names of classes. Loading runs none of the file."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from rai_cli.errors import InputError
from rai_cli.storage import atomic
from rai_cli.stored.versions import check_format, product_version

MODEL_FORMAT = 1

_MODEL_PACKAGES = tuple(f"rai_cli.{name}." for name in ("games", "groups", "hypotheses", "multigroup", "risks"))
# Beside the public estimators of scikit-learn, which skops trusts by itself.
_OTHER_PARTS = {
    "numpy.dtype",
    "rai_cli.datasets.columns.Column",
    "rai_cli.datasets.columns.Inputs",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
}


def save_model(model: Any, path: str | Path) -> None:
    """Save a fitted estimator with its encoding and groups."""
    from skops.io import dump

    stored = {"format": MODEL_FORMAT, "version": product_version(), "model": model}
    with atomic(Path(path)) as scratch:
        dump(stored, scratch, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def load_model(path: str | Path, trusted: Sequence[str] = ()) -> Any:
    """Load a saved model. Any function, and any class that is not a part of a model, must be named in `trusted`."""
    from skops.io import get_untrusted_types, load

    with _opening(path):
        types = get_untrusted_types(file=path)
    if foreign := [name for name in types if name not in trusted and not _is_part_of_a_model(name)]:
        raise InputError(
            f"{path} uses {', '.join(foreign)}, which rai does not load unasked. If you trust the file and that code, "
            f"add --trust {','.join(foreign)} (in Python, `trusted`). If a later rai wrote it, upgrade."
        )
    with _opening(path):
        stored = load(path, trusted=types)
    check_format(stored, MODEL_FORMAT, path)
    return stored["model"]


@contextmanager
def _opening(path: str | Path) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"{path} needs the module {error.name}. Install it, or put it on PYTHONPATH.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError) as error:
        cause = str(error).split("\n")[0][:120]
        raise InputError(f"{path} is not a saved model, or is damaged ({cause}). Fit the model again.") from None


def _is_part_of_a_model(name: str) -> bool:
    """Our own estimators and records, from the layers that touch no file, and a few parts of other libraries."""
    from sklearn.base import BaseEstimator

    module, _, attribute = name.rpartition(".")
    if not f"{module}.".startswith(_MODEL_PACKAGES):
        return name in _OTHER_PARTS
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        return False
    # A module's names include all that it imports.
    is_own_class = isinstance(found, type) and found.__module__ == module
    return is_own_class and (is_dataclass(found) or issubclass(found, BaseEstimator | tuple))
