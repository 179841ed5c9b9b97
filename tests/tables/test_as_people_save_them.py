"""Files that a guess could change, and formats beside CSV."""

import gzip
import json
import uuid
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from pyarrow import parquet

from rai_cli import audit, read_table
from rai_cli.datasets import compas
from rai_cli.errors import InputError
from rai_cli.tables import limits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AUDIT = "--label", "y", "--prediction", "p", "--no-search", "--no-avoidable", "-o", "out"


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"side": np.repeat(["east", "west"], 100), "x": rng.normal(size=200).round(2)})
    return table.assign(y=rng.integers(2, size=200), p=rng.integers(2, size=200))


def sizes():
    return pd.read_csv("out/errors.csv").set_index("group").n.to_dict()


def assert_is(table, rows):
    pd.testing.assert_frame_equal(table[list(rows)], rows.astype({"side": "category"}), check_dtype=False)


@pytest.mark.parametrize(
    ("last", "is_data"),
    [("average,0.3,0,1", True), ("Total,1.5,1,1", True), ("Total,{x},{y},7", False), ("Mean,{mean},,", False)],
)
def test_a_last_row_is_dropped_only_if_it_sums_up_the_others(last, is_data, rows):
    Path("t.csv").write_text(rows.to_csv(index=False) + last.format(x=rows.x.sum(), y=rows.y.sum(), mean=rows.x.mean()))
    assert len(read_table("t.csv")) == 200 + is_data


def test_percentages_are_compared_as_percentages(rows, rai_audit, rai_run):
    burden = np.arange(200) / 8
    rows.assign(burden=[f"{each}%" for each in burden]).to_csv("t.csv", index=False)
    assert rai_audit("t.csv", *AUDIT, "--bins", "burden=10%,20%", "--rule", "light=burden < 12%")[0] == 0
    assert list(sizes().values()) == [200, 80, 80, 40, 96]
    for bare in ["--bins", "burden=10,20"], ["--rule", "light=burden < 10"]:
        assert "Write 10% with its sign" in rai_audit("t.csv", *AUDIT, *bare)[2]
    table = "dataset=table", "dataset.path=t.csv", "dataset.label=y", "groups.by=[]"
    assert "Write 10%" in rai_run(*table, "groups.bins.burden=[10,20]").err
    assert rai_run(*table, "groups.bins.burden=[10%,0.2]").errors.groupby("group").n.sum()["burden<0.1"] == 80


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("columns", [["side", "x", "y", "p"], ["x", "y", "p"]])
def test_a_file_without_a_header_is_named_and_then_read(columns, separator, rows, rai_audit, rai_run, rai_predict):
    rows.assign(x=rows.x.abs() + 2)[columns].to_csv("t.data", index=False, header=False, sep=separator)
    code, _, err = rai_audit("t.data", *AUDIT)
    assert code == 2 and "no header" in err and "--columns" in err
    reading = ["--columns", ",".join(columns), *["--separator", "space"] * (separator == " ")]
    assert rai_audit("t.data", *AUDIT, *reading)[0] == 0 and sizes()["ALL"] == 200
    options = f"dataset.columns=[{','.join(columns)}]", f"dataset.separator={separator}"
    run = rai_run("dataset=table", "dataset.path=t.data", "dataset.label=y", *options)
    assert rai_predict(run.folder, "t.data", *reading)[1].count("\n") == 201


def test_adult_as_a_table_is_said_to_have_no_header(data_dir):
    for name in "adult.data", "adult.test":
        with pytest.raises(InputError, match=r"no header.*15 columns"):
            read_table(data_dir / "adult" / name)
    assert len(read_table(data_dir / "adult/adult.test", columns=list("abcdefghijklmno"))) == 16_281


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "id,2020,2019"])
def test_numbers_may_be_names(header):
    Path("t.csv").write_text(f"{header}\n" + "1,2,0\n5,1,2\n" * 30)
    assert list(read_table("t.csv")) == header.split(",")


def test_merged_cells_count_for_each_row_and_a_formula_needs_its_value(rows):
    rows.to_excel("t.xlsx", index=False, startrow=1)
    page = (book := openpyxl.load_workbook("t.xlsx")).active
    page["A1"] = "A title"
    for cells in "A1:D1", "A3:A102", "A103:A202":
        page.merge_cells(cells)
    book.save("t.xlsx")
    assert_is(read_table("t.xlsx"), rows)
    page["B7"] = "=C7*2"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="formula in B7 has no stored value"):
        read_table("t.xlsx")


def test_an_ambiguous_century_is_asked_for_and_kept_with_the_model(rows, rai_audit, rai_run, rai_predict):
    years = 22 + np.arange(200) % 70
    rows.assign(born=[f"3/25/{year}" for year in years], y=(years < 50) ^ (rows.x > 1)).to_csv("t.csv", index=False)
    rule = "--rule", "old=born < 1950-01-01"
    assert "century is ambiguous" in rai_audit("t.csv", *AUDIT, *rule)[2]
    assert rai_audit("t.csv", *AUDIT, *rule, "--first-year", "1920")[0] == 0 and sizes()["old"] == (years < 50).sum()
    folder = rai_run("dataset=table", "dataset.path=t.csv", "dataset.label=y", "dataset.first_year=1920").folder
    Path("new.csv").write_text("side,x,p,born\neast,0,0,3/25/24\n")
    assert ",true," in rai_predict(folder, "new.csv")[1]


def test_a_word_for_missing_keeps_columns_numeric_also_when_predicting(rows, rai_run, rai_predict):
    exempt = rows.index % 40 == 0
    rows.assign(x=rows.x.mask(exempt, "Exempt"), value=(rows.x * 100).mask(exempt, "EXEMPT")).to_csv(
        "t.csv", index=False
    )
    table = "dataset=table", "dataset.path=t.csv", "dataset.label=y"
    assert all(part in rai_run(*table).err for part in ("of 'x' has 'Exempt'", "missing=[Exempt]", "either: value"))
    assert read_table("t.csv", missing=["exempt"]).value.isna().tolist() == list(exempt)
    assert rai_predict(rai_run(*table, "dataset.missing=[Exempt]").folder, "t.csv")[1].count(",Exempt,") == 5


def test_quoted_line_breaks_and_long_cells_are_read(rows):
    cells = ["12 Main St\nApt 4, Springfield, IL, USA", 'said "hi", "bye"\n,,,,\n', "a, b " * 600_000]
    rows.assign(address=cells + ["x"] * 197).to_csv("t.csv", index=False)
    table = read_table("t.csv")
    assert_is(table, rows)
    assert table.address[:3].tolist() == [cell.strip() for cell in cells]
    rows.assign(address=["a" * 9_000_000] + ["x"] * 199).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="limit of 4 MB"):
        read_table("t.csv")


def as_xls(rows, name):
    page = (book := xlwt.Workbook()).add_sheet("rows")
    for (row, column), cell in np.ndenumerate(np.vstack([rows.columns, rows.astype(object)])):
        page.write(row, column, cell)
    book.save(name)


def as_arff(rows, name):
    kinds = {"side": "{east,west}", "x": "numeric", "y": "{0,1}", "p": "numeric"}
    attributes = "".join(f"@attribute {column} {kind}\n" for column, kind in kinds.items())
    Path(name).write_text(f"@relation rows\n{attributes}@data\n{rows.to_csv(index=False, header=False)}")


WRITERS = {
    "t.dta": lambda rows, name: rows.astype({"side": "category"}).to_stata(name, write_index=False),
    "t.jsonl": lambda rows, name: rows.to_json(name, orient="records", lines=True),
    "t.jsonl.gz": lambda rows, name: rows.to_json(name, orient="records", lines=True),
    "t.arff": as_arff,
    "t.xls": as_xls,
    "t.ods": lambda rows, name: rows.to_excel(name, index=False),
    "t.parq": lambda rows, name: rows.to_parquet(name),
    "t.parquet.gzip": lambda rows, name: rows.to_parquet(name, compression="gzip"),
    "folder": lambda rows, name: rows.to_parquet(name, partition_cols=["side"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_the_same_table_in_all_commands(name, rows, rai_audit, rai_run, rai_predict):
    WRITERS[name](rows, name)
    assert_is(read_table(name), rows)
    assert rai_audit(name, *AUDIT)[0] == 0 and sizes()["side=east"] == 100
    folder = rai_run("dataset=table", f"dataset.path={name}", "dataset.label=y").folder
    assert rai_predict(folder, name)[1].count("\n") == 201
    if name != "folder":
        Path(name).write_bytes(Path(name).read_bytes()[:70])
        with pytest.raises(InputError, match=name):
            read_table(name)


def test_no_type_of_column_stands_in_the_way(rows, rai_audit):
    table = pa.Table.from_pandas(
        rows.assign(band=pd.arrays.IntervalArray.from_breaks(range(201)), wait=pd.Timedelta(days=1))
    )
    keys = pa.array([uuid.UUID(int=each**20 % 2**128).bytes for each in range(200)], pa.binary(16))
    odd = {"key": pa.ExtensionArray.from_storage(pa.uuid(), keys) if hasattr(pa, "uuid") else keys}
    odd |= {
        "raw": pa.array([b"\xff\x00"] * 200),
        "tags": pa.array([[1, 2]] * 200),
        "word": pa.array([b"a", b"b"] * 100),
    }
    if pa.__version__ >= "21":  # from which Parquet takes it
        odd["view"] = pa.array(["a"] * 200, pa.string_view())
    for name, column in odd.items():
        table = table.append_column(name, column)
    parquet.write_table(table, "t.parquet")
    assert_is(read_table("t.parquet"), rows)
    assert rai_audit("t.parquet", "--label", "y", "--prediction", "p", "-o", "out")[0] == 0 and sizes()["word=a"] == 100


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_a_large_table_is_measured_before_it_is_held(name, monkeypatch):
    if name == "t.parquet":
        pd.DataFrame({"a": ["x" * 100] * 600_000}).to_parquet(name)
    else:
        Path(name).write_bytes(gzip.compress(b"a,b\n" + (b"x" * 100 + b",1\n") * 600_000, 1))
    monkeypatch.setattr(limits, "MAX_BYTES", 50 << 20)
    monkeypatch.setattr(limits, "_MEASURED_FROM", 1)
    monkeypatch.setattr(
        pa, "Table", type("Table", (), {"from_batches": lambda batches, _: pytest.fail(str(next(batches)))})
    )
    with pytest.raises(InputError, match="past the limit"):
        read_table(name)


def test_rows_without_a_label_are_left_out_and_counted_by_group(rows, rai_audit, rai_run):
    blank = (rows.index % 10 == 0) & (rows.side == "west")
    rows.assign(y=rows.y.astype("Int64").mask(blank)).to_csv("t.csv", index=False)
    code, out, _ = rai_audit("t.csv", *AUDIT)
    errors = pd.read_csv("out/errors.csv")
    assert (
        code == 0
        and "10 of 100 in side=west" in out
        and json.loads(Path("out/audit.json").read_text())["positive"] == 1
    )
    assert (errors.n.tolist(), errors.unlabelled.tolist()) == ([190, 100, 90], [10, 0, 10])
    assert errors.error[0] == pytest.approx((rows.y != rows.p)[~blank].mean())
    assert audit(rows[["side"]], rows.y.mask(blank), rows.p.to_numpy()).errors.error[0] == pytest.approx(
        errors.error[0]
    )
    assert "blank in 10 of 200 rows" in rai_run("dataset=table", "dataset.path=t.csv", "dataset.label=y").out


def test_a_class_that_is_only_predicted_is_an_error_with_a_note(rows):
    truth = np.where(rows.y, "yes", "no")
    result = audit(rows, truth, np.where(rows.index == 5, "oak", truth))
    assert result.errors.error[0] == 1 / 200 and result.positive == "yes" and "'oak' is predicted" in result.notes[0]
    with pytest.raises(InputError, match="Spell the classes alike"):
        audit(rows, truth, np.where(rows.index < 150, "yes", "nope"))


def test_small_codes_are_groups_where_no_column_holds_words(rows):
    coded = rows.drop(columns="side").assign(sex=rows.index % 2 + 1, school=rows.index % 5)
    assert audit(coded, "y", "p", cluster=False).provenance["groups"] == ["school", "sex"]


def test_a_score_and_a_later_column_make_no_hidden_group():
    rng = np.random.default_rng(0)
    decile = rng.integers(1, 11, 1_500)
    y = rng.random(1_500) < 0.45
    table = pd.DataFrame({"decile": decile, "band": np.where(decile >= 5, "hi", "lo"), "y": y})
    table = table.assign(kind=np.where(y | (rng.random(1_500) < 0.06), rng.choice(["a", "b"], 1_500), None))
    assert audit(table.assign(side=rng.choice(["e", "w"], 1_500)), "y", score="decile", threshold=5).hidden.empty


def test_a_column_that_tells_one_class_of_three_is_named_and_so_is_a_perfect_model(rai_run):
    rng = np.random.default_rng(0)
    claimed = rng.choice([0, 1, -1], 800, p=[0.6, 0.3, 0.1])
    table = pd.DataFrame({"kind": np.where(claimed == 1, "fire", None), "state": np.where(claimed < 0, "open", "done")})
    table.assign(x=rng.normal(size=800), claimed=claimed).to_csv("t.csv", index=False)
    out = rai_run("dataset=table", "dataset.path=t.csv", "dataset.label=claimed").out
    assert "'kind' alone tells the class 1" in out and "all but perfect" in out


@pytest.mark.parametrize("far", [1e300, -1e12])
def test_a_cell_that_would_drown_its_column_is_named(far, rows, rai_run):
    rows.assign(x=rows.x.mask(rows.index.isin([3, 4, 5]), far)).to_csv("t.csv", index=False)
    assert "The column 'x' holds" in rai_run("dataset=table", "dataset.path=t.csv", "dataset.label=y").err
    assert len(audit(read_table("t.csv"), "y", "p").metrics.query("metric == 'avoidable'")) == 3


def test_a_tables_weights_give_one_result_at_any_scale(loans, fit):
    tables = []
    for scale in 1e-7, 1, 1e5:
        loans.assign(w=loans.age * scale).to_csv("loans.csv", index=False)
        tables.append(fit("dataset.weight=w", "loss=log").errors.error)
    np.testing.assert_allclose(tables[:2], tables[1:], rtol=1e-6)


def test_propublicas_other_file_is_named():
    names = "juv_fel_count,juv_misd_count,juv_other_count,priors_count,days_b_screening_arrest,age,sex,race,age_cat"
    row = "0,0,0,1,1,30,Male,Other,25 - 45,F,Low,0,0,0\n"
    Path("t.csv").write_text(f"{names},c_charge_degree,score_text,two_year_recid,is_recid,two_year_recid\n{row * 20}")
    with pytest.raises(InputError, match="violent recidivism"):
        compas.load(path="t.csv")


def test_control_characters_stay_out_of_the_terminal_and_the_page(rows, rai_audit, rai_run):
    rows.assign(side=rows.side.replace("east", "e\x1b[2J\x01st")).to_csv("t.csv", index=False)
    run = rai_run("dataset=table", "dataset.path=t.csv", "dataset.label=y")
    pages = (Path(folder, "report.html").read_text(encoding="utf-8") for folder in (run.folder, "out"))
    for shown in run.out, rai_audit("t.csv", *AUDIT)[1], *pages:
        assert "side=e\ufffd[2J\ufffdst" in shown and not set(shown) & {"\x1b", "\x01"}
