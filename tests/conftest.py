import os
import socket
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def data_dir():
    """A folder of real data, which the repository does not hold."""
    folder = Path(os.environ.get("RAI_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("needs real data: set RAI_TEST_DATA to a data_dir")
    return folder


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder and caches, and can reach only this machine."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAI_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("RAI_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost", "::1"), f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@dataclass
class Finished:
    code: int
    out: str
    err: str
    folder: Path

    @property
    def errors(self):
        assert self.code == 0, self.err
        return pd.read_csv(self.folder / "errors.csv")

    @property
    def test(self):
        """The test rows of errors.csv, by group."""
        return self.errors.query("split == 'test'").set_index("group")


@pytest.fixture
def rai_run(capsys, tmp_path):
    """Calls `rai-run` in this process, with a new `out` unless one is given."""
    from rai_cli.cli.run import main

    calls = []

    def call(*arguments, out=None):
        calls.append(arguments)
        folder = Path(out or tmp_path / f"out{len(calls)}")
        code = main([*map(str, arguments), f"out={folder}"])
        return Finished(code, *capsys.readouterr(), folder)

    return call
