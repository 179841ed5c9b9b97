"""The config files at hand: the built-in ones, and a user's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from rai_cli.errors import InputError, unknown

CONFIG_GROUPS = ("dataset", "groups", "hypothesis", "algo", "risk")

# A wheel holds conf/ and experiments/ inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent


@dataclass
class Library:
    own: Path | None = None  # a folder laid out as conf/, with experiments in experiment/
    _composed: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.own is not None and not self.own.is_dir():
            raise InputError(f"There is no config folder {self.own}.")
        if self.own is not None and (self.own / "config.yaml").exists() and self.own.resolve() != _ROOT / "conf":
            raise InputError(
                f"{self.own / 'config.yaml'} would not be read. Move its settings to an experiment's `shared`."
            )

    def choices(self, group: str) -> dict[str, Path]:
        built_in = _files(_ROOT / "experiments" if group == "experiment" else _ROOT / "conf" / group)
        own = _files(self.own / group) if self.own else {}
        if clash := sorted(built_in.keys() & own.keys()):
            raise InputError(f"{own[clash[0]]} has the name of a built-in {group}, which would hide it. Rename it.")
        return built_in | own

    def file(self, group: str, name: str) -> Path:
        choices = self.choices(group)
        if name not in choices:
            raise unknown(group, name, choices)
        return choices[name]

    def experiment(self, name: str) -> dict[str, Any]:
        path = Path(name) if name.endswith((".yaml", ".yml")) else self.file("experiment", name)
        try:
            content = yaml.safe_load(path.read_text(encoding="utf-8"))
        except (yaml.YAMLError, UnicodeError) as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(content, dict) or not content.keys() & {"shared", "runs"}:
            raise InputError(f"{path} is not an experiment: it needs a list `shared`, a mapping `runs`, or both.")
        return {"name": path.stem, **content}

    def compose(self, chosen: dict[str, str]) -> dict[str, Any]:
        """Hydra's config for these choices, not yet resolved; `choices` in it tells the choice for every group."""
        key = repr(sorted(chosen.items()))
        if key not in self._composed:
            for group, name in chosen.items():
                self.file(group, name)
            self._composed[key] = self._compose([f"{group}={name}" for group, name in chosen.items()])
        return self._composed[key]

    def _compose(self, overrides: list[str]) -> dict[str, Any]:
        from hydra import compose, initialize_config_dir
        from hydra.errors import HydraException

        if self.own:
            overrides = [*overrides, f"hydra.searchpath=[{self.own.resolve().as_posix()!r}]"]
        try:
            with _own_hydra(), initialize_config_dir(str(_ROOT / "conf"), version_base="1.3"):
                composed: Any = OmegaConf.to_container(compose("config", overrides, return_hydra_config=True))
        except (HydraException, yaml.YAMLError) as error:
            raise InputError(f"Cannot compose the config: {' '.join(str(error).split())[:400]}") from None
        choices = composed.pop("hydra")["runtime"]["choices"]
        return composed | {"choices": {group: choices.get(group) for group in CONFIG_GROUPS}}


@contextmanager
def _own_hydra() -> Iterator[None]:
    """A Hydra app that calls us has its Hydra back afterwards."""
    from hydra import version
    from hydra.core.global_hydra import GlobalHydra

    theirs, base = GlobalHydra.instance().hydra, version.getbase()
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        if theirs is not None:
            GlobalHydra.instance().clear()
            GlobalHydra.instance().initialize(theirs)
            version.setbase(str(base))


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
