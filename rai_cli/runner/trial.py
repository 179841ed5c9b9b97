"""A worker's unit of work: the jobs on one split and one hypothesis class, which share their group fits."""

import time
import traceback
import warnings
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from rai_cli.base import Learner
from rai_cli.errors import InputError
from rai_cli.hypotheses.fitting import seeded
from rai_cli.losses import get_loss
from rai_cli.multigroup.fits import fit_groups
from rai_cli.runner.problem import Problem
from rai_cli.runner.scoring import Scorer
from rai_cli.sample import Sample
from rai_cli.stored.records import Record


@dataclass
class Order:
    """What a worker must know of a job, beside its problem."""

    id: str
    learner: Learner
    keeps_model: bool


@dataclass
class Outcome:
    id: str
    record: Record | None = None
    model: Learner | None = None
    error: str = ""
    traceback: str = ""


@dataclass(eq=False)
class Trial:
    seed: int
    estimator: Any
    loss: str
    orders: list[Order]
    threads: int = 1


def run_trial(problem: Problem, trial: Trial) -> list[Outcome]:
    """Never raises: a job that fails is an outcome too."""
    bench = _Bench(problem, trial)
    # One thread for each fit: workers then fill the cores exactly, and sums round alike for any n_jobs.
    with _thread_pools().limit(limits=1):
        return [_attempt(bench, order) for order in trial.orders]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@dataclass(eq=False)
class _Bench:
    problem: Problem
    trial: Trial

    @cached_property
    def samples(self) -> tuple[Sample, Sample]:
        train, test = self.problem.split(self.trial.seed)
        return replace(train, threads=self.trial.threads), replace(test, threads=self.trial.threads)

    @cached_property
    def scorers(self) -> list[Scorer]:
        train, test = self.samples
        estimator = seeded(self.trial.estimator, self.trial.seed)
        benchmarks = fit_groups(train, estimator)
        loss = get_loss(self.trial.loss, train.classes is not None)
        exact = self.problem.dataset.test_is_population  # then each group's best model is known, and is the benchmark
        return [
            Scorer(train, benchmarks, loss),
            Scorer(test, fit_groups(test, estimator) if exact else benchmarks, loss, exact),
        ]


def _attempt(bench: _Bench, order: Order) -> Outcome:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            record, learner = _fit_and_score(bench, order)
    except (Exception, SystemExit) as error:
        message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(order.id, error=message.strip().split("\n")[0], traceback=traceback.format_exc())
    record.details["warnings"] = sorted({str(each.message).strip().split("\n")[0] for each in caught})
    return Outcome(order.id, record, learner if order.keeps_model else None)


def _fit_and_score(bench: _Bench, order: Order) -> tuple[Record, Learner]:
    start = time.perf_counter()
    on_train, on_test = bench.scorers  # first, so that the shared fits do not depend on which jobs are left
    learner = clone(order.learner)
    if "random_state" in learner.get_params(deep=False):
        learner.set_params(random_state=bench.trial.seed)
    learner.fit_sample(bench.problem.as_known(on_train.sample))
    if order.keeps_model:
        learner.inputs_ = bench.problem.dataset.model_inputs
    train_figures, _ = on_train.score(learner)
    test_figures, test_losses = on_test.score(learner)
    details = {
        "groups": bench.problem.membership.names,
        "figures": list(test_figures),
        "loss": on_test.loss.name,
        "description": learner.describe(),
        "trace": learner.trace(),
        "seconds": time.perf_counter() - start,
    }
    figures = np.array([list(train_figures.values()), list(test_figures.values())], dtype=float)
    return Record(details, figures, on_test.rows_to_keep(test_losses)), learner
