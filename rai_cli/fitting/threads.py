"""Working on several groups at once, when a run has fewer jobs than cores."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from rai_cli.hypotheses.hypothesis import Hypothesis

T = TypeVar("T")

_WORTH_A_THREAD = 1_500  # rows; with fewer, most of the time is Python's, and threads only wait for each other


@cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def spare_threads() -> int:
    """As many as OpenMP may use, which is how scikit-learn's own estimators are held back."""
    limits = [pool["num_threads"] for pool in thread_pools().select(user_api="openmp").info()]
    return min([cpu_count(), *limits])


def threads_for(predictor: Any, spare: int) -> int:
    """Slow hypotheses release the GIL. Other models gain little, or may not be safe in threads."""
    return spare if isinstance(predictor, Hypothesis) and predictor.is_slow else 1


def side_by_side(work: Callable[[int], T], sizes: Mapping[int, Any], threads: int) -> list[T]:
    """The work on each key of `sizes`, which gives its rows. Each has one thread, so any number give one result."""
    large = [key for key, size in sizes.items() if size >= _WORTH_A_THREAD]
    done: dict[int, T] = {}
    if min(threads, len(large)) > 1:
        pools = ThreadpoolController()

        def alone(key: int) -> None:
            with pools.limit(limits=1, user_api="openmp"):  # this limit holds only in the thread that sets it
                done[key] = work(key)

        Parallel(threads, backend="threading", batch_size=1)(map(delayed(alone), large))
    return [done[key] if key in done else work(key) for key in sizes]
