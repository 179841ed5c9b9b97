import hashlib
import io
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from rai_cli.datasets.download import fetch
from rai_cli.errors import InputError

CALIFORNIA = "/2016/1-Year/csv_pca.zip"


def zipped(people):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ss16pca.csv", people.to_csv(index=False))
    return buffer.getvalue()


def landed(tmp_path):
    return [path.name for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_acs_ca_downloads_once(server, people, rai_run):
    server.files[CALIFORNIA] = zipped(people)
    for download in ("true", "true", "false"):
        table = rai_run("dataset=acs_ca", f"dataset.base_url={server.url}", f"download={download}").test
        assert " ".join(table.index) == "ALL R1 R2 R3 R6 R7 R8 R9 S1 S2 A1 A2"
        assert set(table.dataset) == {"acs_employment_ca_2016"}
    assert server.requests == [CALIFORNIA]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("absent", "404"), ("web page", "not an intact zip"), ("half", "not an intact zip"), ("cut off", "broke off")],
)
def test_a_bad_download_leaves_nothing(fault, cause, server, people, rai_run, tmp_path):
    whole = zipped(people)
    if fault != "absent":
        server.files[CALIFORNIA] = b"<html>Sign in</html>" if fault == "web page" else whole[: len(whole) // 2]
    server.missing = 1000 if fault == "cut off" else 0
    result = rai_run("dataset=acs_ca", f"dataset.base_url={server.url}")
    assert result.code == 2
    assert all(part in result.err for part in (cause, server.url + CALIFORNIA, str(tmp_path / "data")))
    assert landed(tmp_path) == []


def test_no_network(rai_run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = rai_run("dataset=adult", f"dataset.base_url=http://127.0.0.1:{closed.getsockname()[1]}")
    assert result.code == 2
    assert "cannot be reached" in result.err


def test_checksums_guard_downloads_and_parallel_jobs_share_one(server, tmp_path):
    server.files["/a.csv"] = b"x\n1\n"
    with pytest.raises(InputError, match="checksum"):
        fetch(f"{server.url}/a.csv", "a.csv", None, True, "sha256:" + "0" * 64)
    assert landed(tmp_path) == []
    server.requests.clear()
    checksum = "sha256:" + hashlib.sha256(b"x\n1\n").hexdigest()
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda _: fetch(f"{server.url}/a.csv", "a.csv", None, True, checksum), range(4)))
    assert {path.read_bytes() for path in paths} == {b"x\n1\n"}
    assert len(server.requests) == 1


def test_a_busy_server_is_asked_again_and_the_file_is_as_readable_as_any(server, tmp_path, monkeypatch):
    monkeypatch.setattr("rai_cli.datasets.download._BACKOFF_S", 0)
    server.files["/a.csv"], server.busy = b"x\n1\n", 2
    path = fetch(f"{server.url}/a.csv", "a.csv", tmp_path, True, hashlib.sha256(b"x\n1\n").hexdigest())
    (tmp_path / "other").touch()
    assert len(server.requests) == 3 and path.stat().st_mode == (tmp_path / "other").stat().st_mode


def test_a_failure_of_tls_is_called_that(server, tmp_path):
    with pytest.raises(InputError, match="TLS"):
        fetch(f"{server.url.replace('http', 'https')}/a.zip", "a.zip", tmp_path, True, None)
