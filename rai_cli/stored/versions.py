"""The versions of the product and of its stored formats."""

from functools import cache
from importlib.metadata import version
from typing import Any

from rai_cli.errors import InputError


@cache
def product_version() -> str:
    return version("rai-cli")


def check_format(stored: Any, newest: int, source: object) -> None:
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise InputError(f"{source} was not written by rai.")
    if stored["format"] > newest:
        raise InputError(f"{source} has format {stored['format']}, and this rai reads up to {newest}. Upgrade rai.")
