"""Fitted models on disk, in the skops format: data, and the names of classes. Loading runs none of the file."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rai_cli.errors import InputError
from rai_cli.storage import atomic
from rai_cli.stored.versions import check_format, product_version

MODEL_FORMAT = 1

_TRUSTED_PACKAGES = ("rai_cli.", "sklearn.")


def save_model(model: Any, path: str | Path) -> None:
    """Save a fitted estimator with its encoding and groups."""
    from skops.io import dump

    stored = {"format": MODEL_FORMAT, "version": product_version(), "model": model}
    with atomic(Path(path)) as scratch:
        dump(stored, scratch, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def load_model(path: str | Path, trusted: Sequence[str] = ()) -> Any:
    """Load a saved model. Classes from outside rai and scikit-learn must be named in `trusted`."""
    from skops.io import get_untrusted_types, load

    try:
        types = get_untrusted_types(file=path)
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{path} is not a saved model, or is damaged. Fit the model again.") from None
    if foreign := [name for name in types if not name.startswith(_TRUSTED_PACKAGES) and name not in trusted]:
        raise InputError(f"{path} uses {', '.join(foreign)}. If you trust that code, name it in `trusted`.")
    stored = load(path, trusted=types)
    check_format(stored, MODEL_FORMAT, path)
    return stored["model"]
