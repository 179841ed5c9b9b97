"""A user's file as named columns of cells, whatever its format: delimited text, Parquet or Excel."""

import codecs
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rai_cli.datasets.delimited import Member, find_layout, members, reading, text_batches
from rai_cli.datasets.folders import existing
from rai_cli.datasets.header import ROWS_TO_SAMPLE, column_names, find_header, name_key
from rai_cli.errors import InputError, unknown

MAX_BYTES = 4 << 30  # of a file, and of its cells once it is unpacked
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_CELLS = 500_000_000
MAX_COLUMNS = 5_000

_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".pkl", ".feather", ".dta", ".sav", ".npy", ".npz")
_TOTAL = r"(?i)^\s*((grand )?totals?|sum|summe|gesamt|average|mean)\s*:?\s*$"


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that could be read in two ways."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "point" or "comma"
    dates: str | None = None  # "day-first" or "month-first"
    categories: Sequence[str] = ()  # columns to take as text, exactly as it is spelled
    numbers: Sequence[str] = ()  # columns to take as numbers, even with leading zeros
    prefix: str = ""  # of these options' names where the user gives them: "dataset." or "--"

    def __post_init__(self) -> None:
        for name, choices in ("decimal", ["point", "comma"]), ("dates", ["day-first", "month-first"]):
            if getattr(self, name) not in (None, *choices):
                raise unknown(f"choice of {self.prefix}{name} called", getattr(self, name), choices)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}. Try cp1252, latin-1 or utf-16.") from None

    def naming(self, option: str, columns: Iterable[str]) -> str:
        """An option that lists columns, as the user would type it."""
        listed = ",".join(columns)
        return f"'--{option}={listed}'" if self.prefix == "--" else f"'{self.prefix}{option}=[{listed}]'"


@dataclass
class Sheet:
    """Cells are text, unless the format has types of its own."""

    path: Path
    cells: pa.Table
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def find(self, name: str) -> str | None:
        """The file's own spelling of a column's name."""
        alike = self._spellings.get(name_key(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.cells.column_names:
            spellings.setdefault(name_key(name), []).append(name)
        return spellings

    def require(self, name: str, kind: str = "column") -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path}: {unknown(kind, name, self.cells.column_names)}")
        if (twin := self.find(f"{found}.1")) and self.cells[twin] != self.cells[found]:
            self.notes.append(f"{self.path.name} has the columns {found!r} and {twin!r}; {found!r} is the first.")
        return found

    def spelled_as(self, names: Iterable[str]) -> "Sheet":
        """With those columns named as the user named them, so that results do not depend on the header's case."""
        typed = {found: name for name in reversed(list(names)) if (found := self.find(name))}
        renamed = self.cells.rename_columns([typed.get(name, name) for name in self.cells.column_names])
        return Sheet(self.path, renamed, self.separator, self.notes)


def read_sheet(path: str | Path, expected: Collection[str], options: ReadOptions) -> Sheet:
    """The table in a file, without what stands around it. `expected` names help to find its header."""
    path = existing(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a CSV, TSV, Parquet or Excel file.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Export it again.")
    _check_size(path, size=path.stat().st_size)
    with reading(path, f", or name its encoding, as in {options.prefix}encoding=cp1252"):
        names = [member.name for member in members(path)]
        if len(names) != 1:
            raise InputError(f"{path} should hold one table, and holds {', '.join(names[:8]) or 'none'}. Unpack it.")
        for member in members(path):
            sheet = _read(path, member, expected, options)
    if not sheet.cells.num_columns:
        raise InputError(f"{path} is empty. Export it again.")
    _trim(sheet)
    if not sheet.cells.num_rows:
        raise InputError(f"{path} has a header but no rows.")
    return sheet


def _read(path: Path, member: Member, expected: Collection[str], options: ReadOptions) -> Sheet:
    if member.suffix in _NOT_READ:
        raise InputError(f"{path}: {member.suffix} files are not read here. Save it as CSV, Parquet or .xlsx.")
    if member.suffix in (".parquet", ".pq"):
        return Sheet(path, _parquet(path, member))
    if member.suffix in (".xlsx", ".xlsm"):
        return Sheet(path, _workbook(path, member, expected, options))
    layout = find_layout(member, expected, encoding=options.encoding)
    _check_size(path, columns=len(layout.names))
    batches, rows, size = [], 0, 0
    for batch in text_batches(member, layout) if layout.names else ():
        batches.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes - 8 * batch.num_rows * batch.num_columns
        _check_size(path, rows, batch.num_columns, size)
    schema = pa.schema([(name, pa.large_string()) for name in layout.names])
    return Sheet(path, pa.Table.from_batches(batches, schema), layout.separator)


def _check_size(path: Path, rows: int = 0, columns: int = 0, size: int = 0, most_bytes: int | None = None) -> None:
    most_bytes = most_bytes or MAX_BYTES
    for count, limit, what in (
        (size, most_bytes, f"{most_bytes / 2**30:g} GB"),
        (columns, MAX_COLUMNS, f"{MAX_COLUMNS:,} columns"),
        (rows * columns, MAX_CELLS, f"{MAX_CELLS:,} cells"),
    ):
        if count > limit:
            raise InputError(f"{path} is past the limit of {what}. Keep fewer columns, or a sample of the rows.")


def _seekable(path: Path, member: Member) -> Path | io.BytesIO:
    if member.name == path.name:
        return path
    unpacked = io.BytesIO()
    with member.open() as file:
        while block := file.read(1 << 24):
            unpacked.write(block)
            _check_size(path, size=unpacked.tell())
    return unpacked


def _parquet(path: Path, member: Member) -> pa.Table:
    from pyarrow import parquet

    with parquet.ParquetFile(_seekable(path, member)) as file:
        _check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    columns = [
        pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string())
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type)
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=column_names(table.column_names))


def _workbook(path: Path, member: Member, expected: Collection[str], options: ReadOptions) -> pa.Table:
    from openpyxl import load_workbook

    source = _seekable(path, member)
    with zipfile.ZipFile(source) as archive:
        _check_size(path, size=sum(each.file_size for each in archive.infolist()), most_bytes=MAX_WORKBOOK_BYTES)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not bear on values
        try:
            book = load_workbook(source, read_only=True, data_only=True)
            try:
                header, rows = _chosen_rows(path, book, expected, options)
                columns = list(zip_longest(*chain([header], rows)))
            finally:
                book.close()
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, SyntaxError) as error:
            raise InputError(f"Cannot read {path} as a workbook ({error}). Save it again as .xlsx or CSV.") from None
    names = column_names(_text(column[0]) for column in columns)
    return pa.table([_typed(column[1:]) for column in columns], names=names)


def _chosen_rows(path: Path, book: Any, expected: Collection[str], options: ReadOptions) -> tuple[Any, Iterable[Any]]:
    """The header and the rows of the sheet that was named, or else of the one with the expected columns."""
    pages = {page.title: page for page in book.worksheets if options.sheet or page.sheet_state == "visible"}
    if options.sheet:
        named = {title: page for title, page in pages.items() if name_key(title) == name_key(str(options.sheet))}
        if not named:
            raise InputError(f"{path}: {unknown('sheet', options.sheet, pages)}")
        pages = named
    found = {}
    for title, page in pages.items():
        page.reset_dimensions()  # some programs record a wrong size
        rows = (row for row in page.iter_rows(values_only=True) if any(cell is not None for cell in row))
        if top := list(islice(rows, ROWS_TO_SAMPLE)):
            header = find_header([list(map(_text, row)) for row in top], expected)
            found[title] = (header.matches, header.leads), top[header.row :], rows
    if not found:
        return (), ()
    best = max(fit for fit, _, _ in found.values())
    tied = [title for title, (fit, _, _) in found.items() if fit == best]
    if len(tied) > 1 and best[0]:
        raise InputError(
            f"{path} has such a table on the sheets {', '.join(tied)}. Name one: {options.prefix}sheet=..."
        )
    _, top, rows = max((found[title] for title in tied), key=lambda each: len(each[1]) * len(each[1][0]))
    return top[0], chain(top[1:], rows)


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).removesuffix(" 00:00:00")


def _typed(cells: Sequence[Any]) -> pa.Array:
    types = set(map(type, cells)) - {type(None)}
    if types in ({float}, {int, float}):
        return pa.array([None if cell is None else float(cell) for cell in cells])
    if types == {datetime} and any(cell and cell.time() != datetime.min.time() for cell in cells):
        return pa.array(cells)
    return pa.array(list(map(_text, cells)), pa.large_string())


def _trim(sheet: Sheet) -> None:
    """Drop rows of blanks or dashes, empty columns without a name, repeats of the header, and a last row of totals."""
    cells = sheet.cells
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
    if cells.num_rows > 2 and (word := _totals_word(cells)):
        sheet.notes.append(f"The last row of {sheet.path.name} is headed {word!r}, so it is not taken as data.")
        cells = cells.slice(0, cells.num_rows - 1)
    sheet.cells = cells


def _totals_word(cells: pa.Table) -> str | None:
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
