"""Reading delimited text as people save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rai_cli.errors import InputError

_SEPARATORS = ",;\t|"
_LINES_TO_SAMPLE = 60
_BLANKS = [*(" " * width for width in range(10)), "NA", "N/A", "NaN", "nan", "NULL", "null", "#N/A"]


@dataclass(frozen=True)
class Layout:
    separator: str
    skip: int  # lines above the first row of data
    names: list[str]


def read_columns(path: Path, wanted: Collection[str], names: Sequence[str] | None = None) -> pd.DataFrame:
    """Those of the wanted columns that the file has, in any letter case, named as they are wanted.

    The file may be compressed, or a zip of such files. `names` are the columns of a file without a header.
    """
    spelling = {name.casefold(): name for name in wanted}
    parts = []
    with _reading(path):
        for reopen in _members(path):
            with reopen() as file:
                layout = _layout(file, spelling, names)
            found = {name: spelling[name.casefold()] for name in layout.names if name.casefold() in spelling}
            if found:
                with reopen() as file:
                    parts.append(_parse(file, layout, list(found)).rename(columns=found))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def require(table: pd.DataFrame, columns: Sequence[str], path: Path, kind: str, hint: str = "") -> None:
    if absent := [column for column in columns if column not in table]:
        lacks = "has none of them" if len(absent) == len(columns) else f"lacks {', '.join(absent)}"
        raise InputError(f"{path} is not {kind}: expected the columns {', '.join(columns)}, and it {lacks}.{hint}")
    if table.empty:
        raise InputError(f"{path} has a header but no rows.")


def numbers(values: pd.Series, path: Path) -> pd.Series:
    """A column that must hold numbers or blanks."""
    if pd.api.types.is_numeric_dtype(values):
        return values
    converted = pd.to_numeric(values, errors="coerce")
    if (wrong := converted.isna() & values.notna()).any():
        raise InputError(
            f"{path}: the column {values.name} should hold plain numbers, "
            f"but data row {wrong.to_numpy().argmax() + 1} has {values[wrong].iloc[0]!r}."
        )
    return converted


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, csv.Error):
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pa.ArrowException, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).split("\n")[0][:160]
        raise InputError(f"Cannot read {path} ({cause}). If it is truncated or damaged, get it again.") from None


def _members(path: Path) -> Iterator[Callable[[], IO[bytes]]]:
    if path.suffix.lower() != ".zip":
        yield lambda: pa.input_stream(path)
        return
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if name.lower().endswith(".csv") and not name.startswith("__MACOSX"):
                yield lambda name=name: archive.open(name)  # type: ignore[misc]


def _layout(file: IO[bytes], expected: Collection[str], names: Sequence[str] | None) -> Layout:
    """The separator and line that give the most expected names or, without a header, the expected width."""
    lines = list(islice(io.TextIOWrapper(file, encoding="utf-8-sig"), _LINES_TO_SAMPLE))
    rows = [(s, i, next(csv.reader([line], delimiter=s))) for s in _SEPARATORS for i, line in enumerate(lines)]

    def named(row: list[str]) -> int:
        return sum(cell.strip().casefold() in expected for cell in row)

    separator, line, row = max(rows, key=lambda found: named(found[2]), default=(",", 0, []))
    if names is None or named(row) > len(names) / 2:
        return Layout(separator, line + 1, _unique([cell.strip() for cell in row]))
    for separator, line, row in rows:
        if len(row) >= len(names) and all(cell.strip() for cell in row[1 : len(names)]):
            return Layout(separator, line, _unique([*names, *[""] * (len(row) - len(names))]))
    return Layout(",", 0, [])


def _unique(names: list[str]) -> list[str]:
    """A repeated name belongs to its first column; later ones get .1, .2, ..."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}.{seen[name.casefold()]}" if seen[name.casefold()] else name)
        seen[name.casefold()] += 1
    return unique


def _parse(file: IO[bytes], layout: Layout, columns: list[str]) -> pd.DataFrame:
    def on_ragged(row: Any) -> str:
        return "error" if row.text.strip(f" \t{layout.separator}") else "skip"

    try:
        table = arrow_csv.read_csv(
            file,
            arrow_csv.ReadOptions(skip_rows=layout.skip, column_names=layout.names),
            arrow_csv.ParseOptions(delimiter=layout.separator, invalid_row_handler=on_ragged),
            arrow_csv.ConvertOptions(include_columns=columns, null_values=_BLANKS, strings_can_be_null=True),
        )
    except pa.ArrowInvalid as error:
        if "Empty CSV file" not in str(error):
            raise
        return pd.DataFrame(columns=columns)
    if any(pa.types.is_binary(column.type) for column in table.columns):
        raise UnicodeError
    frame = table.to_pandas()
    for name in columns:
        if pa.types.is_string(table[name].type):
            frame[name] = frame[name].str.strip()
    return frame.dropna(how="all")
