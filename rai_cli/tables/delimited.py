"""Reading delimited text as people save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rai_cli.errors import InputError
from rai_cli.spelling.text import commonest_spellings, matches, tidy_words
from rai_cli.tables.archives import Packed, members
from rai_cli.tables.header import ROWS_TO_SAMPLE, column_names, find_header, name_key

_SEPARATORS = ",;\t|"
_LONGEST_LINE = 1 << 20
_BLANKS = [*(" " * width for width in range(10)), "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]


@dataclass(frozen=True)
class Layout:
    separator: str
    skip: int  # lines above the first row of data
    names: list[str]
    padded: bool = False  # a space stands between a separator and a quote
    encoding: str = "utf-8"


def read_columns(path: Path, wanted: Collection[str], names: Sequence[str] | None = None) -> pd.DataFrame:
    """Those of the wanted columns that the file has, in any letter case, named as they are wanted.

    The file may be compressed, or a zip of such files. `names` are the columns of a file without a header.
    """
    parts = []
    with reading(path):
        for member in members(path):
            layout = find_layout(member, wanted, names)
            present = {name_key(name): name for name in reversed(layout.names)}
            if found := {present[name_key(name)]: name for name in wanted if name_key(name) in present}:
                parts.append(_inferred(member, layout, list(found)).rename(columns=found))
    pa.default_memory_pool().release_unused()  # Arrow would keep what it parsed with
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def require(table: pd.DataFrame, columns: Sequence[str], path: Path, kind: str, hint: str = "") -> None:
    if absent := [column for column in columns if column not in table]:
        lacks = "has none of them" if len(absent) == len(columns) else f"lacks {', '.join(absent)}"
        raise InputError(f"{path} is not {kind}: expected the columns {', '.join(columns)}, and it {lacks}.{hint}")
    if table.empty:
        raise InputError(f"{path} has a header but no rows.")


def numbers(values: pd.Series, path: Path) -> pd.Series:
    """A column that must hold whole numbers or blanks, as those of the public data sets do. So 9.610 is refused."""
    converted = values if pd.api.types.is_numeric_dtype(values) else pd.to_numeric(values, errors="coerce")
    if converted.dtype.kind in "iub":
        return converted
    if (wrong := values.notna() & ((converted != converted.round()) | np.isinf(converted))).any():
        raise InputError(
            f"{path}: the column {values.name} should hold plain numbers, whole and without marks, "
            f"but data row {wrong.to_numpy().argmax() + 1} has {str(values[wrong].iloc[0])!r}."
        )
    return converted


@contextmanager
def reading(path: Path, advice: str = "") -> Iterator[None]:
    """Turns what goes wrong in reading a file into a message. `advice` is another way to deal with its encoding."""
    try:
        yield
    except (UnicodeError, csv.Error):
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'{advice}.") from None
    except _BadRow as error:
        raise InputError(f"{path}: {error}") from None
    except (pa.ArrowException, OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        cause = str(error).split("\n")[0][:160]
        raise InputError(f"Cannot read {path} ({cause}). If it is truncated or damaged, get it again.") from None


def find_layout(
    member: Packed, expected: Collection[str], names: Sequence[str] | None = None, encoding: str | None = None
) -> Layout:
    """The separator and line that give the most expected names or, without a header, the expected width."""
    with member.open() as file:
        text = io.TextIOWrapper(file, encoding=encoding or "utf-8-sig")
        lines = [line for _ in range(ROWS_TO_SAMPLE) if (line := text.readline(_LONGEST_LINE))]
    splits = {separator: _split(lines, separator) for separator in _SEPARATORS}
    headers = {separator: find_header(rows, expected) for separator, (rows, _) in splits.items()}

    def layout(separator: str, skip: int, cells: Sequence[str]) -> Layout:
        padded = any(f'{separator} "' in line for line in lines)
        return Layout(separator, skip, column_names(cells), padded, encoding or "utf-8")

    separator = max(_SEPARATORS, key=lambda each: (headers[each].matches, _evenness(splits[each][0])))
    header, (rows, starts) = headers[separator], splits[separator]
    if rows and (names is None or header.matches > len(names) / 2):
        return layout(separator, starts[header.row + 1], rows[header.row])
    for separator, (rows, starts) in splits.items():
        for row, start in zip(rows, starts, strict=False):
            if names and len(row) >= len(names) and all(cell.strip() for cell in row[1 : len(names)]):
                return layout(separator, start, [*names, *[""] * (len(row) - len(names))])
    return Layout(",", 0, [])


def text_batches(member: Packed, layout: Layout) -> Iterator[pa.RecordBatch]:
    """Every cell as text, some thousand rows at a time."""
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.large_string()))
    # After a quote that is never closed, whole rows would pass for the text of the last column.
    swallowed = rf"[\r\n]([^\r\n]*[{layout.separator}]){{{min(len(layout.names) - 1, 900)}}}"
    with _parsing(member, layout, multiline=True) as arguments:
        for batch in arrow_csv.open_csv(*arguments, as_text):
            if len(layout.names) > 3 and (runs_on := matches(batch.columns[-1], swallowed)).any():
                start = batch.columns[-1][int(runs_on.argmax())].as_py()[:40]
                raise _BadRow(f"the quote before {start!r} is not closed on its row. Close or remove it.")
            yield batch


class _BadRow(Exception):
    pass


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each starts: a quoted cell may hold line breaks."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
    except csv.Error:  # with the wrong separator, a wide table's row is one overlong cell
        pass
    return rows, starts


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows share the commonest width above one, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


@contextmanager
def _parsing(member: Packed, layout: Layout, multiline: bool) -> Iterator[tuple[Any, ...]]:
    """The first three arguments of Arrow's readers. A file with no rows ends the block quietly."""
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f" \t\x1a{layout.separator}"):
            return "skip"
        ragged.append(
            f"the row {row.text[:80]!r} has {row.actual_columns} cells, and the header has {row.expected_columns}. "
            "Remove notes from among the rows, and quote text that holds the separator. "
            "If the file is truncated, get it again."
        )
        return "error"

    with member.open() as file:
        source, skip, encoding = file, layout.skip, layout.encoding
        if layout.padded:
            source, skip, encoding = _without_padding(file, layout), 0, "utf-8"
        try:
            yield (
                source,
                arrow_csv.ReadOptions(skip_rows=skip, column_names=layout.names, encoding=encoding),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator, newlines_in_values=multiline, invalid_row_handler=on_ragged
                ),
            )
        except pa.ArrowInvalid as error:
            if ragged:
                raise _BadRow(ragged[0]) from None
            if "invalid UTF8" in str(error):
                raise UnicodeError from None
            if "Empty CSV file" not in str(error) and "Could not skip initial" not in str(error):
                raise


def _without_padding(file: IO[bytes], layout: Layout) -> IO[bytes]:
    text, rows = io.TextIOWrapper(file, encoding=layout.encoding), io.StringIO()
    for _ in range(layout.skip):
        text.readline()
    cells = csv.reader(text, delimiter=layout.separator, skipinitialspace=True)
    csv.writer(rows, delimiter=layout.separator).writerows(cells)
    return io.BytesIO(rows.getvalue().encode().removeprefix(b"\xef\xbb\xbf"))


def _inferred(member: Packed, layout: Layout, columns: list[str]) -> pd.DataFrame:
    """Some columns, as numbers or text. To find the types itself, Arrow would hold thrice the whole file."""
    as_text = pa.schema(dict.fromkeys(columns, pa.string()))
    table = as_text.empty_table()
    with _parsing(member, layout, multiline=False) as arguments:
        chosen = arrow_csv.ConvertOptions(
            include_columns=columns, column_types=as_text, null_values=_BLANKS, strings_can_be_null=True
        )
        table = arrow_csv.read_csv(*arguments, chosen)
    return pa.table(list(map(_typed, table.columns)), names=columns).to_pandas().dropna(how="all")


def _typed(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(column)
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            return cells.cast(kind)
    encoded = cells.combine_chunks().dictionary_encode()
    counts = np.bincount(encoded.indices.drop_null(), minlength=len(encoded.dictionary))
    return commonest_spellings(tidy_words(encoded.dictionary), counts).take(encoded.indices)
