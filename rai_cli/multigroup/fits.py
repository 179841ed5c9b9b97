"""One model for each group, fitted once however many algorithms ask for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
import numpy as np

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.hypotheses.fitting import Hypothesis, fits_tallies
from rai_cli.losses import Loss
from rai_cli.sample import Predictor, Rows, Sample

MEMORY = 1 << 28  # bytes of row losses kept at hand; the rest are computed again when needed


def fit_groups(sample: Sample, estimator: Any, near: Sequence[Hypothesis] | None = None) -> list[Hypothesis]:
    """The estimator fitted to each group's rows alone. An empty group gets the overall model.

    A convex fit starts from the group's model in `near`, or else from that of the smallest group around it.
    """
    membership = sample.membership
    convex = fits_tallies(estimator)
    overall = sample.fit(estimator, start=near[0]) if near and convex else sample.fit_overall(estimator)
    known = sample.shared(("group fits", joblib.hash(estimator)), dict)
    sizes = dict(zip(membership.names, membership.sizes, strict=True))
    fitted: dict[str, Hypothesis] = {}
    for position in np.argsort(-membership.sizes, kind="stable"):
        group = membership.groups[position]
        if not sample.group_weights[position] or sizes[group.name] == len(sample):
            known[group] = overall
        elif group not in known:
            around = min((name for name in group.within if name in fitted), key=sizes.__getitem__, default=None)
            start = near[position] if near else fitted[around] if around else overall
            own = sample.take(membership.rows(position))
            known[group] = own.fit(estimator, start=start if convex else None)
        fitted[group.name] = known[group]
    return [known[group] for group in membership.groups]


def route(rows: Rows, choice: Ints, outputs: Sequence[Callable[[Rows], Array]]) -> Array:
    """Each row's output from the function chosen for it."""
    positions = {each: np.flatnonzero(choice == each) for each in np.flatnonzero(np.bincount(choice)).tolist()}
    parts = [outputs[each](rows.take(own)) for each, own in positions.items()] or [outputs[-1](rows)]
    routed = np.empty((len(rows), *parts[-1].shape[1:]), dtype=parts[-1].dtype)
    for own, part in zip(positions.values(), parts, strict=False):
        routed[own] = part
    return routed


def own_losses(sample: Sample, hypotheses: Sequence[Predictor], loss: Loss) -> Sequence[tuple[Ints, Floats]]:
    """Each group's rows, and the losses on them of that group's hypothesis."""

    def compute() -> Sequence[tuple[Ints, Floats]]:
        if 16 * sample.membership.sizes[: len(hypotheses)].sum() <= MEMORY:
            return list(_OwnLosses(sample, hypotheses, loss, room=0))
        return _OwnLosses(replace(sample, memo={}), hypotheses, loss, room=MEMORY)  # the memo must not hold itself

    return sample.shared(("own losses", tuple(hypotheses), sample.membership.groups, loss.name), compute)


@dataclass(eq=False)
class _OwnLosses(Sequence[tuple[Ints, Floats]]):
    """For families too large to hold in full: narrow types while there is room, and nothing after that."""

    sample: Sample
    hypotheses: Sequence[Predictor]
    loss: Loss
    room: int
    kept: dict[int, tuple[Ints, Array]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.hypotheses)

    def __getitem__(self, group: Any) -> Any:
        if group in self.kept:
            rows, losses = self.kept[group]
            return rows.astype(np.intp), losses.astype(float)
        hypothesis, rows = self.hypotheses[group], self.sample.membership.rows(group)
        losses = self.loss.of(hypothesis, self.sample if len(rows) == len(self.sample) else self.sample.take(rows))
        if self.room > 0:
            self.kept[group] = rows.astype(np.int32), losses.astype(bool) if self.loss.name == "zero_one" else losses
            self.room -= sum(part.nbytes for part in self.kept[group])
        return rows, losses
