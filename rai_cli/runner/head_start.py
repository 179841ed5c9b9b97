"""Importing scikit-learn takes a second. An idle core meanwhile reads the data."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from rai_cli.config.plan import Plan, Run
from rai_cli.runner.building import build, dataset_section
from rai_cli.runner.children import CAN_FORK, Children
from rai_cli.system.startup import importing

if TYPE_CHECKING:
    from rai_cli.evaluation.results import Results


def execute_with_head_start(plan: Plan) -> "Results":
    has_idle_core = CAN_FORK and len(os.sched_getaffinity(0)) > 1 and "sklearn" not in sys.modules
    first = plan.runs[0]
    reads = has_idle_core and first.config["dataset"]["_target_"].startswith("rai_cli.")  # others may have side effects
    with ExitStack() as children:
        with importing():  # the child starts once what it needs is imported, and so inherits that
            import_module("rai_cli.datasets.dataset")
            load = children.enter_context(_reader(first)) if reads else build
            import_module("sklearn.base")  # from deep within our own imports it takes 0.2 s longer on CPython 3.11
            from rai_cli.runner.sweep import execute
        return execute(plan, load)


@contextmanager
def _reader(run: Run) -> Iterator[Callable[[dict[str, Any]], Any]]:
    """`build` for a data set, with the run's own read ahead. Downloads and errors are left to the command itself."""

    def read() -> None:
        with suppress(Exception):
            section = dataset_section(run, run.seeds[0])
            dataset = build(section | {"download": False} if "download" in section else section)
            if isinstance(dataset.features, list) and dataset.test_rows is None and not run.config["algo"].get("start"):
                dataset.prepared = dataset.training_table(dataset.features)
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
            child.close()
