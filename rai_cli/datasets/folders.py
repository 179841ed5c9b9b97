"""Where data and derived caches are kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import joblib
import pandas as pd
from platformdirs import user_cache_path

from rai_cli.errors import InputError
from rai_cli.storage import atomic


def cache_folder() -> Path:
    return Path(os.environ.get("RAI_CACHE_DIR") or user_cache_path("rai")).expanduser()


def data_folder(data_dir: str | Path | None) -> Path:
    return Path(data_dir or os.environ.get("RAI_DATA_DIR") or user_cache_path("rai") / "data").expanduser()


def existing(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path; it is taken from {Path.cwd()}.")
    return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_table(key: object, parse: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """A parsed table, kept as Parquet. The key must hold the file's digest, so that a changed file misses."""
    path = cache_folder() / "parsed" / f"{joblib.hash(key)}.parquet"
    with suppress(OSError, ValueError):  # absent or damaged
        return pd.read_parquet(path)
    table = parse()
    with suppress(OSError), atomic(path) as scratch:  # a cache that cannot be written only costs time
        table.to_parquet(scratch)
    return table
