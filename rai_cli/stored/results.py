"""A folder of results: its manifest, its jobs' records, and the tables that follow from them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from rai_cli.errors import InputError
from rai_cli.evaluation.summary import overview, summarise
from rai_cli.storage import read_json
from rai_cli.stored.records import Record
from rai_cli.stored.versions import check_format

MANIFEST_FORMAT = 1
MANIFEST = "manifest.json"
SPLITS = ("train", "test")


def record_path(folder: Path, job_id: str) -> Path:
    return folder / "jobs" / f"{job_id}.npz"


def model_path(folder: Path, job_id: str) -> Path:
    return folder / "models" / f"{job_id}.skops"


@dataclass(eq=False, repr=False)
class Results:
    """What one command produced. `errors`, `summary` and `overview` are the tables of the same names."""

    folder: Path
    manifest: dict[str, Any]
    records: dict[str, Record] = field(default_factory=dict)  # by job id, as far as they are loaded

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        path = Path(folder).expanduser() / MANIFEST
        try:
            manifest = read_json(path)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{folder} is not a folder of results: it has no {MANIFEST}.") from None
        except ValueError:
            manifest = None
        check_format(manifest, MANIFEST_FORMAT, path)
        return cls(path.parent, manifest)

    def jobs(self, status: str = "finished") -> list[dict[str, Any]]:
        """The manifest's jobs that are "finished", "failed" or still "pending"."""
        return [job for job in self.manifest["jobs"] if job["status"] == status]

    def record(self, job: dict[str, Any]) -> Record:
        if job["id"] not in self.records:
            self.records[job["id"]] = Record.load(record_path(self.folder, job["id"]))
        return self.records[job["id"]]

    @cached_property
    def errors(self) -> pd.DataFrame:
        """One row per run, seed, split and group."""
        jobs = self.jobs()
        if not jobs:
            raise InputError(f"No job in {self.folder} has finished. Repeat the run with the same `out`.")
        records = [self.record(job) for job in jobs]
        sizes = [len(record.details["groups"]) for record in records]
        runs = pd.DataFrame([job["labels"] for job in jobs], dtype=object).fillna("")
        runs["seed"] = [job["seed"] for job in jobs]
        table = runs.loc[runs.index.repeat(np.multiply(sizes, len(SPLITS)))].reset_index(drop=True)
        table["split"] = [split for size in sizes for split in SPLITS for _ in range(size)]
        table["group"] = [name for record in records for name in record.details["groups"] * len(SPLITS)]
        figures = [dict(zip(r.details["figures"], np.hstack(r.figures), strict=True)) for r in records]  # type: ignore[call-overload]
        for name in dict.fromkeys(name for each in figures for name in each):
            table[name] = np.concatenate([each.get(name, each["n"] * np.nan) for each in figures])
        return table.astype({"n": int})

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.errors)

    @cached_property
    def overview(self) -> pd.DataFrame:
        return overview(self.errors)

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {len(self.jobs())} of {len(self.manifest['jobs'])} jobs finished>"
