"""A command line as a list of runs, each a resolved config with its seeds."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rai_cli.basics.settings import as_names, check_count
from rai_cli.config.library import CONFIG_GROUPS, Library
from rai_cli.config.overrides import Override, parse_override
from rai_cli.errors import InputError, unknown

MAX_JOBS = 100_000

_OF_THE_SWEEP = ("out", "n_jobs", "backend", "scheduler", "experiment")
_HAVE_COLUMNS = ("dataset", "hypothesis", "algo", "seed", "seeds", "name")
_NAMED_FREELY = ("groups.rules.", "groups.bins.")
_HYDRA_SPELLINGS = {"hydra.launcher.n_jobs": "n_jobs", "hydra.run.dir": "out", "hydra.sweep.dir": "out"}


@dataclass
class Run:
    config: dict[str, Any]
    labels: dict[str, Any]  # its columns in the tables, but for the data's name, which only the loader knows
    seeds: list[int]


@dataclass
class Plan:
    runs: list[Run]
    arguments: list[str]
    experiment: dict[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        """Holds the settings that all runs share: out, n_jobs, backend and scheduler."""
        return self.runs[0].config


def make_plan(arguments: Sequence[str], multirun: bool = True, config_dir: Path | None = None) -> Plan:
    library = Library(config_dir)
    typed = [_respelled(parse_override(each)) for each in arguments if each != "hydra/launcher=joblib"]
    for override in typed:
        _check_sweep(override, multirun)
    named = [str(override.values[0]) for override in typed if override.key == "experiment"]
    typed = [override for override in typed if override.key != "experiment"]
    experiment = library.experiment(named[-1]) if named else {}

    composer = _Composer(library)
    runs: dict[str, Run] = {}
    for overrides in _expand(experiment, typed):
        seeds = overrides.pop("seed", None)  # so that a thousand seeds compose once
        for values in product(*(override.values for override in overrides.values())):
            for run in composer.runs(list(zip(overrides.values(), values, strict=True)), seeds):
                runs.setdefault(json.dumps([run.config, run.labels, run.seeds], default=str), run)
    composer.check_all_applied()
    _check_size(sum(len(run.seeds) for run in runs.values()))
    return Plan(list(runs.values()), list(arguments), experiment)


def _respelled(override: Override) -> Override:
    return Override(_HYDRA_SPELLINGS[override.key], override.values) if override.key in _HYDRA_SPELLINGS else override


def _check_sweep(override: Override, multirun: bool) -> None:
    if len(override.values) == 1:
        return
    listed = ",".join(map(str, override.values[:6]))
    if not override.values:
        raise InputError(f"The sweep over {override.key} has no values.")
    if override.key in _OF_THE_SWEEP:
        raise InputError(f"{override.key} takes one value, not {listed}.")
    if not multirun:
        raise InputError(
            f"{override.key}={listed} has several values. To sweep over them, add -m. "
            f"For one list, write '{override.key}=[{listed}]'."
        )


def _check_size(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise InputError(f"That is {jobs:,} jobs, and the limit is {MAX_JOBS:,}. Split the sweep.")


def _expand(experiment: dict[str, Any], typed: list[Override]) -> Iterator[dict[str, Override]]:
    """The overrides of each run of the experiment, by key. What the user typed has the last word."""
    for name, own in (experiment.get("runs") or {None: []}).items():
        written = [*experiment.get("shared", []), *(own or []), *([f"name={name}"] if name else [])]
        overrides = {override.key: override for override in [*map(parse_override, map(str, written)), *typed]}
        _check_size(prod(len(override.values) for override in overrides.values()))
        yield overrides


@dataclass
class _Composer:
    """Composes runs. In a sweep an option applies to the runs that have it, and some run must."""

    library: Library
    applied: set[str] = field(default_factory=set)
    refused: dict[str, InputError] = field(default_factory=dict)

    def runs(self, settings: list[tuple[Override, Any]], seeds: Override | None) -> list[Run]:
        """One for all the seeds, unless the config refers to the seed."""
        chosen = {o.key: str(value) for o, value in settings if o.key in CONFIG_GROUPS and not _is_target(value)}
        config = deepcopy(self.library.compose(chosen))
        names = config.pop("choices")
        risk_is_used = "${risk" in str([config["algo"], [value for _, value in settings]])
        varied = {}
        # A new `_target_` starts its section afresh, so it comes before the section's other keys.
        for override, value in sorted(settings, key=lambda each: _order(each[0].key)):
            key = override.key
            if key.partition(".")[0] == "risk" and not risk_is_used:
                self.refused[key] = InputError(f"algo={names['algo']} takes no risk. Try algo=rai_fw, or drop {key}.")
            elif key in chosen or self._set(config, override, value, names):
                self.applied.add(key)
                if len(override.values) > 1 and key not in _HAVE_COLUMNS:
                    varied[key] = value if isinstance(value, int | float | str) else json.dumps(value)
        unresolved, config = config, _resolved(config)
        firsts = seeds.values if seeds else [config["seed"]]
        _check_settings(config, firsts)
        config.pop("risk", None)  # the algorithm holds its own copy
        config["seed"] = firsts[0]
        labels = {"name": config["name"]} if config["name"] else {}
        labels |= {"hypothesis": names["hypothesis"], "algo": names["algo"]}
        if isinstance(config["algo"].get("risk"), dict):
            labels["risk"] = names["risk"]
        every_seed = dict.fromkeys(first + step for first in firsts for step in range(config["seeds"]))
        if "${seed}" not in str(unresolved):
            return [Run(config, labels | varied, list(every_seed))]
        runs: list[Run] = []
        for seed in every_seed:
            own = _resolved(unresolved | {"seed": seed})
            parts = {key: own[key] for key in ("dataset", "groups", "hypothesis", "algo")}
            parts |= {"seed": seed, "seeds": 1, "save_model": config["save_model"] and not runs}
            runs.append(Run(config | parts, labels | varied, [seed]))
        return runs

    def _set(self, config: dict[str, Any], override: Override, value: Any, names: dict[str, str]) -> bool:
        key = override.key
        group = key.removesuffix("._target_")
        if group in CONFIG_GROUPS:
            config[group] = deepcopy(value) if isinstance(value, dict) else {"_target_": value}
            if "_target_" not in config[group]:
                raise InputError(f"{key}={{...}} needs a _target_. To change one option, write {key}.OPTION=VALUE.")
            names[group] = str(config[group]["_target_"]).rpartition(".")[2]
            return True
        *path, last = key.split(".", 2 if key.startswith(_NAMED_FREELY) else -1)
        section: Any = config
        for step in path:
            section = section.get(step) if isinstance(section, dict) else None
        is_own_target = bool(path) and path[0] in names and names[path[0]] not in self.library.choices(path[0])
        may_add = (override.adds and bool(path)) or key.startswith(_NAMED_FREELY) or is_own_target
        if not isinstance(section, dict) or not (last in section or may_add):
            self.refused[key] = _unknown_option(key, config, names)
            return False
        if override.removes and path:
            section.pop(last, None)
        else:
            section[last] = value
        return True

    def check_all_applied(self) -> None:
        for key, error in self.refused.items():
            if key not in self.applied:
                raise error


def _order(key: str) -> int:
    return 0 if key.removesuffix("._target_") in CONFIG_GROUPS else key.count(".") + 1


def _is_target(value: Any) -> bool:
    return isinstance(value, dict) or bool(re.fullmatch(r"\w+(\.\w+)+", str(value)))


def _unknown_option(key: str, config: dict[str, Any], names: dict[str, str]) -> InputError:
    group = key.partition(".")[0]
    if group not in names or not isinstance(config.get(group), dict):
        return unknown("option", key, [*config, "experiment"])
    error = unknown("option", key, [f"{group}.{name}" for name in config[group] if name != "_target_"])
    return InputError(f"{group}={names[group]}: {error} For a parameter that is not listed, write +{key}=...")


def _resolved(config: dict[str, Any]) -> dict[str, Any]:
    if "${" not in str(config):
        return config
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve the config: {str(error).splitlines()[0]}") from None
    return resolved


def _check_settings(config: dict[str, Any], first_seeds: Sequence[Any]) -> None:
    check_count("seeds", config["seeds"])
    _check_size(config["seeds"] * len(first_seeds))
    for seed in first_seeds:
        check_count("seed", seed, least=0)
        if seed + config["seeds"] > 2**32:
            raise InputError(f"Seeds must be below 2^32, and {seed} is too large.")
    if not isinstance(config["n_jobs"], int) or not config["n_jobs"]:
        raise InputError(f"n_jobs must be a number of workers, or -1 for one per core, not {config['n_jobs']!r}.")
    for key in ("download", "save_model", "refit"):
        if not isinstance(config[key], bool):
            raise InputError(f"{key} must be true or false, not {config[key]!r}.")
    check_count("least_rows", config["least_rows"], least=0)
    config["metrics"] = as_names(config["metrics"])
    if config["backend"] not in ("local", "dask"):
        raise unknown("backend", config["backend"], ["local", "dask"])
    if (config["backend"] == "dask") != bool(config["scheduler"]):
        raise InputError("backend=dask and scheduler=tcp://HOST:PORT go together: give both or neither.")
    for group in ("dataset", "groups", "hypothesis", "algo"):
        if "_target_" not in (config.get(group) or {}):
            raise InputError(f"The {group} config needs a _target_: the dotted name of a class or function.")
