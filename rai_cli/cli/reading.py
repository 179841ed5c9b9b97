"""The options of every command that reads a user's table."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rai_cli.tables.sheets import ReadOptions

READING = (
    "sheet",
    "encoding",
    "decimal",
    "dates",
    "categories",
    "numbers",
    "missing",
    "columns",
    "separator",
    "first_year",
)


def add_names(parser: Any, option: str, help: str) -> None:
    """An option that takes a,b,c, and may be repeated."""
    parser.add_argument(option, type=_names, action="extend", metavar="A,B", help=help)


def add_reading(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the one with the columns)")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    group.add_argument("--decimal", choices=["point", "comma"], help="where the file does not show which")
    group.add_argument("--dates", choices=["day-first", "month-first"], help="likewise")
    group.add_argument("--first-year", type=int, metavar="YEAR", help="of the hundred that two-digit years lie in")
    group.add_argument("--separator", metavar="MARK", help="or tab or space (default: one of , ; tab |)")
    add_names(group, "--columns", "the names of the columns, if the file has no header")
    add_names(group, "--missing", "more words for a missing value")
    return group


def read_options(options: argparse.Namespace) -> "ReadOptions":
    from rai_cli.tables.sheets import ReadOptions

    return ReadOptions(
        **{name: getattr(options, name) for name in READING if getattr(options, name, None)}, prefix="--"
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
