"""The folder that a run writes to: its own for the while, and no earlier result is lost from it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rai_cli.errors import InputError
from rai_cli.stored.manifests import MANIFEST, read_manifest, record_path
from rai_cli.system.files import RESULTS, new_folder

# These describe one command. What is under jobs/ and models/ is named by its content, and stays.
_OF_ONE_COMMAND = (
    "errors.csv",
    "metrics.csv",
    "changes.csv",
    "summary.csv",
    "overview.csv",
    "config.yaml",
    "rules.txt",
    "report.*",
    "tables",
)
_WAIT_S = 2  # for the workers of a run that was killed to notice


@contextmanager
def claim_folder(out: str | None, job_ids: set[str]) -> Iterator[Path]:
    folder = Path(out).expanduser() if out else new_folder(RESULTS)
    if folder.is_file():
        raise InputError(f"out={folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(_WAIT_S)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another `out`.") from None
    with lock:
        _set_aside_earlier(folder, job_ids)
        for scratch in [path for within in ("", "jobs/", "models/") for path in folder.glob(f"{within}.*.part")]:
            scratch.unlink()  # of a run that was killed
        yield folder


def _set_aside_earlier(folder: Path, job_ids: set[str]) -> None:
    """Move another command's tables to earlier/, unless this command's will hold all that they do."""
    present = [path for pattern in _OF_ONE_COMMAND for path in folder.glob(pattern)]
    if not (folder / MANIFEST).exists():
        if present:
            raise InputError(f"{folder} holds a {present[0].name} that no run wrote. Choose another `out`.")
        return
    jobs = read_manifest(folder)["jobs"]
    if {job["id"] for job in jobs} <= job_ids:
        return
    earlier = new_folder(folder / "earlier")
    # With its own links to its jobs and models it is a whole folder of results, and the same command resumes here.
    for job in {job["id"]: job for job in jobs}.values():
        for path in [record_path(folder, job["id"]), *(folder / "models").glob(f"{job['id']}.*")]:
            if path.exists():
                _link(path, earlier / path.relative_to(folder))
    for path in [*present, folder / MANIFEST]:
        path.rename(earlier / path.name)


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has links
        shutil.copyfile(source, target)
