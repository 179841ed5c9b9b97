"""A user's files are never lost, and a rerun mends what is damaged."""

import json
import sys
from pathlib import Path

import pytest

from rai_cli import Results, load_model
from rai_cli.cli.report import main as rai_report
from rai_cli.stored.records import Record

SMALL = "dataset.rows=300", "algo=erm", "n_jobs=1"


def test_a_users_notes_are_neither_replaced_nor_moved(rai_run):
    rai_run(*SMALL, out="out")
    assert rai_report(["out"]) == 0
    Path("out/tables").mkdir()
    theirs = [Path("out", name) for name in ("report.tex", "report.docx", "tables/mine.csv")]
    for path in theirs:
        path.write_text("mine")
    assert rai_run(*SMALL, "seeds=2", out="out").code == 0 and "2 of 2 jobs" in Path("out/report.md").read_text("utf-8")
    assert rai_report(["out"]) == 2
    assert rai_run(*SMALL, "seed=7", out="out").code == 0 and len(list(Path("out").glob("earlier/*/report.md"))) == 1
    assert [path.read_text() for path in theirs] == ["mine"] * 3


def test_a_table_that_was_edited_stops_the_run(rai_run):
    rai_run(*SMALL, out="out")
    Path("out/errors.csv").write_text("with my comments")
    assert "errors.csv that was changed" in rai_run(*SMALL, out="out").err
    Path("out/errors.csv").rename("out/commented.csv")
    assert len(rai_run(*SMALL, out="out").errors) > 2


def test_no_file_named_audit_json_lets_an_audit_overwrite_its_neighbours(loans, rai_audit):
    audit = "loans.csv", "--label", "default", "--score", "risk", "--no-avoidable", "-o"
    Path("out").mkdir()
    for name, text in {"audit.json": '{"format": 1}', "report.md": "mine"}.items():
        Path("out", name).write_text(text)
    assert rai_audit(*audit, "out")[0] == 2 and Path("out/report.md").read_text() == "mine"
    assert rai_audit(*audit, "ours")[0] == 0
    Path("ours/findings.csv").write_text("mine")
    assert "findings.csv that was changed" in rai_audit(*audit, "ours")[2]


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 2 // 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("jobs/*", flip_a_bit),
        ("models/*", flip_a_bit),
        ("models/*", lambda path: path.write_text("")),
        ("manifest.json", lambda path: path.write_text('{"format": 1}')),
        ("manifest.json", lambda path: path.write_text('{"format": 2, "jo')),
        ("manifest.json", Path.unlink),
        ("checksums.json", lambda path: path.write_text("[")),
    ],
)
def test_the_rerun_that_is_advised_mends_the_damage(pattern, damage, rai_run, capsys):
    before = rai_run(*SMALL, out="out").errors
    damage(next(Path("out").glob(pattern)))
    if pattern == "manifest.json":
        assert rai_report(["out"]) == 2 and "Repeat the run" in capsys.readouterr().err
    assert rai_run(*SMALL, out="out").errors.equals(before)
    results = Results.open("out")
    assert len(results.predictions()) == 60 and load_model(results.folder / results.jobs()[0]["model"]).groups_


def test_someone_elses_manifest_is_left_alone(rai_run):
    Path("app").mkdir()
    Path("app/manifest.json").write_text('{"name": "mine"}')
    assert rai_run(*SMALL, out="app").code == 2 and Path("app/manifest.json").read_text() == '{"name": "mine"}'


def test_records_count_although_the_command_never_noted_them(rai_run):
    rai_run(*SMALL, out="out")
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["jobs"][0]["status"] = "pending"
    Path("out/manifest.json").write_text(json.dumps(manifest))
    assert rai_report(["out"]) == 0


@pytest.mark.parametrize("edited", ["mine.py", "my_settings.py"])
def test_a_job_is_fitted_again_when_the_users_code_has_changed(edited, rai_run, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name in "mine", "my_settings":
        monkeypatch.delitem(sys.modules, name, raising=False)
    Path("my_settings.py").write_text("C = 1\n")
    Path("mine.py").write_text("import my_settings\nfrom rai_cli import Logistic\nclass Mine(Logistic): ...\n")

    def is_reused():
        return "earlier" in rai_run(*SMALL, "hypothesis=mine.Mine", "save_model=false", out="out").out

    assert [is_reused(), is_reused()] == [False, True]
    Path(edited).write_text(Path(edited).read_text() + "D = 2\n")
    assert not is_reused()


def test_no_command_takes_the_folder_of_another_or_a_users_list_of_checksums(loans, rai_run, rai_audit):
    audit = "loans.csv", "--label", "default", "--score", "risk", "--no-avoidable", "-o"
    assert rai_audit(*audit, "audit")[0] == rai_run(*SMALL, out="run").code == 0
    assert "no run wrote" in rai_run(*SMALL, out="audit").err and "no audit wrote" in rai_audit(*audit, "run")[2]
    Path("mine").mkdir()
    Path("mine/checksums.json").write_text("{}")
    assert rai_run(*SMALL, out="mine").code == 2 and Path("mine/checksums.json").read_text() == "{}"


def test_an_interruption_just_after_a_record_is_saved_does_not_lose_it(rai_run, monkeypatch):
    save = Record.save

    def save_and_stop(record, path):
        save(record, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(Record, "save", save_and_stop)
    assert rai_run(*SMALL, out="out").code == 130 and Path("out/errors.csv").exists()
