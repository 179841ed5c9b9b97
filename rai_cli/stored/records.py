"""One finished job on disk: a NumPy archive, without pickles, that is there whole or not at all."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rai_cli.arrays import Array, Floats
from rai_cli.errors import InputError
from rai_cli.storage import atomic, to_json
from rai_cli.stored.versions import check_format

RECORD_FORMAT = 1


@dataclass
class Record:
    """`details` holds the group names, the figures' names, the loss, the model in words, its trace, and warnings."""

    details: dict[str, Any]
    figures: Floats  # split (train, test) by figure by group
    test_rows: dict[str, Array]  # `losses`, `cell`, `holds` and any `weights`: enough for paired comparisons

    def save(self, path: Path) -> None:
        details = np.frombuffer(to_json({"format": RECORD_FORMAT, **self.details}).encode(), dtype=np.uint8)
        arrays: dict[str, Any] = {"details": details, "figures": self.figures, **self.test_rows}
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path, with_test_rows: bool = False) -> Self:
        try:
            with path.open("rb") as file, np.load(file) as archive:
                details = json.loads(archive["details"].tobytes())
                check_format(details, RECORD_FORMAT, path)
                others = set(archive) - {"details", "figures"} if with_test_rows else ()
                return cls(details, archive["figures"], {name: archive[name] for name in others})
        except InputError:
            raise
        except (zipfile.BadZipFile, ValueError, EOFError, KeyError, FileNotFoundError):
            raise InputError(f"{path} is missing or damaged. Repeat the run with the same `out`.") from None
