"""Sweeps on a real scheduler and two workers, on loopback and in folders of their own."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def cluster(tmp_path, unreliable):
    """The address of a scheduler, and a function that adds a worker."""
    processes, contact = [], tmp_path / "scheduler.json"

    def start(*arguments):
        folder = tmp_path / f"machine{len(processes)}"
        folder.mkdir()
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", contact, *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder))
        return processes[-1]

    try:
        start("scheduler", "--port", "0")
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        yield json.loads(contact.read_text())["address"], lambda: start("worker", "--nthreads", "1", "--no-nanny")
    finally:
        for process in processes:
            process.kill()
            process.wait()


def wait_until(condition):
    for _ in range(1_200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never came about")


def test_only_workers_fit_whenever_they_come_and_go(cluster, unreliable, rai_run, tmp_path):
    address, add_worker = cluster
    (notes := tmp_path / "fitted_by").mkdir()

    def times_told():
        return sys.stderr.getvalue().count("Waiting for a Dask worker")

    def come_and_go():
        wait_until(lambda: times_told() == 1)
        first = add_worker()
        wait_until((notes / str(first.pid)).exists)
        late = add_worker()
        wait_until((notes / str(late.pid)).exists)
        for worker in first, late:
            worker.terminate()
            worker.wait()
        wait_until(lambda: times_told() == 2)
        last = add_worker()
        wait_until((notes / str(last.pid)).exists)
        (notes / "hurry").touch()
        return {"hurry", *(str(worker.pid) for worker in (first, late, last))}

    with ThreadPoolExecutor(1) as pool:
        workers = pool.submit(come_and_go)
        options = "seeds=60", f"hypothesis.notes={notes}", "backend=dask", f"scheduler={address}"
        result = rai_run(*unreliable, *options, out="out")
    assert {path.name for path in notes.iterdir()} == workers.result() and result.errors.seed.nunique() == 60
    assert result.err.count("Waiting for a Dask worker") == 2
    assert "command_versions" in json.loads(Path("out/manifest.json").read_text())


def test_dask_gives_the_local_table_also_when_a_worker_is_killed_midway(cluster, unreliable, rai_run, tmp_path):
    address, add_worker = cluster
    workers = [add_worker(), add_worker()]
    sweep = ["-m", *unreliable, "algo=erm,prepend", "seeds=10"]
    on_dask = ["backend=dask", f"scheduler={address}"]
    local = rai_run(*sweep).errors
    assert rai_run(*sweep, *on_dask).errors.equals(local)
    killing = ["hypothesis.fault=die", "hypothesis.bad_seed=5", f"hypothesis.once={tmp_path / 'killed'}"]
    assert rai_run(*sweep, *on_dask, *killing).errors.equals(local)
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert not list(Path(tmp_path).glob("machine*/**/*.npz"))


def test_no_scheduler(rai_run, monkeypatch):
    monkeypatch.setattr("rai_cli.runner.backends._CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = rai_run("dataset.rows=300", "backend=dask", f"scheduler=tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert "No Dask scheduler answers" in result.err
    assert not result.folder.exists()
