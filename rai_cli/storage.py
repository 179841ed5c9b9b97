"""Writing files whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = r"^(?='*[=+@\t\r]|'*-(?![\d.]*$))"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def to_json(data: Any, indent: int | None = None) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=False, default=_plain)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, so that it stays text."""
    safe = table.copy()
    for name, values in table.items():
        if values.dtype.kind == "O":
            safe[name] = values.astype("string").str.replace(_FORMULA_START, "'", regex=True)
    safe.columns = table.columns.astype("string").str.replace(_FORMULA_START, "'", regex=True)
    write_text(path, safe.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
