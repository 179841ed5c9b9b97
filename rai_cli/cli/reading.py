"""The options of every command that reads a user's table."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rai_cli.tables.sheets import ReadOptions


def add_names(parser: Any, option: str, help: str) -> None:
    """An option that takes a,b,c, and may be repeated."""
    parser.add_argument(option, type=_names, action="extend", metavar="A,B", help=help)


def add_reading(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the one with the columns)")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    group.add_argument("--decimal", choices=["point", "comma"], help="where the file does not show which")
    group.add_argument("--dates", choices=["day-first", "month-first"], help="likewise")
    return group


def read_options(options: argparse.Namespace) -> "ReadOptions":
    from rai_cli.tables.sheets import ReadOptions

    categories, numbers = (getattr(options, name, None) or () for name in ("categories", "numbers"))
    return ReadOptions(options.sheet, options.encoding, options.decimal, options.dates, categories, numbers, "--")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
