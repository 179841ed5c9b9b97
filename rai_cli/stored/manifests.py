"""A folder of results: its manifest, and where its jobs' files are."""

from pathlib import Path
from typing import Any

from rai_cli.errors import InputError
from rai_cli.stored.versions import check_format
from rai_cli.system.files import read_json

MANIFEST = "manifest.json"


def record_path(folder: Path, job_id: str) -> Path:
    return folder / "jobs" / f"{job_id}.npz"


def model_path(folder: Path, job_id: str) -> Path:
    return folder / "models" / f"{job_id}.rai"


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = read_json(path)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a folder of results: it has no {MANIFEST}.") from None
    except ValueError:
        manifest = None
    if check_format(manifest, path) == 1:
        from rai_cli.stored.format1 import convert_manifest

        return convert_manifest(manifest)
    return manifest
