"""Ready-made features in a NumPy .npz file, with the classes as groups."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Array, Floats
from rai_cli.basics.settings import check_count, check_positive
from rai_cli.datasets.cache import sha256
from rai_cli.datasets.dataset import Dataset
from rai_cli.errors import InputError
from rai_cli.system.files import existing
from rai_cli.tables.columns import Inputs

LABEL = "class"
_LAYOUT = "It should hold x_train, y_train, x_test and y_test, or x and y, as written by numpy.savez."


def load(
    path: str | None = None, length: float | None = None, modulo: int | None = None, test_size: float = 0.2
) -> Dataset:
    """Read x_train, y_train, x_test and y_test, or x and y to be split at random; class_names is optional.

    `length` rescales every row to that Euclidean length. `modulo` adds the attribute `block`: coarser groups,
    by class number modulo it, for a learner that knows the groups only in part.
    """
    if not path:
        raise InputError(f"Name the file with dataset.path=FILE.npz. {_LAYOUT}")
    file = existing(path)
    arrays = _read(file)
    suffixes = ["_train", "_test"] if "x_test" in arrays else ["_train"] if "x_train" in arrays else [""]
    parts = [_part(arrays, suffix, file) for suffix in suffixes]
    if len({x.shape[1] for x, _ in parts}) > 1:
        raise InputError(f"{file}: x_train has {parts[0][0].shape[1]} columns and x_test {parts[1][0].shape[1]}.")
    if len({y.dtype.kind == "U" for _, y in parts}) > 1:
        raise InputError(f"{file}: of y_train and y_test, one holds words and the other numbers.")
    features = np.concatenate([x for x, _ in parts], dtype=np.result_type(parts[0][0], np.float32))
    if not np.isfinite(features).all():
        raise InputError(f"{file}: the features hold NaN or infinite values. Fill them, or drop those rows.")
    labels = _named(np.concatenate([y for _, y in parts]), arrays.get("class_names"), file)
    return Dataset(
        name=f"embeddings:{file.name}",
        table=pd.DataFrame({LABEL: labels}),
        label=LABEL,
        features=features if length is None else rescaled(features, length),
        groups={LABEL: None} | _blocks(labels.categories, modulo),
        test_size=test_size,
        test_rows=np.arange(len(parts[0][1]), len(labels)) if len(parts) == 2 else None,
        files={str(file): sha256(file)},
        inputs=Inputs(row_length=length),
    )


def _read(file: Path) -> dict[str, Array]:
    try:
        with file.open("rb") as opened, np.lib.npyio.NpzFile(opened) as stored:
            return {name.lower(): stored[name] for name in stored if name.lower().startswith(("x", "y", "class_"))}
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it holds Python objects; save text with .astype(str)" if "pickle" in str(error) else error
        raise InputError(f"Cannot read {file} as a .npz file ({cause}). {_LAYOUT}") from None


def _part(arrays: dict[str, Array], suffix: str, file: Path) -> tuple[Array, Array]:
    if absent := [name for name in (f"x{suffix}", f"y{suffix}") if name not in arrays]:
        raise InputError(f"{file} lacks {' and '.join(absent)}. {_LAYOUT}")
    x, y = arrays[f"x{suffix}"], arrays[f"y{suffix}"]
    if x.ndim != 2 or x.dtype.kind not in "biuf" or not x.size:
        raise InputError(f"{file}: x{suffix} should be numbers, rows by features, not {x.dtype} {x.shape}.")
    if y.shape not in [(len(x),), (len(x), 1)]:
        raise InputError(f"{file}: y{suffix} should hold one label for each of {len(x)} rows, not {y.shape}.")
    return x, y.ravel().astype(str if y.dtype.kind == "S" else y.dtype)


def _named(labels: Array, names: Array | None, file: Path) -> pd.Categorical:
    if names is None or labels.dtype.kind == "U":
        return pd.Categorical(labels)
    if not np.isin(labels, np.arange(names.size)).all() or len(np.unique(names)) < names.size:
        raise InputError(f"{file}: class_names must be distinct, and the labels run from 0 to {names.size - 1}.")
    return pd.Categorical.from_codes(labels.astype(int), names.ravel().astype(str))


def rescaled(features: Floats, length: float) -> Floats:
    check_positive("dataset.length", length, " or null")
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    features *= (length / np.where(lengths > 0, lengths, 1))[:, None]
    return features


def _blocks(classes: pd.Index, modulo: int | None) -> dict[str, dict[str, str] | None]:
    if modulo is None:
        return {}
    check_count("dataset.modulo", modulo, least=2)
    starts = range(min(modulo, len(classes)))
    return {"block": {f"block={k}": f"{LABEL} in {classes[k::modulo].tolist()}" for k in starts}}
