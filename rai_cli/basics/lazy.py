"""A package's public names, each imported on first use: scikit-learn alone takes a second."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any


def exports(package: str, homes: Mapping[str, Sequence[str]]) -> tuple[Callable[[str], Any], list[str]]:
    """The package's `__getattr__` and `__all__`. `homes` lists, by module, what it defines or the modules in it."""
    home = {name: f"{package}.{module}".rstrip(".") for module, names in homes.items() for name in names}

    def get(name: str) -> Any:
        if name not in home:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        defined = vars(import_module(home[name]))
        return defined[name] if name in defined else import_module(f"{home[name]}.{name}")

    return get, sorted(home)
