import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
from scipy.stats import binomtest
from sklearn.metrics import zero_one_loss

from rai_cli import Groups, audit, save_audit
from rai_cli.auditing.hidden import split_rows
from rai_cli.errors import InputError
from rai_cli.splits.splitter import Splitter

check = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check_audit.py")))


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_are_fairlearns(weighted, scored):
    weights = scored.age if weighted else None
    metrics = {"error": zero_one_loss, "fpr": false_positive_rate, "fnr": false_negative_rate}
    expected = MetricFrame(
        metrics=metrics,
        y_true=scored.default == "yes",
        y_pred=scored.yhat == "yes",
        sensitive_features=scored[["sex", "zip"]],
        sample_params={name: {"sample_weight": weights} for name in metrics},
    ).by_group
    errors = audit(scored, "default", "yhat", by=["sex", "zip"], order=2, weight=weights, search=False).errors
    names = [f"sex={sex} & zip={code}" for sex, code in expected.index]
    np.testing.assert_allclose(errors.set_index("group").loc[names, list(metrics)], expected)


def test_the_command_writes_what_python_gives(scored, rai_audit):
    options = "--label", "default", "--score", "risk", "--by", "SEX", "--bins", "income=9000", "--rule", "old=age > 65"
    code, out, err = rai_audit("scored.csv", *options, "--out", "out")
    assert code == 0, err
    groups = Groups(["SEX"], bins={"income": [9000]}, rules={"old": "age > 65"})
    expected = audit(scored.rename(columns={"sex": "SEX"}), "default", score="risk", by=groups).errors
    written = pd.read_csv("out/errors.csv")
    pd.testing.assert_frame_equal(written, expected, check_dtype=False)
    exact = binomtest(int((scored.default != scored.yhat).sum()), len(scored)).proportion_ci()
    assert (written.ci_low[0], written.ci_high[0]) == pytest.approx(exact)
    assert written.bias[0] == pytest.approx(scored.risk.mean() - (scored.default == "yes").mean())
    assert "income=(missing)" in out and "Calibration" in Path("out/report.html").read_text(encoding="utf-8")
    assert list(pd.read_csv("out/hidden.csv").columns[:3]) == ["group", "n", "error"]


@pytest.mark.parametrize("spell", [lambda p: p, lambda p: p.astype(float), lambda p: np.where(p, "YES", "No")])
def test_predictions_may_spell_the_classes_another_way(spell, scored):
    result = audit(scored, "default", spell(scored.yhat == "yes"), by=[], search=False)
    assert result.errors.error[0] == (scored.default != scored.yhat).mean() and result.positive == "yes"


def test_many_classes_and_amounts(scored):
    guess = scored.region.shift(1, fill_value="North")
    errors = audit(scored, "region", guess, by=["sex"], positive="north").errors
    assert errors.error[0] == (guess != scored.region).mean()
    assert errors.fnr[0] == (guess != "North")[scored.region == "North"].mean()
    assert audit(scored, "risk", np.full(400, 0.5)).errors.error[0] == pytest.approx(((scored.risk - 0.5) ** 2).mean())


def test_empty_and_one_row_groups_are_listed():
    table = pd.DataFrame({"a": ["x", "x", "y"], "b": ["p", "q", "p"], "y": [1, 1, 1], "yhat": [1, 1, 0]})
    result = audit(table, "y", "yhat", by=["a", "b"], order=2)
    errors = result.errors.set_index("group")
    assert errors.n["a=y & b=q"] == 0 and np.isnan(errors.error["a=y & b=q"]) and errors.fpr.isna().all()
    assert errors.ci_low["a=y"] == pytest.approx(0.025) and not errors.above_overall.any()
    assert (save_audit(result) / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--label default", "--prediction=COLUMN"),
        ("--label default --prediction default", "is the label"),
        ("--label default --prediction sex", "Spell the classes alike"),
        ("--label default --prediction income", "'income' is blank in"),
        ("--label default --score age", "--threshold=NUMBER"),
        ("--label sex --score risk", "--positive=Female or --positive=Male"),
        ("--label region --score risk", "cannot choose among 3 classes"),
        ("--label default --prediction yhat --by sx", "Did you mean 'sex'"),
        ("--label default --prediction yhat --by income", "--bins 'income="),
        ("--label default --prediction yhat --bins age", "--bins age=30,50"),
        ("--label default --prediction yhat --by id,zip --bins id=x", "rising numbers"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, message, scored, rai_audit):
    code, _, err = rai_audit("scored.csv", *arguments.split(), "--out", "out")
    assert code == 2 and message in err and not Path("out").exists()


def test_an_audit_replaces_only_an_audit(scored):
    result = audit(scored, "default", "yhat", search=False)
    save_audit(result, save_audit(result, "again"))
    Path("errors.csv").write_text("mine")
    with pytest.raises(InputError, match="no audit wrote"):
        save_audit(result, ".")
    assert Path("errors.csv").read_text() == "mine"


def test_odd_names_stay_text(scored, rai_audit):
    scored.assign(**{"=x": np.resize(["<script>", "=1+1", "50%_&"], 400)}).to_csv("scored.csv", index=False)
    assert rai_audit("scored.csv", "--label", "default", "--prediction", "yhat", "--by", "=x", "--out", "out")[0] == 0
    assert list(pd.read_csv("out/errors.csv").group) == ["ALL", "'=x=50%_&", "'=x=<script>", "'=x==1+1"]
    assert "<script>" not in Path("out/report.html").read_text(encoding="utf-8")
    assert r"50\%\_\&" in Path("out/report.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("case", ["plain", "weighted", "squared, Laplace"])
@pytest.mark.parametrize("size", [5, 100])
def test_intervals_cover(size, case):
    assert min(check.coverage(size, case, 0.2, 2_000).values()) >= 0.935


def test_intervals_cover_all_groups_at_once():
    assert check.coverage_at_once(150) >= 0.91


@pytest.mark.parametrize("planted", check.PLANTED)
def test_a_planted_group_is_found(planted):
    assert check.is_found(planted, 0.1, seed=50)


def test_chance_is_seldom_reported():
    assert sum(check.is_false_alarm(600, seed % 2 == 0, seed) for seed in range(30)) <= 3


@pytest.fixture
def planted():
    rng = np.random.default_rng(1)
    table = check.people(20_000, rng)[["sex", "plan", "age", "income"]]
    table["unit (in)"] = rng.choice(["R&D and sales", "it's", "x"], len(table))
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, len(table)), "D")
    table["income"] = table.income.mask(rng.random(len(table)) < 0.2)
    inside = (table["unit (in)"] == "R&D and sales") & table.income.isna() & (table.day >= "2024-08-01")
    return table, inside, rng


def test_a_hidden_group_is_a_rule_with_figures_from_rows_that_the_search_never_saw(planted):
    table, inside, rng = planted
    label, prediction = check.outcomes(np.where(inside, 0.6, 0.1), rng)
    table = table.assign(wrong=label != prediction, row=np.arange(len(table)))
    result = audit(table, label, prediction, by=["sex"])
    (found,) = result.hidden.itertuples()
    assert "wrong" not in result.searched_columns and "row" not in result.searched_columns
    rows = Groups(rules={"found": found.group}).form(table)[1].mask(table)
    assert (rows != inside).sum() < 0.1 * inside.sum() and found.n_all_rows == rows.sum()
    confirming = table.take(split_rows(Splitter(len(table)), 0)[1])
    assert found.error == pytest.approx(confirming.wrong[rows[confirming.row]].mean())


def test_a_group_that_only_the_searched_rows_show_is_not_reported(planted):
    table, inside, rng = planted
    searched = table.index.isin(split_rows(Splitter(len(table)), 0)[0])
    result = audit(table, *check.outcomes(np.where(inside & searched, 0.6, 0.1), rng), by=["sex"])
    assert result.search.tried and result.hidden.empty


def test_a_listed_group_is_not_hidden_but_one_within_it_is(planted):
    table, _, rng = planted
    error = np.where(table.sex == "F", np.where((table.plan == "p1") & (table.age < 30), 0.7, 0.25), 0.05)
    hidden = audit(table, *check.outcomes(error, rng), by=["sex"]).hidden
    assert list(hidden.group) == ["age < 30 and plan == p1 and sex == F"]


def test_large_errors_in_an_amount_are_found(planted):
    table, _, rng = planted
    truth = rng.normal(size=len(table)) * np.where(table.plan == "p2", 2, 1)
    assert list(audit(table, truth, np.zeros(len(table)), by=["sex"]).hidden.group) == ["plan == p2"]


def test_a_terminal_without_unicode_still_gets_the_table(scored, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [Path(sys.executable).with_name("rai-audit"), "scored.csv", "--label", "default", "--score", "risk"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"{(scored.default != scored.yhat).mean():.4f}" in shown
