"""Trials on a Dask cluster. No fit runs in the command's own process, and a worker gets work whenever it joins."""

import pickle
import sys
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from typing import Any

from rai_cli.runner.problem import Problem
from rai_cli.runner.trial import Outcome, Trial, run_trial

_POLL_S = 0.5
_AHEAD = 2  # trials for each of a worker's threads


class WorkerDied(BrokenExecutor):
    """Its argument is the first job of the trial that it died of."""


@contextmanager
def reporting_waits(client: Any) -> Iterator[None]:
    """Says so whenever there is no worker. It has a thread, as fetching a result that left with its worker blocks."""
    finished = threading.Event()

    def watch() -> None:
        had_workers = True
        with suppress(OSError):  # the command itself reports a lost scheduler
            while not finished.is_set():
                if not (has_workers := bool(client.nthreads())) and had_workers:
                    print("Waiting for a Dask worker to join...", file=sys.stderr)
                had_workers = has_workers
                finished.wait(_POLL_S)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        finished.set()
        watcher.join(_POLL_S)


def on_cluster(client: Any, work: list[tuple[Problem, Trial]]) -> Iterator[list[Outcome]]:
    import cloudpickle
    from distributed import KilledWorker, wait

    with warnings.catch_warnings(action="ignore"):  # that it is large: the scheduler keeps it, so it outlives workers
        problems = {id(problem): problem for problem, _ in work}
        sent = {key: client.submit(pickle.loads, cloudpickle.dumps(each), pure=False) for key, each in problems.items()}
    waiting, running = deque(work), dict[Any, tuple[str, Trial]]()
    while waiting or running:
        threads = client.nthreads()
        load = Counter(worker for worker, _ in running.values())
        while (
            waiting
            and threads
            and load[idlest := min(threads, key=lambda each: load[each] / threads[each])] < _AHEAD * threads[idlest]
        ):
            problem, trial = waiting.popleft()
            where = {"workers": [idlest], "allow_other_workers": True, "pure": False}
            running[client.submit(run_trial, sent[id(problem)], trial, **where)] = idlest, trial
            load[idlest] += 1
        if not running:
            time.sleep(_POLL_S)
            continue
        with suppress(TimeoutError):
            wait(list(running), _POLL_S, "FIRST_COMPLETED")
        for future in [each for each in running if each.done()]:
            _, trial = running.pop(future)
            try:
                yield future.result()
            except KilledWorker as error:
                raise WorkerDied(trial.orders[0].id) from error
