"""A user's file as named columns of cells, whatever its format: delimited text, Parquet or Excel."""

import codecs
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from rai_cli.errors import InputError, unknown
from rai_cli.system.files import existing
from rai_cli.tables.archives import Packed, members, seekable
from rai_cli.tables.delimited import find_layout, reading, text_batches
from rai_cli.tables.header import column_names, name_key
from rai_cli.tables.limits import check_size
from rai_cli.tables.trimming import totals_word, trimmed
from rai_cli.tables.workbooks import read_workbook

_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".pkl", ".feather", ".dta", ".sav", ".npy", ".npz")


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
    check_size(path, size=path.stat().st_size)
    with reading(path, f", or name its encoding, as in {options.prefix}encoding=cp1252"):
        names = [member.name for member in members(path)]
        if len(names) != 1:
            raise InputError(f"{path} should hold one table, and holds {', '.join(names[:8]) or 'none'}. Unpack it.")
        for member in members(path):
            sheet = _read(path, member, expected, options)
    if not sheet.cells.num_columns:
        raise InputError(f"{path} is empty. Export it again.")
    sheet.cells = trimmed(sheet.cells)
    if sheet.cells.num_rows > 2 and (word := totals_word(sheet.cells)):
        sheet.notes.append(f"The last row of {path.name} is headed {word!r}, so it is not taken as data.")
        sheet.cells = sheet.cells.slice(0, sheet.cells.num_rows - 1)
    if not sheet.cells.num_rows:
        raise InputError(f"{path} has a header but no rows.")
    return sheet


def _read(path: Path, member: Packed, expected: Collection[str], options: ReadOptions) -> Sheet:
    if member.suffix in _NOT_READ:
        raise InputError(f"{path}: {member.suffix} files are not read here. Save it as CSV, Parquet or .xlsx.")
    if member.suffix in (".parquet", ".pq"):
        return Sheet(path, _parquet(path, member))
    if member.suffix in (".xlsx", ".xlsm"):
        return Sheet(path, read_workbook(path, member, expected, options.sheet, options.prefix))
    layout = find_layout(member, expected, encoding=options.encoding)
    check_size(path, columns=len(layout.names))
    batches, rows, size = [], 0, 0
    for batch in text_batches(member, layout) if layout.names else ():
        batches.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes - 8 * batch.num_rows * batch.num_columns
        check_size(path, rows, batch.num_columns, size)
    schema = pa.schema([(name, pa.large_string()) for name in layout.names])
    return Sheet(path, pa.Table.from_batches(batches, schema), layout.separator)


def _parquet(path: Path, member: Packed) -> pa.Table:
    from pyarrow import parquet

    with parquet.ParquetFile(seekable(path, member)) as file:
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    columns = [
        pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string())
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type)
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=column_names(table.column_names))
