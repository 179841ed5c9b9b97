"""A joblib backend of forked workers. They start with the imports and the data in place, which saves seconds."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

from joblib import cpu_count
from joblib.parallel import ParallelBackendBase

_inherited: Sequence[Any] = ()


class ForkBackend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, shared: Sequence[Any], **options: Any) -> None:
        super().__init__(**options)
        self.shared = shared

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)

    def configure(self, n_jobs: int = 1, parallel: Any = None, **_: Any) -> int:
        self.parallel = parallel
        self._others = set(multiprocessing.active_children())
        context = multiprocessing.get_context("fork")
        self._pool = ProcessPoolExecutor(n_jobs, context, _start_worker, (self.shared, os.getpid()))
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        try:
            future = self._pool.submit(func)
        except RuntimeError as broken:  # joblib submits from a callback, where an exception would be lost
            future = Future()
            future.set_exception(broken)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def terminate(self) -> None:
        for worker in set(multiprocessing.active_children()) - self._others:
            worker.kill()
        self._pool.shutdown(wait=False)


def call_with_shared(function: Callable[..., Any], position: int, *arguments: Any) -> Any:
    """In a worker, call the function on one of the backend's shared objects, which was never pickled."""
    return function(_inherited[position], *arguments)


def _start_worker(shared: Sequence[Any], parent: int) -> None:
    global _inherited
    _inherited = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
