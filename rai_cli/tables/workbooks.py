"""The table in an Excel workbook."""

import warnings
import zipfile
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from rai_cli.errors import InputError, unknown
from rai_cli.tables.archives import Packed, seekable
from rai_cli.tables.header import ROWS_TO_SAMPLE, column_names, find_header, name_key
from rai_cli.tables.limits import MAX_WORKBOOK_BYTES, check_size


def read_workbook(path: Path, member: Packed, expected: Collection[str], sheet: str | None, prefix: str) -> pa.Table:
    from openpyxl import load_workbook

    source = seekable(path, member)
    with zipfile.ZipFile(source) as archive:
        check_size(path, size=sum(each.file_size for each in archive.infolist()), most_bytes=MAX_WORKBOOK_BYTES)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not bear on values
        try:
            book = load_workbook(source, read_only=True, data_only=True)
            try:
                header, rows = _chosen_rows(path, book, expected, sheet, prefix)
                columns = list(zip_longest(*chain([header], rows)))
            finally:
                book.close()
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, SyntaxError) as error:
            raise InputError(f"Cannot read {path} as a workbook ({error}). Save it again as .xlsx or CSV.") from None
    names = column_names(_text(column[0]) for column in columns)
    return pa.table([_typed(column[1:]) for column in columns], names=names)


def _chosen_rows(
    path: Path, book: Any, expected: Collection[str], sheet: str | None, prefix: str
) -> tuple[Any, Iterable[Any]]:
    """The header and the rows of the sheet that was named, or else of the one with the expected columns."""
    pages = {page.title: page for page in book.worksheets if sheet or page.sheet_state == "visible"}
    if sheet:
        named = {title: page for title, page in pages.items() if name_key(title) == name_key(str(sheet))}
        if not named:
            raise InputError(f"{path}: {unknown('sheet', sheet, pages)}")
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
        raise InputError(f"{path} has such a table on the sheets {', '.join(tied)}. Name one: {prefix}sheet=...")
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
