"""What stands among and below a table's rows, and is not data."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TOTAL = r"(?i)^\s*((grand )?totals?|sum|summe|gesamt|average|mean)\s*:?\s*$"


def trimmed(cells: pa.Table) -> pa.Table:
    """Without rows of blanks or dashes, empty columns that have no name, and repeats of the header."""
    unnamed = [name for name in cells.column_names if name.startswith("Unnamed: ")]
    cells = cells.drop_columns([name for name in unnamed if _is_empty(cells[name]).all()])
    empty = np.arange(cells.num_rows)
    headers = empty if cells.num_columns > 1 else empty[:0]
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        whole = len(empty) == len(column)
        empty = empty[_is_empty(column if whole else column.take(empty))]
        if not name.startswith("Unnamed: "):
            part = column if len(headers) == len(column) else column.take(headers)
            headers = headers[pc.equal(part, name).fill_null(False).to_numpy()] if _is_text(column) else headers[:0]
    if len(empty) or len(headers):
        cells = cells.take(np.delete(np.arange(cells.num_rows), np.union1d(empty, headers)))
    return cells


def totals_word(cells: pa.Table) -> str | None:
    """The word, such as Total, that the last row holds before any other text and that no other row holds."""
    for column in filter(_is_text, cells.columns):
        last = column[-1].as_py() or ""
        if re.match(_TOTAL, last):
            return last.strip() if pc.sum(pc.equal(column, column[-1])).as_py() == 1 else None
        if re.search(r"[^\W\d_]{2}", last):
            break
    return None


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _is_empty(column: pa.ChunkedArray) -> Any:
    empty = pc.equal(pc.utf8_trim(column, " \t\xa0-–—"), "").fill_null(True) if _is_text(column) else column.is_null()
    return empty.to_numpy().astype(bool)
