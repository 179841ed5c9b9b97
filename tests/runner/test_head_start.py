"""The command reads its data in a child, which only a fresh process starts."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rai_cli
from rai_cli.datasets import demo
from rai_cli.runner.children import CAN_FORK

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="only forked processes get a head start")

# The loader notes the process that calls it. In a child it may then die.
WATCHED = """
import os, sys
from functools import wraps
from rai_cli.cli.run import main
from rai_cli.datasets import table

load, command, child_dies = table.load, os.getpid(), sys.argv.pop(1) == "dies"

@wraps(load)
def watched(**options):
    with open("readers", "a") as readers:
        print("command" if os.getpid() == command else "child", file=readers)
    if child_dies and os.getpid() != command:
        os._exit(1)
    return load(**options)

table.load, os.sched_getaffinity = watched, lambda _: {0, 1}
sys.exit(main())
"""
LOANS = ["dataset=table", "dataset.path=loans.csv", "dataset.label=repaid", "groups.by=[work]"]


@pytest.fixture
def loans():
    table = demo.load(rows=600).table
    table.assign(old=(table.income > 0) * 1).to_csv("loans.csv", index=False)


def in_fresh_process(child, *arguments):
    command = [sys.executable, "-c", WATCHED, child, *LOANS, *arguments, "out=fresh"]
    return subprocess.run(command, capture_output=True, text=True), Path("readers").read_text().split()


@pytest.mark.parametrize(
    ("child", "arguments", "last_reader"),
    [("lives", [], "child"), ("dies", [], "command"), ("lives", ["algo.start=old"], "command")],
)
def test_the_results_are_those_without_children(loans, rai_run, child, arguments, last_reader):
    finished, readers = in_fresh_process(child, *arguments)
    assert (finished.returncode, finished.stderr, readers[-1]) == (0, "", last_reader)
    plain = rai_run(*LOANS, *arguments)
    pd.testing.assert_frame_equal(pd.read_csv("fresh/errors.csv"), plain.errors)
    [ours], [theirs] = Path("fresh").glob("models/*"), plain.folder.glob("models/*")
    rows = pd.read_csv("loans.csv")
    assert (rai_cli.load_model(ours).predict_proba(rows) == rai_cli.load_model(theirs).predict_proba(rows)).all()


def test_bad_data_gets_one_message_and_nothing_is_written(loans):
    finished, _ = in_fresh_process("lives", "dataset.label=repayed")
    assert (finished.returncode, finished.stderr.count("\n"), Path("fresh").exists()) == (2, 1, False)
    assert "Did you mean 'repaid'?" in finished.stderr
