"""Opening a file that may be compressed, or a zip of files."""

import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from rai_cli.errors import InputError
from rai_cli.tables.limits import check_size

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_IN_ARCHIVES = (".csv", ".tsv", ".parquet", ".xlsx")


@dataclass(frozen=True)
class Packed:
    """A file, or one file in an archive."""

    name: str  # without the suffix of its compression
    open: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()


def members(path: Path) -> Iterator[Packed]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/")
            for name in [name for name in names if name.lower().endswith(_IN_ARCHIVES)] or names:
                if archive.getinfo(name).flag_bits & 1:
                    raise InputError(f"{path} needs a password. Unpack it first.")
                yield Packed(name, partial(archive.open, name))
    elif suffix == ".xz":
        yield Packed(path.stem, lambda: lzma.open(path))  # noqa: SIM115
    else:
        compression = _COMPRESSIONS.get(suffix)
        yield Packed(path.stem if compression else path.name, lambda: pa.input_stream(path, compression))


def seekable(path: Path, member: Packed) -> Path | io.BytesIO:
    if member.name == path.name:
        return path
    unpacked = io.BytesIO()
    with member.open() as file:
        while block := file.read(1 << 24):
            unpacked.write(block)
            check_size(path, size=unpacked.tell())
    return unpacked
