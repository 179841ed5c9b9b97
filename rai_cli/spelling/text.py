"""Numbers, dates and words as people write them. Each function takes trimmed text, and is quick on a million."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rai_cli.basics.arrays import Array, Bools, Floats, Ints

TRUTH = {"true": True, "false": False, "yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
TRUTH |= {"1": True, "0": False}

_MISSING = r"(?i)^(|na|n/a|nan|null|#n/a|<na>|nat|\?|\\N)$"
_NO_NUMBER = r"(?i)^(none|missing|[-–—]+|\.)$"  # in a column of words, each of these may be a word

_TYPOGRAPHY = str.maketrans("−–—‘’“”", "---''\"\"")
_CURRENCY = r"[$€£¥₹]"
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # the decimal mark, and the one between thousands

_TIME = r"(?:[ T,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = rf"^(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)({_TIME})$"
_YEAR_LAST = rf"^(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({_TIME})$"
_SHORT_YEAR = r"^(\d\d?[-/. ]+[[:alnum:]]+[-/. ]+|[[:alpha:].]+ \d\d?[, ]+)(YY)" + f"({_TIME})$"
FIRST_YEAR = 1930  # as in spreadsheets
_VERSION = r"^(\d\.\d+|\d+\.\d)\.\d\d$"  # 1.2.10 is not a date
_IN_WORDS = rf"(?i)^(\d\d?[-. ]+{_MONTH}|{_MONTH} \d\d?)[-, ]+(\d{{4}}|\d\d){_TIME}$"


def matches(text: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def is_missing(text: pa.Array) -> Bools:
    return matches(text, _MISSING)


def is_blank(text: pa.Array) -> Bools:
    """Whether it stands for a missing number or date."""
    return matches(text, f"{_MISSING}|{_NO_NUMBER}")


def parse_numbers(text: pa.Array, decimal: str) -> Floats:
    """NaN where it is no number. Thousands marks, one currency's sign, 12% and a ledger's (12) or 12- are read."""
    mark, thousands = _MARKS[decimal]
    text = _where_not_ascii(text, _as_typed)
    digits = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d\d)*([{thousands} ']\d{{3}})+)"
    number = rf"({digits}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?"
    if (priced := matches(text, _CURRENCY)).any():
        sign = "\\" * ("$" in (first := text[int(priced.argmax())].as_py())) + re.findall(_CURRENCY, first)[0]
        text = pc.replace_substring_regex(text, rf" ?{sign} ?", "", max_replacements=1)
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    readable = pc.if_else(matches(text, rf"^[-+]?{number}( ?%)?$"), text, None)
    plain = pc.replace_substring_regex(readable, rf"^\+|[{thousands} '%]", "")
    values = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isinf(values), np.nan, np.where(matches(text, "%"), values / 100, values))


def looks_like_dates(text: pa.Array) -> Bools:
    return matches(text, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS}") & ~matches(text, _VERSION)


def date_orders(text: pa.Array) -> set[str]:
    """Which of "day-first" and "month-first" the dates allow. Nobody writes the month first with dots."""
    above_12 = r"(1[3-9]|[23]\d)"
    if matches(text, rf"^{above_12}[-/.]\d\d?[-/.]\d|^\d\d?\.\d\d?\.\d").any():
        return {"day-first"}
    return {"month-first"} if matches(text, rf"^\d\d?[-/]{above_12}[-/]\d").any() else {"day-first", "month-first"}


def depends_on_order(text: pa.Array) -> Bools:
    return matches(text, _YEAR_LAST)


def lacks_century(text: pa.Array) -> Bools:
    """The dates just before the turn at which spreadsheets change the century, if others lie just after it."""
    return matches(text, _SHORT_YEAR.replace("YY", "2[5-9]")) & matches(text, _SHORT_YEAR.replace("YY", "3[0-4]")).any()


def parse_dates(text: pa.Array, order: str | None, first_year: int = FIRST_YEAR) -> Array:
    """NaT where it is no date. A time with a zone is taken to UTC, and a two-digit year is from `first_year` on."""
    text = pc.if_else(looks_like_dates(text), text, None)
    late = "|".join(f"{year:02}" for year in range(first_year % 100, 100))
    for years, century in (late, first_year // 100), (r"\d\d", first_year // 100 + 1):
        text = pc.replace_substring_regex(text, _SHORT_YEAR.replace("YY", years), rf"\1~{century}\2\3")
    text = pc.replace_substring(text, "~", "")
    text = pc.replace_substring_regex(text, _YEAR_FIRST, r"\1-\2-\3\4")
    text = pc.replace_substring_regex(text, _YEAR_LAST, r"\3-\1-\2\4" if order == "month-first" else r"\3-\2-\1\4")
    written = text.to_pandas()
    dates = _as_dates(written, "ISO8601")
    slow = np.isnat(dates) & matches(text, f"{_IN_WORDS}|(?i)[ap]m$")
    dates[slow] = _as_dates(written[slow], "mixed")
    return dates


def tidy_words(text: pa.Array) -> pa.Array:
    """With accents composed, and without the apostrophe that keeps a spreadsheet from running a formula."""
    composed = _where_not_ascii(text, lambda each: unicodedata.normalize("NFC", each))
    return pc.replace_substring_regex(composed, r"^'('*[-=+@])", r"\1")


def word_keys(text: pa.Array) -> pa.Array:
    """The same for words that differ only in letter case, typography, spacing, or a full stop at the end."""
    folded = pc.utf8_lower(_where_not_ascii(text, _as_typed))
    spaced = pc.utf8_trim_whitespace(pc.replace_substring_regex(folded, r"[\s\x00]+", " "))
    return pc.replace_substring_regex(spaced, r"([^.])\.$", r"\1")


def code_keys(text: pa.Array) -> pa.Array:
    """`word_keys`, and the same for 007, 7 and 7.0, which is what a spreadsheet makes of a code."""
    return pc.replace_substring_regex(word_keys(text), r"^0*(\d+)(\.0+)?$", r"\1")


def commonest_spellings(text: pa.Array, counts: Ints) -> pa.Array:
    """For each of these distinct texts, the commonest spelling of its word."""
    keys = word_keys(text).dictionary_encode().indices.to_numpy()
    by_count = np.argsort(-counts, kind="stable")
    _, first = np.unique(keys[by_count], return_index=True)
    return text.take(by_count[first][keys])


def _as_typed(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def _as_dates(written: pd.Series, form: str) -> Array:
    dates = pd.to_datetime(written, format=form, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).to_numpy().astype("datetime64[us]")


def _where_not_ascii(text: pa.Array, change: Callable[[str], str]) -> pa.Array:
    chosen = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    changed = [change(each) for each in text.filter(chosen).to_pylist()]
    return pc.replace_with_mask(text, chosen, pa.array(changed, text.type)) if changed else text
