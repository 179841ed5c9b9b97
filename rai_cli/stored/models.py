"""Fitted models on disk. Loading runs none of the file."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rai_cli.basics.settings import as_names
from rai_cli.errors import InputError
from rai_cli.stored.format2 import INDEX, ModelReader, write_model
from rai_cli.stored.others import SkopsFile, Trust
from rai_cli.stored.versions import check_format
from rai_cli.system.files import atomic

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RecursionError)


def save_model(model: Any, path: str | Path) -> None:
    """Save a fitted estimator with its encoding and groups.

    Parameters
    ----------
    model : one of rai's algorithms, or any object that skops can store.
    path : the file. Runs give theirs the suffix .rai.
    """
    with atomic(Path(path)) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        write_model(model, archive)


def load_model(path: str | Path, trusted: Sequence[str] = ()) -> Any:
    """Load a model that this release or an earlier one saved.

    Parameters
    ----------
    path : the file.
    trusted : the dotted names of any classes and functions that it uses from outside rai and scikit-learn.
    """
    trust = Trust(as_names(trusted))
    try:
        with zipfile.ZipFile(path) as archive:
            model = _read(archive, trust, path)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{path} needs the module {error.name}. Install it, or put it on PYTHONPATH.") from None
    except _DAMAGE as error:
        if not trust.lacking:
            cause = str(error).split("\n")[0][:120]
            raise InputError(f"{path} is not a saved model, or is damaged ({cause}). Fit the model again.") from None
    if foreign := list(trust.lacking):
        raise InputError(
            f"{path} uses {', '.join(foreign)}, which rai does not load unasked. If you trust the file and that code, "
            f"add --trust {','.join(foreign)} (in Python, `trusted`)."
        )
    return model


def _read(archive: zipfile.ZipFile, trust: Trust, path: str | Path) -> Any:
    if INDEX not in archive.namelist():
        from rai_cli.stored.format1 import convert_model

        return convert_model(SkopsFile.of(archive), trust)
    index = json.loads(archive.read(INDEX))
    check_format(index, path)
    return ModelReader(archive, index, trust).value(index["model"])
