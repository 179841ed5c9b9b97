"""One model for each group, fitted once however many algorithms ask for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
import numpy as np

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.groups import Group
from rai_cli.hypotheses.fitting import Hypothesis, fits_tallies
from rai_cli.losses import Loss
from rai_cli.multigroup.threads import side_by_side, threads_for
from rai_cli.sample import Predictor, Rows, Sample

MEMORY = 1 << 28  # bytes of row losses kept at hand; the rest are computed again when needed


def fit_groups(sample: Sample, estimator: Any, near: Sequence[Hypothesis] | None = None) -> list[Hypothesis]:
    """The estimator fitted to each group's rows alone. An empty group gets the overall model.

    A convex fit starts from the group's model in `near`, or else from that of the smallest group around it.
    """
    membership, convex = sample.membership, fits_tallies(estimator)
    groups, sizes = membership.groups, membership.sizes
    position = {group.name: g for g, group in enumerate(groups)}
    known: dict[Group, Hypothesis] = sample.shared(("group fits", joblib.hash(estimator)), dict)
    # The group whose rows each is fitted on.
    source = [g if sample.group_weights[g] and sizes[g] < len(sample) else 0 for g in range(len(groups))]

    def start(g: int) -> Hypothesis:
        around = [position[name] for name in groups[g].within if name in position]
        fitted = [each for each in around if groups[source[each]] in known]
        return near[g] if near else known[groups[source[min(fitted, key=sizes.__getitem__, default=0)]]]

    def fit(g: int) -> None:
        if g == 0 and not (near and convex):
            known[groups[g]] = sample.fit_overall(estimator)
        else:
            own = sample.take(membership.rows(g)) if g else sample
            known[groups[g]] = own.fit(estimator, start=start(g) if convex else None)

    largest_first = np.argsort(-sizes, kind="stable").tolist()
    wanted = {g: sizes[g] for g in largest_first if source[g] == g and groups[g] not in known}
    side_by_side(fit, wanted, threads_for(estimator, sample.threads))
    return [known[groups[g]] for g in source]


def route(rows: Rows, choice: Ints, outputs: Sequence[Callable[[Rows], Array]], threads: int = 1) -> Array:
    """Each row's output from the function chosen for it."""
    positions = {each: np.flatnonzero(choice == each) for each in np.flatnonzero(np.bincount(choice)).tolist()}
    sizes = {each: len(own) for each, own in positions.items()}
    parts = side_by_side(lambda each: outputs[each](rows.take(positions[each])), sizes, threads) or [outputs[-1](rows)]
    routed = np.empty((len(rows), *parts[-1].shape[1:]), dtype=parts[-1].dtype)
    for own, part in zip(positions.values(), parts, strict=False):
        routed[own] = part
    return routed


def own_losses(sample: Sample, hypotheses: Sequence[Predictor], loss: Loss) -> Sequence[tuple[Ints, Floats]]:
    """Each group's rows, and the losses on them of that group's hypothesis."""

    def compute() -> Sequence[tuple[Ints, Floats]]:
        sizes = sample.membership.sizes[: len(hypotheses)]
        if 16 * sizes.sum() <= MEMORY:
            threads = threads_for(hypotheses[0], sample.threads) if hypotheses else 1
            own = _OwnLosses(sample, hypotheses, loss, room=0)
            return side_by_side(own.__getitem__, dict(enumerate(sizes)), threads)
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
