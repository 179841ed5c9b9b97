"""What the learners that choose among candidates share: where those come from, and which rows judge them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, is_regressor

from rai_cli.arrays import Floats, Ints, as_list
from rai_cli.base import Learner
from rai_cli.errors import InputError, check_count, check_number, unknown
from rai_cli.hypotheses.linear import Linear
from rai_cli.multigroup.cross_fitting import cross_fit_groups
from rai_cli.multigroup.evidence import Evidence
from rai_cli.multigroup.fits import fit_groups
from rai_cli.multigroup.given import as_predictor, read_column
from rai_cli.multigroup.listed import require_listed_groups
from rai_cli.sample import Predictor, Sample

ROLES = ("hypotheses", "training", "validation")
_FOLDS = 3


@dataclass(eq=False)
class Candidates:
    evidence: Evidence  # in which a hypothesis may be stood in for by its cross-fitted twin
    hypotheses: list[Predictor]  # as they will predict
    names: list[str]
    origins: list[str]  # such as "the model fitted on A2"
    validation: Evidence | None = None

    def admit(self, hypothesis: Predictor, group: str) -> int:
        """The position of a hypothesis that a search chose for a group. The listed groups are not offered it."""
        if hypothesis not in self.hypotheses:
            self.hypotheses.append(hypothesis)
            self.names.append(group)
            self.origins.append("the model fitted on this group")
        return self.hypotheses.index(hypothesis)


@dataclass(eq=False, repr=False, kw_only=True)
class Selector(Learner):
    """A learner that offers each group some hypotheses, and weighs them by their losses there.

    Parameters
    ----------
    hypotheses : a finite class to choose from, in place of fitting the estimator to each group: a list or a
        {name: ...} of fitted models, or of the names of columns that hold their predictions.
    pooled : offer each group every group's model, and not only its own.
    folds : a group's model is judged on losses cross-fitted over this many folds. 1: on its training losses, as in
        the papers, where a flexible model always wins its own group. None: 3, or 1 for the papers' settings.
    roles : a column that gives each row's role: "hypotheses" (the group fits), "training" or "validation".
    tune : a setting given as a list is chosen on validation rows, for the least "total" or "worst" group loss.
    estimator, groups, loss, random_state : see `Learner`.
    """

    routes_by_group: ClassVar[bool] = True
    searches: ClassVar[bool] = False  # it can look for groups that are not listed
    _NEVER_CLONED: ClassVar[tuple[str, ...]] = ("hypotheses",)

    hypotheses: Any = None
    pooled: bool = False
    folds: int | None = None
    roles: str | None = None
    tune: str = "total"

    def columns_set_aside(self) -> list[str]:
        return [each for each in self._given_models() if isinstance(each, str)]

    def non_features(self) -> list[str]:
        return self.columns_set_aside() + ([] if self.roles is None else [str(self.roles)])

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if not self.searches:
            require_listed_groups(self, sample)
        if self.tune not in ("total", "worst"):
            raise unknown("criterion (tune)", self.tune, ("total", "worst"))
        if not isinstance(self.pooled, bool | np.bool_):
            raise InputError(f"pooled must be true or false, not {self.pooled!r}.")
        if self.folds is not None:
            check_count("folds", self.folds)
        if self.hypotheses is not None and not (
            isinstance(self.hypotheses, list | tuple | Mapping) and self.hypotheses
        ):
            raise InputError("hypotheses must be a list of fitted models, or of columns of their predictions.")
        if self.hypotheses is None and len(sample) < self._n_folds():
            raise InputError(f"Cannot make {self._n_folds()} folds of {len(sample)} sample rows. Give more rows.")
        for given in self._given_models():
            as_predictor(given, sample).predict_rows(sample if isinstance(given, str) else sample.take(np.arange(1)))
        self._rows_by_role(sample)

    def _n_folds(self) -> int:
        return self.folds or (1 if self.roles else _FOLDS)

    def _width(self, sample: Sample) -> int:
        """How many candidates each group has."""
        return len(self.hypotheses or ()) or (len(sample.membership.groups) if self.pooled else 1)

    def _given_models(self) -> list[Any]:
        given = self.hypotheses
        return list(given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else ())

    def _given_estimator(self) -> Any:
        if self.estimator is None:
            given = [model for model in self._given_models() if isinstance(model, BaseEstimator)]
            if self.loss in ("squared", "absolute") or any(map(is_regressor, given)):
                return Linear(loss=self.loss)
        return super()._given_estimator()

    def _rows_by_role(self, sample: Sample) -> dict[str, Ints]:
        if self.roles is None:
            return {}
        roles = read_column(self.roles, sample, "column of roles").astype(str).str.strip().str.lower()
        for role in set(roles.unique()) - set(ROLES):
            raise unknown(f"role (in the column {self.roles!r})", role, ROLES)
        rows: dict[str, Ints] = {role: np.flatnonzero(roles == role) for role in roles.unique()}
        if "training" not in rows:
            raise InputError(f"No row has the role 'training' in the column {self.roles!r}.")
        return rows

    def _candidates(self, sample: Sample, folds: int, start: Any = None) -> Candidates:
        parts = sample.shared(
            ("roles", self.roles, sample.membership.groups),
            lambda: {role: sample.take(rows) for role, rows in self._rows_by_role(sample).items()},
        )
        training = parts.get("training", sample)
        final: list[Predictor]
        if self.hypotheses is None:
            final = [*fit_groups(parts.get("hypotheses", training), self._base())]
            judged = list(final)
            if folds > 1 and "hypotheses" not in parts:
                judged = [*cross_fit_groups(training, self._base(), folds, self.seed_, self._loss(), self.pooled)]
            names = list(sample.membership.names)
            origins = [f"the model fitted on {name}" for name in names]
        else:
            named = self.hypotheses if isinstance(self.hypotheses, Mapping) else dict(enumerate(self.hypotheses))
            final = [as_predictor(model, training) for model in named.values()]
            judged = list(final)
            names = [str(model if isinstance(model, str) else name) for name, model in named.items()]
            origins = [f"the hypothesis {name}" for name in names]
        n_own = len(final) if self.hypotheses is None and not self.pooled else 0
        if start is not None:
            given = as_predictor(start, training)
            final, judged, names, origins = [*final, given], [*judged, given], [*names, "start"], [*origins, str(given)]
        evidence = Evidence(training, self._loss(), judged, n_own, initial=0 if start is None else len(final) - 1)
        if start is None and self.hypotheses is not None:
            evidence.initial = int(evidence.totals[0].argmin())
        held_out = parts.get("validation")
        validation = Evidence(held_out, evidence.loss, list(final), n_own, evidence.initial) if held_out else None
        return Candidates(evidence, final, names, origins, validation)

    def _choose(self, candidates: Candidates, grid: dict[str, Any], judge: Callable[..., Floats]) -> dict[str, Any]:
        """One value for each setting. `judge(training, validation, **setting)` gives each group's summed loss."""
        settings = [dict(zip(grid, values, strict=True)) for values in product(*map(as_list, grid.values()))]
        training, validation = candidates.evidence, candidates.validation
        if len(settings) == 1:
            return settings[0]
        if validation is None:
            held_out = training.sample.folds(_FOLDS, self.seed_) == 0
            training, validation = training.take(np.flatnonzero(~held_out)), training.take(np.flatnonzero(held_out))
        sizes = validation.sample.group_weights
        if not sizes[0] or not training.sample.group_weights[0]:
            return settings[0]
        scored = np.flatnonzero(sizes) if self.tune == "worst" else [0]
        return min(settings, key=lambda each: (judge(training, validation, **each)[scored] / sizes[scored]).max())


def check_choices(name: str, setting: Any, allowed: Callable[[float], bool], expected: str) -> None:
    """A number, or a list of numbers to choose from."""
    for value in as_list(setting) or [setting]:
        check_number(name, value, allowed, expected)
