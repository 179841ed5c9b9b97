"""Where data and derived caches are kept."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import joblib
import pandas as pd
from platformdirs import user_cache_path
from pyarrow import parquet

from rai_cli.system.files import atomic, write_text

_LARGE = 1 << 25  # bytes
_SETTLED_S = 3  # longer than any file system's tick, within which two writes would bear one time


def cache_folder() -> Path:
    return Path(os.environ.get("RAI_CACHE_DIR") or user_cache_path("rai")).expanduser()


def data_folder(data_dir: str | Path | None) -> Path:
    return Path(data_dir or os.environ.get("RAI_DATA_DIR") or user_cache_path("rai") / "data").expanduser()


def sha256(path: Path) -> str:
    """A large file's digest is noted under its change time, which every write moves and no program can set."""
    status = path.stat()
    is_settled = os.name == "posix" and time.time() - status.st_ctime > _SETTLED_S
    if status.st_size < _LARGE or not is_settled:
        return _digest(path)
    stamp = path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    note = cache_folder() / "digests" / joblib.hash(stamp)
    with suppress(OSError, ValueError):
        if len(digest := note.read_text()) == 64:
            return digest
    digest = _digest(path)
    with suppress(OSError):
        write_text(note, digest)
    return digest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cached_table(key: object, parse: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """A parsed table, kept as Parquet. The key must hold the file's digest, so that a changed file misses."""
    path = cache_folder() / "parsed" / f"{joblib.hash(key)}.parquet"
    with suppress(OSError, ValueError):  # absent or damaged
        return parquet.ParquetFile(path).read().to_pandas()
    table = parse()
    with suppress(OSError), atomic(path) as scratch:  # a cache that cannot be written only costs time
        table.to_parquet(scratch)
    return table
