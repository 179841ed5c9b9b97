"""What Prepend, its variants and the tree share: thresholds, a starting model, and rules made from updates."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning

from rai_cli.arrays import Floats, as_list
from rai_cli.errors import InputError, check_count, check_number
from rai_cli.groups import ALL
from rai_cli.multigroup.decision_list import DecisionList, Rule
from rai_cli.multigroup.evidence import Evidence, Standing
from rai_cli.multigroup.selector import Candidates, Selector, check_choices
from rai_cli.sample import Predictor, Sample

Pair = tuple[int, int]  # a group, and a position among its candidates


@dataclass
class Update:
    group: int
    hypothesis: int
    gap: float  # the fall in the group's mean loss that a whole step would bring
    gain: float  # the same for the overall mean loss


@dataclass(eq=False)
class Bar:
    """What a pair must save to earn a rule: more than `least`, and more than `z` times its noise.

    A pair that has earned one needs only `least` to move to the front again, as that adds no rule.
    """

    standing: Standing
    least: Floats  # summed loss, by group
    z: float
    _measured: dict[Pair, float] = field(default_factory=dict)
    _earned: set[Pair] = field(default_factory=set)

    def best_pair(self, by: str) -> Pair | None:
        """Of the pairs that pass, the one furthest past its threshold in "gap" or in "gain". Ties go to the first."""
        savings = self.standing.savings()
        beyond = savings.max(axis=1) - self.least * (1 + 1e-12)
        groups = np.flatnonzero(beyond > 0)
        urgency = beyond[groups] / (self.standing.sizes[groups] if by == "gap" else 1)
        rounded = (urgency / urgency.max(initial=1e-300)).round(12)  # or rounding errors would break the ties
        groups = groups[np.argsort(-rounded, kind="stable")]
        pairs = zip(groups.tolist(), savings[groups].argmax(axis=1).tolist(), strict=True)
        return self.first_beyond_noise(list(pairs), savings)

    def first_beyond_noise(self, pairs: list[Pair], savings: Floats) -> Pair | None:
        if not self.z:
            return next(iter(pairs), None)
        # Measuring costs a pass over the group, so those that fell short before wait until last.
        for pair in sorted(pairs, key=lambda pair: savings[pair] <= self._measured.get(pair, 0)):
            if savings[pair] > 0 and savings[pair] > self.noise_level(pair):
                return pair
        return None

    def measure(self, pair: Pair) -> Update:
        evidence, sizes = self.standing.evidence, self.standing.sizes
        group, saved = int(pair[0]), float(self.standing.totals[pair[0]] - evidence.totals[pair])
        return Update(group, int(evidence.offered[pair]), float(saved / sizes[group]), float(saved / sizes[0]))

    def apply(self, pair: Pair) -> Update:
        update = self.measure(pair)
        self.standing.update(*pair)
        self._earned.add(pair)
        return update

    def noise_level(self, pair: Pair) -> float:
        if not self.z or pair in self._earned:
            return 0.0
        self._measured[pair] = self.z * self.standing.noise(*self.standing.evidence.on_group(*pair))
        return self._measured[pair]


@dataclass(eq=False, repr=False, kw_only=True)
class ListLearner(Selector, DecisionList):
    """Starts from one model, and gives a group a rule where a candidate beats it there by more than a threshold.

    A subclass says what its threshold means (`_least`, `_theory`) and which pair comes next (`_pairs`).

    Parameters
    ----------
    start : the model to repair: one that is already fitted, which sees X as given and is never refitted, or the
        name of a column of its labels or scores. It should not have been trained on these rows. None: ERM.
    epsilon : "validated": the gap on held-out rows must be beyond noise, allowing for the number of pairs.
        "theory": the schedule that the learner's rate rests on. A number: that threshold. A list: the best of them.
    delta : for "validated", the chance of any rule if no candidate is truly better; in "theory", the usual δ.
    step : the fraction of the way to the candidate that an update moves, or a list to choose from.
    max_updates : stop after this many. None: only a safeguard, which warns.
    hypotheses, pooled, folds, roles, tune : see `Selector`.

    Attributes
    ----------
    rules_ : the list; `print(model)` shows it.
    updates_ : every step taken, in order. A group's newer rule replaces its older one, so the list may be shorter.
    epsilon_ : the threshold on each listed group's gap.
    setting_ : the values of `epsilon` and `step` that were used.
    """

    _NEVER_CLONED: ClassVar[tuple[str, ...]] = ("hypotheses", "start")
    _FINISHED: ClassVar[str] = "no group gains more than its threshold"

    start: Any = None
    epsilon: Any = "validated"
    delta: float = 0.05
    step: Any = 1.0
    max_updates: int | None = None

    def _least(self, epsilon: Any, sizes: Floats) -> Floats:
        """The summed loss that each group must save. By default ε is a threshold on the gap."""
        return epsilon * sizes

    def _theory(self, sizes: Floats, initial_loss: float, n_pairs: int) -> Floats | float:
        """ε for losses in [0, 1]."""
        raise NotImplementedError

    def _pairs(self, standing: Standing, bar: Bar) -> Iterator[Pair]:
        """The pairs to put first, one by one. Each is applied to the standing before the next is asked for."""
        raise NotImplementedError

    @property
    def randomized(self) -> bool:  # type: ignore[override]
        return self._loss().name == "zero_one" and min(as_list(self.step)) < 1

    def check(self, sample: Sample) -> None:
        if not (isinstance(self.epsilon, str) and self.epsilon in ("validated", "theory")):
            expected = "a number from 0 up, a list of them, 'validated' or 'theory'"
            check_choices("epsilon", self.epsilon, lambda epsilon: epsilon >= 0, expected)
        check_number("delta", self.delta, lambda delta: 0 < delta < 1, "between 0 and 1")
        check_choices("step", self.step, lambda step: 0 < step <= 1, "above 0 and at most 1, or a list of such")
        if self.max_updates is not None:
            check_count("max_updates", self.max_updates, least=0)
        super().check(sample)
        has_own_rows = self.hypotheses is not None or "hypotheses" in self._rows_by_role(sample)
        if self._is_validated() and self.folds == 1 and not has_own_rows:
            raise InputError("With epsilon=validated, folds must be 2 or more, as training losses prove nothing.")

    def _fit(self, sample: Sample) -> None:
        has_choice = len(sample.membership.groups) > 1 or self.start is not None or sample.recipe.search
        candidates = self._candidates(sample, self._n_folds() if has_choice else 1, self.start)
        self.setting_ = self._choose(candidates, {"epsilon": self.epsilon, "step": self.step}, self._judge)
        standing = Standing(candidates.evidence, self.setting_["step"])
        bar = self._bar(standing, self.setting_["epsilon"])
        cap = self._cap(candidates.evidence)
        self.updates_ = list(islice(self._search(bar, candidates), cap))
        self.updates_ += [update for _, update in self._updates(standing, bar, cap - len(self.updates_))]
        self.stopped_ = self._FINISHED if len(self.updates_) < cap else f"it reached the limit of {cap} updates"
        if len(self.updates_) >= cap and self.max_updates is None:
            message = f"{type(self).__name__} stopped at {cap} updates. Raise epsilon or max_updates."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        noise = [bar.noise_level(pair) for pair in enumerate(candidates.evidence.totals.argmin(axis=1))]
        self.epsilon_ = np.maximum(bar.least, noise) / np.maximum(standing.sizes, 1e-300)
        self.hypothesis_names_ = candidates.names
        self.rules_ = self._rules(candidates)
        self.start_ = None if self.start is None else candidates.hypotheses[candidates.evidence.initial]

    def starting_model(self) -> Predictor | None:
        return self.start_

    def _search(self, bar: Bar, candidates: Candidates) -> Iterator[Update]:
        """Updates on groups that are not listed. They join `groups_`, and their models join the candidates."""
        return iter(())

    def _updates(self, standing: Standing, bar: Bar, cap: int) -> Iterator[tuple[Pair, Update]]:
        pairs = self._pairs(standing, bar)
        if self.start is not None and self._is_validated():
            # The worst served come first, or a wide group would lose the start on account of a part of it.
            pairs = chain(iter(lambda: bar.best_pair(by="gap"), None), pairs)
        return ((pair, bar.apply(pair)) for pair in islice(pairs, cap))

    def _judge(self, training: Evidence, validation: Evidence, epsilon: Any, step: float) -> Floats:
        standing, held_out = Standing(training, step), Standing(validation, step)
        for pair, _ in self._updates(standing, self._bar(standing, epsilon), self._cap(training)):
            held_out.update(*pair)
        return held_out.totals

    def _bar(self, standing: Standing, epsilon: Any) -> Bar:
        sample, sizes = standing.evidence.sample, standing.sizes
        n_pairs = np.count_nonzero(sizes) * standing.evidence.offered.shape[1]
        if epsilon == "validated":
            one_row = standing.initial_loss * sizes[0] / len(sample)  # so that fractional steps come to an end
            return Bar(standing, np.full(len(sizes), one_row), z=-ndtri(self.delta / 2 / n_pairs))
        if epsilon == "theory":
            unit = 1.0 if self._classifies() else 2 * standing.initial_loss or 1.0
            n_pairs = len(sizes) * len(standing.evidence.hypotheses)
            epsilon = unit * self._theory(sample.effective_sizes, standing.initial_loss / unit, n_pairs)
        return Bar(standing, self._least(np.minimum(epsilon, 1e200), sizes), z=0.0)

    def _rules(self, candidates: Candidates) -> list[Rule]:
        initial, step = candidates.evidence.initial, self.setting_["step"]
        steps = [(self.groups_[update.group], update.hypothesis, step) for update in reversed(self.updates_)]
        rules: dict[object, Rule] = {}
        for position, (group, h, share) in enumerate([*steps, (ALL, initial, 1.0)]):
            rule = Rule(
                group, candidates.hypotheses[h], candidates.origins[h], share, self.start is not None and h == initial
            )
            rules.setdefault(group if step == 1 else position, rule)  # a whole step hides the group's older rules
            if group == ALL and share == 1:
                break
        return list(rules.values())

    def _cap(self, evidence: Evidence) -> int:
        return 1_000 + 100 * len(evidence.offered) if self.max_updates is None else self.max_updates

    def _is_validated(self) -> bool:
        return isinstance(self.epsilon, str) and self.epsilon == "validated"

    def _n_folds(self) -> int:
        if self._is_validated():
            return self.folds or 3
        return (self.folds or 1) if isinstance(self.epsilon, Real) else super()._n_folds()

    def _given_models(self) -> list[Any]:
        return super()._given_models() + ([] if self.start is None else [self.start])

    def trace(self) -> dict[str, Any]:
        steps = [
            vars(update)
            | {"group": self.groups_[update.group].name, "hypothesis": self.hypothesis_names_[update.hypothesis]}
            for update in self.updates_
        ]
        return {"stopped": self.stopped_, **self.setting_, "updates": steps}
