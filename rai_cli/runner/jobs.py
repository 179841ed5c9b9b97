"""From a plan to jobs: load the data, build the learners, and refuse what cannot run before any long work."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import is_regressor

from rai_cli.base import Learner
from rai_cli.config.plan import Plan, Run
from rai_cli.datasets.dataset import Dataset
from rai_cli.errors import InputError
from rai_cli.runner.building import build, dataset_section
from rai_cli.runner.learners import build_learner
from rai_cli.runner.problem import Problem
from rai_cli.sample import Sample
from rai_cli.stored.versions import product_version

_DECIDE_THE_RESULT = ("dataset", "groups", "hypothesis", "algo", "loss")
_SAY_ONLY_WHERE = ("path", "test_path", "base_url", "checksum")  # the data's fingerprint stands for them


@dataclass(eq=False)
class Job:
    """One run at one seed."""

    id: str  # from all that decides its result: the config, the seed, the data and the product's version
    labels: dict[str, Any]
    seed: int
    config: dict[str, Any]
    problem: Problem
    learner: Learner  # not fitted, not seeded
    keeps_model: bool


def make_jobs(plan: Plan, load: Callable[[dict[str, Any]], Any] = build) -> list[Job]:
    learners = [build_learner(run.config) for run in plan.runs]  # before a download, not after
    problems = _Problems(load)
    jobs: dict[str, Job] = {}
    for run, learner in zip(plan.runs, learners, strict=True):
        for seed in run.seeds:
            problem = problems.get(run, seed, not is_regressor(learner), learner.non_features())
            first = seed == run.seeds[0]
            if first:
                learner.check(problems.trial_sample(problem, seed))
            labels = {"dataset": problem.dataset.name, **run.labels}
            keeps_model = first and run.config["save_model"]
            job = Job(_identify(run, seed, problem.dataset), labels, seed, run.config, problem, learner, keeps_model)
            if jobs.setdefault(_key([labels, seed]), job).id != job.id:
                raise InputError(f"Two different runs would both be shown as {labels}. Give each a name.")
    return list(jobs.values())


def _identify(run: Run, seed: int, dataset: Dataset) -> str:
    config = {key: run.config[key] for key in _DECIDE_THE_RESULT}
    config["dataset"] = {key: value for key, value in config["dataset"].items() if key not in _SAY_ONLY_WHERE}
    digest = hashlib.sha256(_key([config, seed, dataset.fingerprint, product_version()]).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_]', '', run.labels['algo'])}-seed{seed}-{digest[:16]}"


def _key(data: Any) -> str:
    return json.dumps(data, default=str)


@dataclass
class _Problems:
    """Loads and prepares each thing once, however many runs use it."""

    load: Callable[[dict[str, Any]], Any]
    datasets: dict[str, Dataset] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)
    last_sample: tuple[Problem, Sample] | None = None

    def get(self, run: Run, seed: int, classifies: bool, aside: list[str]) -> Problem:
        groups, section = run.config["groups"], dataset_section(run, seed, aside)
        if _key(section) not in self.datasets:
            self.datasets[_key(section)] = self.load(section)
        dataset = self.datasets[_key(section)]
        if not isinstance(dataset, Dataset):
            raise InputError(f"{section['_target_']} must return a rai_cli.datasets.dataset.Dataset.")
        key = _key([section, groups, classifies, aside])
        if key not in self.problems:
            self.problems[key] = Problem.of(dataset, build(groups), classifies, aside)
        return self.problems[key]

    def trial_sample(self, problem: Problem, seed: int) -> Sample:
        if self.last_sample is None or self.last_sample[0] is not problem:
            self.last_sample = problem, problem.as_known(problem.split(seed)[0])
        return self.last_sample[1]
