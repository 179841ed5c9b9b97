import csv
import gzip
import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rai_cli import read_table
from rai_cli.errors import InputError
from rai_cli.spelling import text as spelling
from rai_cli.tables import limits
from rai_cli.tables.public import numbers
from rai_cli.tables.writing import write_cells, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def read(text, **options):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table("t.csv", **options)


def assert_is(table, loans):
    expected = loans.astype({"sex": "category", "region": "category", "zip": "category", "default": "category"})
    pd.testing.assert_frame_equal(table, expected.astype({"opened": "datetime64[us]"}))


def text(table, **options):
    return table.to_csv(index=False, **options)


def amounts(table, form):
    return table.assign(income=table.income.map(form, na_action="ignore"))


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def with_first(table, **cells):
    table = table.copy()
    for name, change in cells.items():
        table.loc[0, name] = change(table.loc[0, name])
    return table


UNTIDY = {
    "plain": text,
    "semicolons, decimal commas": lambda t: text(t, sep=";", decimal=","),
    "thousands points": lambda t: text(amounts(t, german), sep=";", decimal=","),
    "currency": lambda t: text(amounts(t, "${:,.2f}".format)),
    "tabs, Windows": lambda t: "\ufeff" + text(t, sep="\t", lineterminator="\r\n"),
    "old Mac": lambda t: text(t, lineterminator="\r"),
    "all quoted, padded": lambda t: text(t, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title": lambda t: "Loans, by default\nExported,today\n\n" + text(t),
    "separator hint": lambda t: "sep=;\n" + text(t, sep=";"),
    "empty rows and column": lambda t: text(t).replace("\n", ",\n").replace("\n", "\n  \n", 3) + ",,,,,,,,,,\n",
    "totals": lambda t: text(t) + "Total,,,,900,12.5,,,,\n",
    "two exports joined": lambda t: text(t[:100]) + text(t[100:]),
    "day first": lambda t: text(t, date_format="%d/%m/%Y"),
    "month first": lambda t: text(t, date_format="%m/%d/%y"),
    "month in words": lambda t: text(t, date_format="%d-%b-%y"),
    "times": lambda t: text(t, date_format="%m/%d/%Y %I:%M %p"),
    "missing in words": lambda t: text(t, na_rep="n/a"),
    "letter case": lambda t: text(with_first(t, sex=str.upper, default=" {}. ".format)).replace("True", "TRUE"),
    "loose accents": lambda t: unicodedata.normalize("NFD", text(t)),
}


@pytest.mark.parametrize("spell", UNTIDY.values(), ids=UNTIDY)
def test_untidy_text_is_the_same_table(spell, loans):
    assert_is(read(spell(loans), expected=["default"]), loans)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.parquet", "T.XLSX"])
def test_every_format_is_the_same_table(name, loans):
    if name.endswith("XLSX"):
        with pd.ExcelWriter("t.xlsx") as book:
            pd.DataFrame({"column": ["default"], "meaning": ["the label"]}).to_excel(book, sheet_name="Notes")
            loans.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        Path("t.xlsx").rename(name)
    else:
        loans.to_parquet(name) if name.endswith("parquet") else loans.to_csv(name, index=False)
    assert_is(read_table(name, ["default"]), loans)


@pytest.mark.parametrize(
    ("content", "message", "options", "value"),
    [
        ("a,b\n01/02/2024,x\n", "'01/02/2024'.*dates=day-first", {"dates": "day-first"}, pd.Timestamp("2024-02-01")),
        ("a;b\n1.234;x\n", "'1.234'.*decimal=comma", {"decimal": "comma"}, 1234),
        ("a\tb\n1,234\tx\n", "'1,234'.*decimal=point", {"decimal": "comma"}, 1.234),
        ("a,b\nZürich,x\n".encode("cp1252"), "not UTF-8.*encoding=cp1252", {"encoding": "cp1252"}, "Zürich"),
        ("a\tb\nZürich\tx\n".encode("utf-16"), "not UTF-8", {"encoding": "utf-16"}, "Zürich"),
        ("a,b\n3+,x\n" + "1,x\n" * 30, r"row 1 of 'a' has '3\+'.*categories", {"categories": ["a"]}, "3+"),
    ],
)
def test_what_is_ambiguous_is_named_and_an_option_settles_it(content, message, options, value):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **options).a[0] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b", "no rows"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "'5,6,7' has 3 cells"),
        ('a,b,c,d\n1,2,3,"x\n4,5,6,y\n7,8,9,z\n', "is not closed"),
        ("a,b\n" + "2024-01-05,x\n" * 20 + "2024-02-31,x\n", "row 21 of 'a' has '2024-02-31'"),
        ("a,b\n13/01/2024,x\n01/13/2024,x\n", "row 2 of 'a' has '01/13/2024'"),
        ("a,b\n" + "1.5,x\n" * 20 + "inf,x\n", "row 21 of 'a' has 'inf'"),
        (("a,b\n" + "1,x\n" * 9000 + "1,é\n").encode("latin-1"), "not UTF-8"),
    ],
    ids=range(9),
)
def test_bad_text_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx", "t.zip", "t.xls", "t.csv.xz"])
def test_damaged_files_are_named(name, loans):
    Path(name).write_bytes(gzip.compress(text(loans).encode())[:300])
    with pytest.raises(InputError, match=name):
        read_table(name)


def test_the_rest_of_the_file_settles_what_one_column_leaves_open():
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;30/01/2024\n")
    assert (table.a[0], table.b[0], table.c[0]) == (1234, 0.5, pd.Timestamp("2024-02-01"))


def test_words_that_only_look_missing_or_numeric_are_kept():
    table = read("area,degree,version,card\nNA,None,1.2.10,12345678901234567\nEU,NA,1.2.11,12345678901234568\n")
    assert table.astype(object).fillna("?").to_numpy().tolist() == [
        ["NA", "None", "1.2.10", "12345678901234567"],
        ["EU", "?", "1.2.11", "12345678901234568"],
    ]
    assert read("gene\nAA\nAa\naa\n", categories=["gene"]).gene.nunique() == 3


def test_two_sheets_with_the_table_need_a_choice(loans):
    with pd.ExcelWriter("t.xlsx") as book:
        loans[:20].to_excel(book, sheet_name="2023", index=False)
        loans[:30].to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match="2023, 2024"):
        read_table("t.xlsx", ["default"])
    assert len(read_table("t.xlsx", sheet="2024")) == 30


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_limits_hold_for_what_a_small_file_unpacks_to(limit, monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 5000))
    monkeypatch.setattr(limits, limit, 1 if limit == "MAX_COLUMNS" else 1000)
    with pytest.raises(InputError, match="past the limit"):
        read_table("t.csv.gz")


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20))
def test_numbers_are_read_as_they_were_formatted(cents):
    values = np.array(cents) / 100
    written = [f"{value:,.2f}" for value in values]
    ledger = [f"(€{each[1:]})" if each[0] == "-" else f"{each} €" for each in written]
    swapped = [each.translate(str.maketrans(",.", "\u202f,")) for each in written]
    for cells, decimal in (written, "point"), (ledger, "point"), (swapped, "comma"):
        np.testing.assert_array_equal(spelling.parse_numbers(pa.array(cells), decimal), values)


def test_public_data_with_thousands_points_is_refused():
    with pytest.raises(InputError, match=r"row 2 has '9\.61'"):
        numbers(pd.Series([10, 9.610], name="OCCP"), Path("t.csv"))


@given(st.lists(st.text("=+-@'\",\n 1e.x", min_size=1), min_size=1, max_size=10))
def test_written_text_stays_text(cells):
    file = io.BytesIO()
    write_cells(file, pa.table({"=a": cells, "n": [-1e-7] * len(cells)}))
    write_csv(Path("t.csv"), pd.DataFrame({"=a": cells, "n": -1e-7}))
    for written in file.getvalue(), Path("t.csv").read_bytes():
        header, *rows = csv.reader(io.StringIO(written.decode(), newline=""))
        assert header == ["'=a", "n"]
        for (cell, number), original in zip(rows, cells, strict=True):
            assert cell in (original, f"'{original}") and float(number) == -1e-7
            assert cell[0] not in "=@" and (cell[0] not in "+-" or set(cell[1:]) <= set("1.,e+-"))


def test_a_few_lettered_codes_make_a_column_of_numbers_one_of_codes():
    codes = ["250.01", "428", "414"] * 100 + ["V57", "E909"]
    assert set(read("diagnosis,n\n" + "".join(f"{code},1\n" for code in codes)).diagnosis) == set(codes)
