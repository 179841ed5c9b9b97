"""How large a user's table may be."""

from pathlib import Path

from rai_cli.errors import InputError

MAX_BYTES = 4 << 30  # of a file, and of its cells once it is unpacked
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_CELLS = 500_000_000
MAX_COLUMNS = 5_000


def check_size(path: Path, rows: int = 0, columns: int = 0, size: int = 0, most_bytes: int | None = None) -> None:
    most_bytes = most_bytes or MAX_BYTES
    for count, limit, what in (
        (size, most_bytes, f"{most_bytes / 2**30:g} GB"),
        (columns, MAX_COLUMNS, f"{MAX_COLUMNS:,} columns"),
        (rows * columns, MAX_CELLS, f"{MAX_CELLS:,} cells"),
    ):
        if count > limit:
            raise InputError(f"{path} is past the limit of {what}. Keep fewer columns, or a sample of the rows.")
