"""Find a file in `data_dir`, or download it once: checked, atomic, and with a progress bar."""

import os
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rai_cli.datasets.cache import cache_folder, data_folder
from rai_cli.errors import InputError
from rai_cli.system.progress import progress_bar

_TIMEOUT_S = 30


def fetch(url: str, relative: str, data_dir: str | Path | None, download: bool, checksum: str | None) -> Path:
    """The file at `data_dir/relative`, downloaded if need be.

    A download must match the checksum (such as "sha256:...") or, with none, be an intact zip.
    """
    wanted = data_folder(data_dir) / relative
    spare = cache_folder() / "data" / relative  # for a `data_dir` that is read-only
    for path in (wanted, spare):
        if path.is_file():
            return path
    by_hand = f"download {url} yourself and save it as {wanted}"
    if not download:
        raise InputError(f"There is no {wanted}, and download=false. Allow the download, or {by_hand}.")
    target = wanted if os.access(next(p for p in wanted.absolute().parents if p.exists()), os.W_OK) else spare
    import requests

    try:
        _download(url, target, checksum)
    except requests.HTTPError as error:
        cause = f"the server answered {str(error).partition(' for url')[0]}"
    except requests.exceptions.ChunkedEncodingError:
        cause = "the transfer broke off"
    except (requests.ConnectionError, requests.Timeout):
        cause = "the server cannot be reached"
    except (requests.RequestException, zipfile.BadZipFile) as error:
        cause = str(error).rstrip(".")
    except ValueError:
        cause = "the file does not have the expected checksum"
    else:
        return target
    raise InputError(f"The download failed: {cause}. Try again, set dataset.base_url to a mirror, or {by_hand}.")


def _download(url: str, target: Path, checksum: str | None) -> None:
    import pooch
    from filelock import FileLock

    def download(url: str, scratch: str, _: Any) -> None:
        print(f"Downloading {url}", file=sys.stderr)
        with progress_bar(target.name, None, in_bytes=True) as advance:
            pooch.HTTPDownloader(progressbar=_Bar(advance), chunk_size=1 << 16, timeout=_TIMEOUT_S)(url, scratch, None)
        if checksum is None:
            _check_zip(scratch)

    pooch.get_logger().setLevel("WARNING")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):  # whoever comes second finds the file there
        pooch.retrieve(url, checksum, target.name, target.parent, downloader=download)


def _check_zip(path: str) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            intact = archive.testzip() is None
    except Exception:  # each compression method has errors of its own
        intact = False
    if not intact:
        raise zipfile.BadZipFile("what came is not an intact zip file")


@dataclass
class _Bar:
    """Our progress bar as pooch expects one."""

    advance: Callable[..., None]
    total: int = 0

    def update(self, amount: int) -> None:
        self.advance(amount, self.total or None)

    def reset(self) -> None:
        self.advance = lambda *_: None  # pooch goes on to count the whole file again

    def close(self) -> None:
        pass
