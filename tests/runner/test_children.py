import gc
import threading
import weakref

import pytest

from rai_cli.runner.children import CAN_FORK, Children

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="children are forked only on Linux")


class Cycle:
    def __init__(self):
        self.itself = self


def test_a_child_does_not_hang_on_its_parents_garbage():
    """As after a worker's death: the old pool is garbage, and its thread holds the lock that its finalizer takes."""
    lock = threading.Lock()
    gc.disable()
    try:
        with lock:
            weakref.finalize(Cycle(), lock.acquire)
            child = Children(1, int)
    finally:
        gc.enable()
    try:
        child.submit(gc.collect).result(timeout=10)
        assert child.submit(gc.isenabled).result(timeout=10)
    finally:
        child.close()
