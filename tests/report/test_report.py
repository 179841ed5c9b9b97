import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rai_cli import run
from rai_cli.cli.report import main
from rai_cli.metrics.intervals import paired_interval
from rai_cli.stored.models import load_model

SMALL = ("dataset.rows=3000", "n_jobs=1", "save_model=false")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return run("algo=erm,group_erm,prepend", "seeds=2", *SMALL, f"out={tmp_path_factory.mktemp('sweep')}")


def report(*arguments):
    assert main([*map(str, arguments)]) == 0


def differences(folder):
    return pd.read_csv(folder / "report.differences.csv").query("measure != 'worst'").set_index(["run", "group"])


def test_every_run_writes_a_page_that_needs_nothing_else(sweep):
    page = (sweep.folder / "report.html").read_text(encoding="utf-8")
    for part in "Average and worst group", "Every group", "Paired differences", "What was learned", "6 of 6 jobs":
        assert part in page
    assert f"<td>{100 * sweep.overview.error.iloc[-1]:.2f} <small>" in page
    assert not re.search(r"<script|<link|src=|href=|url\(|\bnan\b", page)


def test_differences_are_those_of_the_tables(sweep, tmp_path):
    report(sweep.folder, "-o", tmp_path / "r")
    errors = sweep.summary.query("split == 'test'").set_index(["algo", "group"]).error
    found = differences(tmp_path / "r")
    for algo in "prepend", "group_erm":
        np.testing.assert_allclose(found.difference[algo], errors[algo] - errors["erm"], atol=1e-9)
    assert found.verdict["prepend", "work=self-employed"] == "better"
    assert found.verdict["group_erm", "ALL"] == "within noise"


def test_runs_in_two_folders_are_paired_row_by_row(tmp_path):
    from rai_cli.datasets.synthetic.demo import load

    data = load(rows=3000)
    test = data.table.iloc[data.split(0)[1]]
    wrong = {}
    for algo in "erm", "prepend":
        results = run(f"algo={algo}", "dataset.rows=3000", f"out={algo}")
        model = load_model(results.folder / results.jobs()[0]["model"])
        wrong[algo] = (model.predict(test) != test.repaid).astype(float)
    report("prepend", "erm", "-o", "both")
    gaps = (wrong["prepend"] - wrong["erm"])[test.region == "rural"].to_numpy()
    found = differences(tmp_path / "both").loc["prepend", "region=rural"]
    expected = gaps.mean(), *paired_interval(gaps.mean(), gaps.var(), len(gaps))
    np.testing.assert_allclose([found.difference, found.low, found.high], expected)


def test_runs_on_other_test_rows_are_not_paired_and_namesakes_are_told_apart(tmp_path):
    run("algo=erm", *SMALL, "out=a"), run("algo=erm", "seed=1", *SMALL, "out=b")
    report("a", "b")
    [text] = [path.read_text(encoding="utf-8") for path in tmp_path.glob("results/report_*/report.md")]
    assert "nothing to pair" in text and "erm, in a" in text and "erm, in b" in text


def test_the_baseline_can_be_chosen(sweep, tmp_path, capsys):
    report(sweep.folder, "-o", "r", "--baseline", "prepend")
    assert differences(tmp_path / "r").verdict["erm", "ALL"] == "worse"
    assert main([str(sweep.folder), "-o", "r", "--baseline", "prepnd"]) == 2
    assert "Did you mean 'prepend'?" in capsys.readouterr().err


def test_a_group_name_stays_text_in_every_file(tmp_path):
    rules = ["groups.rules.<script>=age > 50", "groups.rules.50%_&=age < 30", "groups.rules.+1+1=debt > 0"]
    results = run("algo=erm,prepend", *rules, *SMALL, "out=r")
    report(results.folder)
    html, tex, csv = ((tmp_path / "r" / f"report.{s}").read_text("utf-8") for s in ("html", "tex", "differences.csv"))
    assert "<script" not in html and "<td>&lt;script&gt;</td>" in html and "<td>50%_&amp;</td>" in html
    assert "50%" not in tex and "\n50\\%\\_\\& & " in tex
    assert ",'+1+1," in csv


def test_with_hundreds_of_groups_a_chart_shows_few_and_the_table_all():
    bins = [f"groups.bins.{column}={np.linspace(-1.5, 1.5, 9).tolist()}" for column in ("income", "debt")]
    results = run(
        "algo=erm", "hypothesis=constant", "groups.order=2", "groups.by=[region,work]", *bins, *SMALL, "out=r"
    )
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    groups = results.errors.group.nunique()
    assert groups > 200 and f"The figures for {groups} groups" in page
    assert all(chart.count("<circle") <= 31 for chart in page.split("<svg"))


def test_a_game_shows_its_bounds_by_round():
    results = run("algo=rai_fw", "algo.rounds=3", *SMALL, "out=r")
    upper = results.record(results.jobs()[0]).details["trace"]["upper"]
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert f"(upper bound) at {len(upper)}: {100 * upper[-1]:.2f}" in page and "as a vote" in page


def test_unfinished_jobs_are_named_and_a_resumed_run_renews_every_format(tmp_path):
    results = run("algo=erm", "seeds=2", *SMALL, "out=r")
    results.manifest["jobs"][1] |= {"status": "failed", "error": "No luck."}
    (tmp_path / "r/manifest.json").write_text(json.dumps(results.manifest), encoding="utf-8")
    report("r")
    text = (tmp_path / "r/report.md").read_text(encoding="utf-8")
    assert "1 job of erm failed: No luck." in text and "| erm | 1 of 2 |" in text
    run("algo=erm", "seeds=3", *SMALL, "out=r")
    assert "3 of 3 jobs" in (tmp_path / "r/report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "There is no folder nowhere"),
        (["paper"], "not a folder of results"),
        (["SWEEP", "-o", "paper"], "that no report wrote"),
        (["SWEEP", "-o", "paper/report.tex"], "is a file"),
    ],
)
def test_bad_input_gets_a_message_and_costs_no_file(sweep, tmp_path, capsys, arguments, message):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/report.tex").write_text("mine")
    assert main([each.replace("SWEEP", str(sweep.folder)) for each in arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in (tmp_path / "paper").iterdir()] == ["mine"]


def test_a_report_imports_neither_scikit_learn_nor_matplotlib(sweep):
    code = "import sys; from rai_cli.cli.report import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, sweep.folder, "-o", "r"], capture_output=True, text=True)
    assert "jinja2" in done.stdout.split() and not {"sklearn", "matplotlib"} & set(done.stdout.split())


def test_an_audit_keeps_its_own_report(sweep, capsys):
    from rai_cli.cli.audit import main as rai_audit

    pd.DataFrame({"y": [0, 1] * 20, "guess": [0, 1, 1, 1] * 10, "sex": ["f"] * 20 + ["m"] * 20}).to_csv("s.csv")
    assert rai_audit(["s.csv", "--label", "y", "--prediction", "guess", "--by", "sex", "--out", "audit"]) == 0
    capsys.readouterr()
    report("audit")
    assert capsys.readouterr().out.split() == [f"audit/report.{suffix}" for suffix in ("html", "md", "tex")]
    assert main(["audit", str(sweep.folder)]) == main([str(sweep.folder), "-o", "audit"]) == 2
