"""Importing scikit-learn takes a second. An idle core meanwhile reads the data, and gets ready to save models."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from rai_cli.config.plan import Plan, Run
from rai_cli.runner.building import build, dataset_section
from rai_cli.runner.children import CAN_FORK, Children
from rai_cli.startup import import_for_skops, importing
from rai_cli.stored.models import save_model

if TYPE_CHECKING:
    from rai_cli.stored.results import Results


def execute_with_head_start(plan: Plan) -> "Results":
    has_idle_core = CAN_FORK and len(os.sched_getaffinity(0)) > 1 and "sklearn" not in sys.modules
    first = plan.runs[0]
    reads = has_idle_core and first.config["dataset"]["_target_"].startswith("rai_cli.")  # others may have side effects
    saves = has_idle_core and any(run.config["save_model"] for run in plan.runs)
    with ExitStack() as children:
        with importing():  # each child starts once what it needs is imported, and so inherits that
            import_for_skops()
            import_module("rai_cli.datasets.dataset")
            load = children.enter_context(_reader(first)) if reads else build
            import_module("sklearn")
            save = children.enter_context(_saver()) if saves else save_model
            from rai_cli.runner.sweep import execute
        return execute(plan, load, save)


@contextmanager
def _reader(run: Run) -> Iterator[Callable[[dict[str, Any]], Any]]:
    """`build` for a data set, with the run's own read ahead. Downloads and errors are left to the command itself."""

    def read() -> None:
        with suppress(Exception):
            section = dataset_section(run, run.seeds[0])
            dataset = build(section | {"download": False} if "download" in section else section)
            pickle.dump(dataset, parcel, pickle.HIGHEST_PROTOCOL)
            parcel.flush()

    def load(section: dict[str, Any]) -> Any:
        try:
            if section == dataset_section(run, run.seeds[0]):
                with suppress(RuntimeError, EOFError, pickle.UnpicklingError):
                    child.submit(int).result()  # it has read all that it will
                    parcel.seek(0)
                    return pickle.load(parcel)
        finally:
            child.kill()
            parcel.close()
        return build(section)

    with TemporaryFile() as parcel:  # a pipe is many times slower
        child = Children(1, read)
        try:
            yield load
        finally:
            child.kill()


@contextmanager
def _saver() -> Iterator[Callable[[Any, Path], None]]:
    """`save_model`, in a child that has imported skops."""

    def prepare() -> None:
        with importing():
            # skops imports all of scikit-learn to list what it may load, and this process only saves.
            import_module("sklearn.utils").all_estimators = list  # type: ignore[attr-defined]
            import_module("skops.io")

    def save(model: Any, path: Path) -> None:
        try:
            child.submit(save_model, model, path).result()
        except BrokenExecutor:
            save_model(model, path)

    child = Children(1, prepare)
    try:
        yield save
    finally:
        child.kill()
