"""Sweeps on a real scheduler and two workers, on loopback and in folders of their own."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@pytest.fixture
def cluster(tmp_path, unreliable):
    processes = []

    def start(*arguments):
        folder = tmp_path / f"machine{len(processes)}"
        folder.mkdir()
        processes.append(subprocess.Popen([sys.executable, "-m", "dask", *arguments, *LOOPBACK], cwd=folder))

    contact = tmp_path / "scheduler.json"
    try:
        start("scheduler", "--port", "0", "--scheduler-file", contact)
        for _ in range(2):
            start("worker", "--scheduler-file", contact, "--nthreads", "1", "--no-nanny")
        for _ in range(600):
            if contact.exists() and contact.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_gives_the_local_table_also_when_a_worker_is_killed_midway(cluster, unreliable, rai_run, tmp_path):
    address, workers = cluster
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
