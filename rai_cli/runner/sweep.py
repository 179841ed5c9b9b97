"""Running a plan: skip what is finished, run the rest, and write the tables."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from rai_cli.config.plan import Plan, make_plan
from rai_cli.errors import InputError
from rai_cli.evaluation.results import Results
from rai_cli.report.files import write_tables
from rai_cli.runner.backends import Work, launcher
from rai_cli.runner.building import build
from rai_cli.runner.folder import claim_folder
from rai_cli.runner.jobs import Job, make_jobs
from rai_cli.runner.learners import build_hypothesis
from rai_cli.runner.manifest import new_manifest
from rai_cli.runner.trial import Order, Outcome, Trial
from rai_cli.stored.manifests import MANIFEST, model_path, record_path
from rai_cli.stored.models import save_model
from rai_cli.stored.records import Record
from rai_cli.system.files import to_json, write_text
from rai_cli.system.progress import progress_bar


def run(*overrides: str, config_dir: str | Path | None = None) -> Results:
    """What `rai-run -m` does, from Python: `run("algo=erm,prepend", "seeds=3").summary`."""
    return execute(make_plan(overrides, config_dir=Path(config_dir) if config_dir else None))


def execute(plan: Plan, load: Callable[[dict[str, Any]], Any] = build) -> Results:
    """A job that fails does not raise: see the results' `jobs("failed")`."""
    start = time.perf_counter()
    jobs = make_jobs(plan, load)
    settings = plan.settings
    with (
        launcher(settings["n_jobs"], settings["scheduler"]) as launch,
        claim_folder(settings["out"], {job.id for job in jobs}) as folder,
    ):
        ledger = _Ledger(Results(folder, new_manifest(plan, jobs)))
        seconds = ledger.results.manifest["seconds"]
        seconds["preparing"] = round(time.perf_counter() - start, 3)
        # Runs that differ only in name are one piece of work.
        waiting = [job for job in {job.id: job for job in jobs}.values() if not ledger.recall(job)]
        ledger.write_manifest()
        write_text(folder / "config.yaml", yaml.safe_dump_all([run.config for run in plan.runs], sort_keys=False))
        try:
            with progress_bar("Fitting", len(waiting)) as advance:
                for outcome in launch(_trials(waiting)):
                    ledger.enter(outcome)
                    advance(1)
        finally:  # after Ctrl-C too
            seconds["in_all"] = round(time.perf_counter() - start, 3)
            ledger.write_manifest()
            if ledger.results.jobs():
                write_tables(ledger.results)
    return ledger.results


def _trials(jobs: list[Job]) -> Work:
    sharing = defaultdict(list)
    for job in jobs:
        sharing[job.problem, job.seed, to_json(job.config["hypothesis"]), job.config["loss"]].append(job)
    work = []
    for (problem, seed, _, loss), alike in sharing.items():
        orders = [Order(job.id, job.learner, job.keeps_model, job.config["refit"]) for job in alike]
        work.append((problem, Trial(seed, build_hypothesis(alike[0].config), loss, orders)))
    return work


@dataclass
class _Ledger:
    """Keeps the folder and its manifest in step with the jobs."""

    results: Results
    entries: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        for entry in self.results.manifest["jobs"]:
            self.entries[entry["id"]].append(entry)

    def recall(self, job: Job) -> bool:
        """Whether an earlier command finished this job here."""
        with suppress(InputError):
            record = Record.load(record_path(self.results.folder, job.id))
            has_model = model_path(self.results.folder, job.id).exists() or record.details.get("model_refused")
            if has_model or not job.keeps_model:
                self._finish(job.id, record, reused=True)
                return True
        return False

    def enter(self, outcome: Outcome) -> None:
        record = outcome.record
        if record is None:
            self._update(outcome.id, status="failed", error=outcome.error, traceback=outcome.traceback)
            return
        if outcome.model is not None:
            try:
                save_model(outcome.model, model_path(self.results.folder, outcome.id))
            except (TypeError, ValueError, RecursionError) as error:
                record.details["model_refused"] = True
                record.details["warnings"].append(f"The model was not saved, as a part of it cannot be stored: {error}")
        record.save(record_path(self.results.folder, outcome.id))  # last: it marks the job as finished
        record.rows = {}
        self._finish(outcome.id, record, reused=False)

    def write_manifest(self) -> None:
        write_text(self.results.folder / MANIFEST, to_json(self.results.manifest, indent=1))

    def _finish(self, job_id: str, record: Record, reused: bool) -> None:
        self.results.records[job_id] = record
        self._update(job_id, status="finished", reused=reused, seconds=round(record.details["seconds"], 3))
        if (model := model_path(self.results.folder, job_id)).exists():
            self._update(job_id, model=model.relative_to(self.results.folder).as_posix())

    def _update(self, job_id: str, **facts: Any) -> None:
        for entry in self.entries[job_id]:
            entry.update(facts)
