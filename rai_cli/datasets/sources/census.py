"""Census person files (ACS PUMS): where they are, and one set of column names and codes for all years."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rai_cli.datasets.cache import cached_table
from rai_cli.datasets.download import fetch
from rai_cli.errors import InputError, unknown
from rai_cli.tables.public import numbers, read_columns

BASE_URL = "https://www2.census.gov/programs-surveys/acs/data/pums"

# In the order of their FIPS codes, from 1; a dash is a code that no state has.
_BY_CODE = """AL AK - AZ AR CA - CO CT DE DC FL GA - HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ
    NM NY NC ND OH OK OR PA - RI SC SD TN TX UT VT VA - WA WV WI WY"""
STATES = {state: code for code, state in enumerate(_BY_CODE.split(), 1) if state != "-"} | {"PR": 72}

# The earlier name, which folktables uses -> the later name, and the earlier code of each code that changed.
_RELATIONSHIPS = dict(
    zip(range(20, 39), (0, 1, 13, 1, 13, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 17), strict=True)
)
RENAMED = {"RELP": ("RELSHIPP", _RELATIONSHIPS), "JWTR": ("JWTRNS", {3: 4, 4: 5, 5: 3}), "ST": ("STATE", {})}
_CACHE_VERSION = 1


def state_code(state: str) -> int:
    if str(state).upper() not in STATES:
        raise unknown("state", state, STATES)
    return STATES[state.upper()]


def check_release(year: int, horizon: str) -> None:
    if horizon not in ("1-Year", "5-Year"):
        raise unknown("horizon", horizon, ["1-Year", "5-Year"])
    if not isinstance(year, int) or not 2014 <= year < 2100:
        raise InputError(f"dataset.years must be years from 2014 on, not {year!r}.")
    if year == 2020 and horizon == "1-Year":
        raise InputError("The Census Bureau made no standard 1-year release for 2020. Use 2019 or 2021.")


def find_person_file(state: str, year: int, horizon: str, folder: Path) -> Path | None:
    """One state's file for one year, as folktables or a download lays it out, or placed by hand."""
    code, state = state_code(state), state.lower()
    names = [f"psam_p{code:02}.csv" if year >= 2017 else f"ss{year % 100}p{state}.csv", f"csv_p{state}.zip"]
    roots = [folder, folder / "acs"]
    for path in (root / str(year) / horizon / name for root in roots for name in names):
        if path.is_file():
            return path
    for path in (root / name for root in roots for name in names):
        if path.is_file() and horizon == "1-Year" and _is_of_year(path, year):
            return path
    return None


def fetch_person_file(state: str, year: int, horizon: str, data_dir: str | None, download: bool, url: str) -> Path:
    release = f"{year}/{horizon}/csv_p{state.lower()}.zip"
    return fetch(f"{url.rstrip('/')}/{release}", f"acs/{release}", data_dir, download, checksum=None)


def _is_of_year(path: Path, year: int) -> bool:
    """Up to 2016 the CSV's name says the year. From 2017 each serial number starts with it."""
    if year < 2017:
        names = zipfile.ZipFile(path).namelist() if zipfile.is_zipfile(path) else [path.name]
        return any(name.startswith(f"ss{year % 100}p") for name in names)
    serials = read_columns(path, ["SERIALNO"])
    return not serials.empty and bool(serials["SERIALNO"].astype(str).str.startswith(str(year)).all())


def read_people(path: Path, digest: str, codes: Sequence[str], others: Sequence[str]) -> pd.DataFrame:
    """The file's columns among `codes`, which must be numbers, and `others`, with the names and codes of 2016."""

    def parse() -> pd.DataFrame:
        later = [RENAMED[name][0] for name in codes if name in RENAMED]
        people = read_columns(path, [*others, *codes, *later])
        for name, (later_name, earlier_codes) in RENAMED.items():
            if later_name in later and later_name in people and name not in people:
                people[name] = numbers(people[later_name], path).replace(earlier_codes)
        # Every code and amount in these files is exact in 32 bits.
        return people.assign(
            **{name: numbers(people[name], path).astype("float32") for name in codes if name in people}
        )

    return cached_table((_CACHE_VERSION, digest, list(codes), list(others)), parse)
