"""Resuming, failing jobs, and runs that are cut short."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from rai_cli import Results
from rai_cli.datasets import demo
from rai_cli.runner.folder import claim_folder

QUICK = ["dataset.rows=300", "algo=erm", "save_model=false"]
RAI_RUN = Path(sys.executable).with_name("rai-run")


def table(folder):
    return (Path(folder) / "errors.csv").read_text()


def reused(folder):
    return [job["reused"] for job in Results.open(folder).jobs()]


def start_and_wait_for(records, arguments):
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell hands on "ignore"
    process = subprocess.Popen(
        [RAI_RUN, *arguments, "out=cut"], stderr=subprocess.PIPE, start_new_session=True, preexec_fn=hear_ctrl_c
    )
    while len(list(Path("cut/jobs").glob("*.npz"))) < records and process.poll() is None:
        time.sleep(0.005)
    return process


def test_finished_jobs_are_skipped_and_a_damaged_one_is_run_again(rai_run):
    rai_run(*QUICK, "seeds=2", out="out")
    next(Path("out/jobs").glob("*seed1*")).write_bytes(b"")
    rai_run(*QUICK, "seeds=3", "n_jobs=1", out="out")
    assert reused("out") == [True, False, False]
    assert table("out") == table(rai_run(*QUICK, "seeds=3").folder)
    assert not Path("out/earlier").exists()


@pytest.mark.parametrize("change", ["config", "data", "version"])
def test_a_change_neither_reuses_nor_destroys(change, rai_run, monkeypatch):
    first = table(rai_run(*QUICK, out="out").folder)
    with monkeypatch.context() as patch:
        if change == "data":
            other = demo.load(rows=300, data_seed=1)
            patch.setattr(demo, "load", lambda rows, test_size, data_seed: other)
        if change == "version":
            patch.setattr("rai_cli.runner.jobs.product_version", lambda: "99")
        rai_run(*QUICK, *["hypothesis.C=0.01"] * (change == "config"), out="out")
    assert reused("out") == [False]
    [earlier] = Path("out/earlier").iterdir()
    assert table(earlier) == first
    assert len(Results.open(earlier).errors) == first.count("\n") - 1
    rai_run(*QUICK, out="out")
    assert (reused("out"), table("out")) == ([True], first)


def test_two_runs_never_share_a_folder(rai_run, monkeypatch):
    def new_folder(_):
        with claim_folder(None, set()) as folder:
            return folder

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(new_folder, range(8)))) == 8
    monkeypatch.setattr("rai_cli.runner.folder._WAIT_S", 0)
    with claim_folder("out", set()):
        assert "Another run is writing" in rai_run(*QUICK, out="out").err


def test_a_users_own_files_are_not_overwritten(rai_run, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert rai_run(*QUICK, out=tmp_path).code == 2
    assert (tmp_path / "summary.csv").read_text() == "mine"


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("fault", "cause"), [("raise", "ZeroDivisionError: on request"), ("die", "worker died")])
def test_one_bad_job_does_not_stop_the_others(fault, cause, n_jobs, rai_run, unreliable):
    result = rai_run(*unreliable, "seeds=9", f"hypothesis.fault={fault}", f"n_jobs={n_jobs}")
    results = Results.open(result.folder)
    [failed] = results.jobs("failed")
    assert (result.code, failed["seed"], results.errors.seed.nunique()) == (1, 1, 8)
    assert "8 of 9 jobs finished" in result.out
    assert cause in result.err
    assert "Traceback" in failed["traceback"]
    assert "Traceback" not in result.err


def test_workers_that_are_not_forked_give_the_same_table(rai_run, unreliable, monkeypatch):
    arguments = [*unreliable, "seeds=3", "n_jobs=2"]
    forked = table(rai_run(*arguments).folder)
    monkeypatch.setattr("rai_cli.runner.backends.CAN_FORK", False)
    assert table(rai_run(*arguments).folder) == forked


def test_a_sweep_killed_at_random_moments_ends_with_the_same_table(rai_run):
    arguments = ["-m", *QUICK, "algo=erm,prepend", "algo.epsilon=0", "seeds=100", "groups.by=[work]"]
    for records in sorted(random.Random(0).sample(range(1, 190), 3)):
        process = start_and_wait_for(records, arguments)
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.communicate(timeout=20)  # ends when the workers, which hold the pipe too, have left
        assert process.returncode == -signal.SIGKILL
        assert workers
    assert rai_run(*arguments, out="cut").code == 0
    assert sum(reused("cut")) >= records
    assert table("cut") == table(rai_run(*arguments).folder)
    assert not list(Path("cut").rglob("*.part"))


def test_ctrl_c_keeps_what_is_finished(unreliable):
    process = start_and_wait_for(3, [*unreliable, "seeds=200", "hypothesis.pause=0.03"])
    os.killpg(process.pid, signal.SIGINT)
    _, said = process.communicate(timeout=30)
    results = Results.open("cut")
    assert (process.returncode, said.count(b"\n")) == (130, 1)
    assert results.jobs("pending")
    assert table("cut").count("\n") - 1 == len(results.errors) >= 12


def test_a_full_disk_leaves_no_corrupt_file(rai_run, monkeypatch):
    def fill_up(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    rai_run(*QUICK, "seeds=2", out="out")
    before = table("out")
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_up)
        result = rai_run(*QUICK, "seeds=4", out="out")
    assert result.code == 2
    assert "No space left on device" in result.err
    assert (table("out"), len(list(Path("out/jobs").iterdir()))) == (before, 2)
    assert rai_run(*QUICK, "seeds=4", out="out").code == 0


@pytest.mark.parametrize("forks", [True, False])
def test_sigterm_writes_the_tables_and_leaves_no_worker(forks, unreliable, tmp_path, monkeypatch):
    if not forks:
        (tmp_path / "sitecustomize.py").write_text("from rai_cli.runner import children\nchildren.CAN_FORK = False\n")
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], str(tmp_path)]))
    process = start_and_wait_for(3, [*unreliable, "seeds=200", "hypothesis.pause=0.03"])
    workers = psutil.Process(process.pid).children()
    process.terminate()
    process.communicate(timeout=30)  # ends when the workers, which hold the pipe too, have left
    assert process.returncode == 143 and workers
    assert table("cut").count("\n") - 1 == len(Results.open("cut").errors) >= 12
