"""The binary release of CIFAR, read straight from its archive: nothing is unpacked or unpickled."""

import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from rai_cli.basics.arrays import Array
from rai_cli.errors import InputError

_PIXELS = 3 * 32 * 32  # red, green and blue planes, each row by row
_LARGEST_FILE = 1 << 30  # the largest official one has 154 MB


@dataclass(frozen=True)
class Release:
    archive: str
    checksum: str
    classes: int
    label_bytes: int  # before each image; the last is the class
    train: tuple[str, ...]
    test: str
    names: str


RELEASES = {
    "cifar10": Release(
        archive="cifar-10-binary.tar.gz",
        checksum="md5:c32a1d4ab5d03f1284b67883e8d87530",
        classes=10,
        label_bytes=1,
        train=tuple(f"data_batch_{number}.bin" for number in range(1, 6)),
        test="test_batch.bin",
        names="batches.meta.txt",
    ),
    "cifar100": Release(
        archive="cifar-100-binary.tar.gz",
        checksum="md5:03b5dce01913d631647c71ecec9e9cb8",
        classes=100,
        label_bytes=2,
        train=("train.bin",),
        test="test.bin",
        names="fine_label_names.txt",
    ),
}


@dataclass
class Images:
    pixels: Array  # images by channels by rows by columns, as bytes; the training images come first
    labels: Array
    n_train: int
    class_names: list[str]


def read_archive(path: Path, release: str) -> Images:
    layout = RELEASES[release]
    batches = [*layout.train, layout.test]
    files = _files(path, [*batches, layout.names], layout.archive)
    width = layout.label_bytes + _PIXELS
    if cut := [name for name in batches if not files[name] or len(files[name]) % width]:
        raise InputError(f"{path}: {cut[0]} does not hold whole images of {width} bytes. Get the archive again.")
    records = np.frombuffer(b"".join(files[name] for name in batches), np.uint8).reshape(-1, width)
    labels, names = records[:, layout.label_bytes - 1], files[layout.names].decode(errors="replace").split()
    if len(names) != layout.classes or labels.max() >= layout.classes:
        raise InputError(f"{path} does not have the {layout.classes} classes of {release}. Get the archive again.")
    pixels = records[:, layout.label_bytes :].reshape(-1, 3, 32, 32)
    return Images(pixels, labels, len(records) - len(files[layout.test]) // width, names)


def _files(path: Path, wanted: list[str], official: str) -> dict[str, bytes]:
    files = {}
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in wanted and member.isfile() and member.size <= _LARGEST_FILE:
                    files[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"Cannot read {path} as a tar archive ({error}). Get {official} again.") from None
    if absent := [name for name in wanted if name not in files]:
        raise InputError(f"{path} lacks {', '.join(absent)}. It must be the binary version, {official}.")
    return files
