import os
import socket
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from rai_cli.cli import audit, predict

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


@pytest.fixture
def loans():
    """400 made-up loans, with a column of each kind. It is also written to loans.csv."""
    rng, n = np.random.default_rng(0), 400
    table = pd.DataFrame(
        {
            "id": np.arange(1001, 1001 + n),
            "sex": rng.choice(["Female", "Male"], n),
            "region": rng.choice(["North", "South, East", "Zürich"], n),
            "zip": rng.choice(["02139", "10027", "00501"], n),
            "age": rng.integers(18, 80, n),
            "income": np.where(rng.random(n) < 0.05, np.nan, rng.lognormal(9, 1, n).round(2)),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "owner": rng.random(n) < 0.5,
            "risk": rng.random(n).round(3),
        }
    )
    table["default"] = np.where(rng.random(n) < table.risk, "yes", "no")
    table.to_csv("loans.csv", index=False)
    return table


def _calling(main, capsys):
    def call(*arguments):
        code = main(list(map(str, arguments)))
        return code, *capsys.readouterr()

    return call


@pytest.fixture
def rai_audit(capsys):
    return _calling(audit.main, capsys)


@pytest.fixture
def rai_predict(capsys):
    return _calling(predict.main, capsys)


@pytest.fixture
def fit(rai_run):
    """`rai-run` on a table, with the label of `loans`."""

    def call(*arguments, path="loans.csv"):
        return rai_run("dataset=table", f"dataset.path={path}", "dataset.label=default", "n_jobs=1", *arguments)

    return call
