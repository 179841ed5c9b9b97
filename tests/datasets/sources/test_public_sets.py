"""COMPAS and Adult, against the counts that their publishers and users report."""

import pytest

from rai_cli.datasets import adult, compas
from rai_cli.errors import InputError


def test_compas_filter_keeps_propublicas_rows(data_dir):
    dataset = compas.load(data_dir=data_dir, download=False)
    assert (dataset.rows_read, len(dataset.table), dataset.table[dataset.label].sum()) == (7214, 6172, 2809)
    assert "is_recid" not in dataset.table


def test_compas_rai_has_the_authors_test_cells(data_dir, rai_run):
    table = rai_run("dataset=compas_rai", "algo=erm", f"data_dir={data_dir}", "download=false", "seed=5").test
    assert table.n[["white women", "white men", "non-white women", "non-white men"]].tolist() == [165, 575, 232, 1193]
    assert table.error["ALL"] == pytest.approx(0.321, abs=0.002)


def test_adult(data_dir):
    dataset = adult.load("official", data_dir=data_dir, download=False)
    assert [len(rows) for rows in dataset.split(0)] == [32_561, 16_281]
    assert dataset.table.income.value_counts().to_dict() == {"<=50K": 37_155, ">50K": 11_687}
    assert dataset.table.workclass.isna().sum() == 2_799


def test_a_truncated_adult_file_is_refused(data_dir, tmp_path):
    text = (data_dir / "adult/adult.data").read_text()[:20_000].rsplit("\n", 1)[0]
    for cut in (2, 30):
        (tmp_path / "cut.data").write_text(text[:-cut])
        with pytest.raises(InputError, match="truncated"):
            adult.load(path="cut.data")


@pytest.mark.parametrize("source", [compas, adult])
def test_a_wrong_file_gets_the_expected_columns(source, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="expected the columns age"):
        source.load(path="other.csv")
