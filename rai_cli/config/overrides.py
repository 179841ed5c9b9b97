"""One `key=value` argument, in Hydra's grammar, except that paths, names and rules are taken as typed."""

import os
import re
from dataclasses import dataclass
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from rai_cli.errors import InputError

_ARGUMENT = re.compile(r"(?P<prefix>\+{0,2})(?P<key>[^=~+][^=]*)=(?P<text>.*)|~(?P<removed>[^=]+)(=.*)?", re.DOTALL)
_NEVER_SWEPT = re.compile(r"out|data_dir|name|dataset\.separator|scheduler|groups\.rules\..+")
_TEXT = re.compile(r"positive|dataset\.(\w*path|base_url|label|weight|checksum|sheet|time|cluster|audit)")


@dataclass(frozen=True)
class Override:
    key: str
    values: tuple[Any, ...]  # more than one is a sweep
    adds: bool = False  # +key=value
    removes: bool = False  # ~key


def parse_override(argument: str) -> Override:
    parts = _ARGUMENT.fullmatch(argument)
    if not parts:
        raise InputError(f"Cannot read {argument!r}. Options are written key=value, as in algo=prepend; see --help.")
    if parts["removed"]:
        return Override(parts["removed"], (None,), removes=True)
    key, text = parts["key"].strip(), parts["text"]
    if _NEVER_SWEPT.fullmatch(key) or (_TEXT.fullmatch(key) and ("," not in text or os.path.exists(text))):
        values: list[Any] = [_as_typed(text)]
    elif _TEXT.fullmatch(key):
        values = [_as_typed(each) for each in re.findall(r"""("[^"]*"|'[^']*'|[^,]+),?""", text)]
    else:
        values = _values(key, text)
    if key == "dataset.cluster":
        values = [
            {"false": False, "none": False, "true": None}.get(str(each).lower(), each) if each else each
            for each in values
        ]
    return Override(key, tuple(values), adds=bool(parts["prefix"]))


def _as_typed(text: str) -> str | None:
    if text in ("null", ""):
        return None
    quoted = re.fullmatch(r"""'([^']*)'|"([^"]*)\"""", text)
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text[1:-1] if quoted else text)  # not an interpolation


def _values(key: str, text: str) -> list[Any]:
    if re.fullmatch(r"[A-Za-z]\w*", text) and text.lower() not in ("null", "true", "false", "inf", "nan"):
        return [text]
    try:
        parsed = OverridesParser.create().parse_override(f"key={text}")
        return list(parsed.sweep_iterator()) if parsed.is_sweep_override() else [parsed.value()]
    except HydraException:
        pass
    try:
        return [yaml.safe_load(text)]  # Hydra's grammar has no accents, and column names do
    except yaml.YAMLError:
        raise InputError(f"Cannot read the value of {key}: {text}. Check its brackets and quotes.") from None
