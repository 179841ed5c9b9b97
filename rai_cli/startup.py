"""Starting a process quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def importing() -> Iterator[None]:
    """Imports make a million lasting objects, which the garbage collector would walk again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def import_for_skops() -> None:
    """Call it first. skops looks for each SciPy function in every module imported before this one: 0.2 s if last."""
    import_module("scipy.special")
