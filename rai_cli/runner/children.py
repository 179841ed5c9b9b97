"""Forked child processes that never outlive the command. Nothing heavy is imported, so they can start early."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from rai_cli.startup import importing
from rai_cli.stored.models import save_model

CAN_FORK = sys.platform == "linux"  # elsewhere forking is unsafe or absent


class Children(ProcessPoolExecutor):
    def __init__(self, count: int, prepare: Callable[[], object]) -> None:
        """Each child first calls `prepare`, which it inherits: it is not pickled."""
        super().__init__(count, multiprocessing.get_context("fork"), _start, (prepare, os.getpid()))
        others = set(multiprocessing.active_children())
        self.submit(int)  # they are all forked for the first task
        self._own = set(multiprocessing.active_children()) - others

    def kill(self) -> None:
        for child in self._own:
            child.kill()
        self.shutdown(wait=False)


def _start(prepare: Callable[[], object], parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=leave_with_parent, daemon=True).start()
    bytes(30 << 20)  # once it has freed a block this large, glibc reuses arrays' memory and spares the page faults
    prepare()


@contextmanager
def model_saver(wanted: bool) -> Iterator[Callable[[Any, Path], None]]:
    """`save_model`, in a child if a core is idle during our own imports: importing skops takes most of a second."""
    if not (wanted and CAN_FORK and len(os.sched_getaffinity(0)) > 1 and "sklearn" not in sys.modules):
        yield save_model
        return

    def prepare() -> None:
        with importing():
            import_module("rai_cli.multigroup")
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
