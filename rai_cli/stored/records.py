"""One finished job on disk: a NumPy archive, without pickles, that is there whole or not at all."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rai_cli.basics.arrays import Array, Floats
from rai_cli.errors import InputError
from rai_cli.stored.versions import FORMAT, check_format
from rai_cli.system.files import atomic, to_json


@dataclass
class Record:
    """`details` names the axes of the arrays, and holds the loss, the model in words, its trace, and warnings."""

    details: dict[str, Any]
    figures: Floats  # splits by the columns of errors.csv by groups
    metrics: Floats  # splits by metrics by (value, n, low, high) by groups
    rows: dict[str, dict[str, Array]]  # by held-out split: each row's number, label, prediction, loss and groups
    changes: Floats | None = None  # of a repair, on test rows: metrics by the figures of changes.csv by groups

    def save(self, path: Path) -> None:
        details = np.frombuffer(to_json({**self.details, "format": FORMAT}).encode(), dtype=np.uint8)
        arrays: dict[str, Any] = {
            f"{split}.{name}": each for split, own in self.rows.items() for name, each in own.items()
        }
        arrays |= {} if self.changes is None else {"changes": self.changes}
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(file, details=details, figures=self.figures, metrics=self.metrics, **arrays)

    @classmethod
    def whole(cls, path: Path) -> Self | None:
        """None if it is missing, or any part of it is damaged."""
        with suppress(InputError):
            record = cls.load(path, with_rows=True)  # each array has a checksum
            record.rows = {}
            return record
        return None

    @classmethod
    def load(cls, path: Path, with_rows: bool = False) -> Self:
        try:
            with path.open("rb") as file, np.load(file) as archive:
                details = json.loads(archive["details"].tobytes())
                arrays: Mapping[str, Array] = archive
                if check_format(details, path) == 1:
                    from rai_cli.stored.format1 import convert_record

                    details, arrays = convert_record(details, archive)
                rows: dict[str, dict[str, Array]] = {}
                for split, dot, name in (key.partition(".") for key in arrays if with_rows):
                    if dot:
                        rows.setdefault(split, {})[name] = arrays[f"{split}.{name}"]
                return cls(details, arrays["figures"], arrays["metrics"], rows, arrays.get("changes"))
        except InputError:
            raise
        except (zipfile.BadZipFile, ValueError, EOFError, KeyError, OSError, NotImplementedError, RuntimeError):
            raise InputError(f"{path} is missing or damaged. Repeat the run with the same `out`.") from None
