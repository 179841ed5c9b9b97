"""The rows in which an audit looked for hidden groups. A repair of those groups is never scored on them."""

from pathlib import Path

import numpy as np

from rai_cli.basics.arrays import Ints
from rai_cli.errors import InputError

SEARCHED = "searched_rows.npz"


def save_searched(path: Path, rows: Ints, count: int, sha256: str) -> None:
    """`count` and `sha256` are of the audited file. The hash is empty if the rows came from no file."""
    is_searched = np.zeros(count, dtype=bool)
    is_searched[rows] = True
    with path.open("wb") as file:
        np.savez_compressed(file, is_searched=is_searched, sha256=sha256)


def load_searched(path: Path, count: int, sha256: str) -> Ints:
    if not path.is_file():
        raise InputError(f"{path.parent} holds no audit that searched for hidden groups. Check dataset.audit.")
    with np.load(path) as stored:
        if len(stored["is_searched"]) != count or str(stored["sha256"]) not in ("", sha256):
            raise InputError(f"The audit in {path.parent} is of another file. Audit this one, or drop dataset.audit.")
        return np.flatnonzero(stored["is_searched"])
