"""Prepend (Tosh & Hsu 2022; Globus-Harris, Kearns & Roth 2022)."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rai_cli.arrays import Floats
from rai_cli.multigroup.evidence import Standing
from rai_cli.multigroup.list_learner import Bar, ListLearner, Pair, Update
from rai_cli.multigroup.search import Search, searched_columns
from rai_cli.multigroup.selector import Candidates
from rai_cli.sample import Predictor, Sample


class Prepend(ListLearner):
    """While some group would gain more than its threshold from a hypothesis, put that rule first.

    On the losses that it is given, every group g ends with L(f|g) ≤ L(h|g) + ε(g) for each of its candidates h.
    The published method, `epsilon=0`, gives it training losses. By default we give it cross-fitted ones, and ε(g)
    is the noise in the comparison. For the parameters, see `ListLearner`.

    With `Groups(search=...)` it also looks for groups that are not listed, and accepts each on held-out rows.
    """

    searches: ClassVar[bool] = True

    def _pairs(self, standing: Standing, bar: Bar) -> Iterator[Pair]:
        while pair := bar.best_pair(by="gap"):
            yield pair

    def _theory(self, sizes: Floats, initial_loss: float, n_pairs: int) -> Floats | float:
        """ε(g) = (α·ln(KM)/2)^(1/3) · (n/γ)^(1/6) / √n_g, which balances the list's length against its excess."""
        smallest_share = sizes[sizes > 0].min() / sizes[0]
        scale = (initial_loss * np.log(n_pairs) / 2) ** (1 / 3) * (sizes[0] / smallest_share) ** (1 / 6)
        return scale / np.sqrt(np.maximum(sizes, 1e-12))

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if sample.recipe.search:
            searched_columns(sample, self.non_features())

    def _search(self, bar: Bar, candidates: Candidates) -> Iterator[Update]:
        evidence, base, epsilon = candidates.evidence, self._base(), self.setting_["epsilon"]
        sample = evidence.sample
        if not sample.recipe.search or len(sample) < 3:
            return

        def fit(rows: Sample) -> Predictor:
            if self.hypotheses is None:
                return rows.fit(base)
            return min(evidence.hypotheses, key=lambda each: rows.weigh(evidence.loss.of(each, rows)).sum())

        search = Search(bar.standing, searched_columns(sample, self.non_features()), fit, self.seed_)
        least, room = partial(self._least, 0 if isinstance(epsilon, str) else epsilon), sample.recipe.max_found
        while room and (found := search.next(self.delta, least)):
            # A listed group that is served worse goes first, since it may be all that the search has seen.
            outranked = False
            while (pair := bar.best_pair(by="gap")) and bar.measure(pair).gap >= found.gap:
                outranked = True
                yield bar.apply(pair)
            if not outranked:
                room -= 1
                self.groups_ += () if found.group in self.groups_ else (found.group,)
                hypothesis = candidates.admit(search.apply(found), found.group.name)
                yield Update(self.groups_.index(found.group), hypothesis, found.gap, found.gain)

    def trace(self) -> dict[str, Any]:
        return super().trace() | {"found": [group.name for group in self.groups_[len(self.epsilon_) :]]}
