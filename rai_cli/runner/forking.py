"""A joblib backend of forked workers. They start with the imports and the data in place, which saves seconds."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from joblib.parallel import ParallelBackendBase

from rai_cli.runner.children import Children

_inherited: list[Any] = []  # filled only in a worker


class ForkBackend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, shared: Sequence[Any], **options: Any) -> None:
        super().__init__(**options)
        self.shared = shared

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def configure(self, n_jobs: int = 1, parallel: Any = None, **_: Any) -> int:
        self.parallel = parallel
        self._workers = Children(n_jobs, lambda: _inherited.extend(self.shared))
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        try:
            future = self._workers.submit(func)
        except RuntimeError as broken:  # joblib submits from a callback, where an exception would be lost
            future = Future()
            future.set_exception(broken)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def terminate(self) -> None:
        self._workers.close()


def call_with_shared(function: Callable[..., Any], position: int, *arguments: Any) -> Any:
    """In a worker, call the function on one of the backend's shared objects, which was never pickled."""
    return function(_inherited[position], *arguments)
