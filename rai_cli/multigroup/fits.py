"""One model for each group, fitted once however many algorithms ask for it."""

from collections.abc import Sequence
from typing import Any

import joblib
import numpy as np

from rai_cli.arrays import Floats, Ints
from rai_cli.hypotheses.fitting import Hypothesis, fits_tallies
from rai_cli.losses import Loss
from rai_cli.sample import Predictor, Sample


def fit_overall(sample: Sample, estimator: Any) -> Hypothesis:
    return sample.shared(("overall fit", joblib.hash(estimator)), lambda: sample.fit(estimator))


def fit_groups(sample: Sample, estimator: Any, near: Sequence[Hypothesis] | None = None) -> list[Hypothesis]:
    """The estimator fitted to each group's rows alone. An empty group gets the overall model.

    A convex fit starts from the group's model in `near`, or else from that of the smallest group around it.
    """
    membership = sample.membership
    convex = fits_tallies(estimator)
    overall = sample.fit(estimator, start=near[0]) if near and convex else fit_overall(sample, estimator)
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


def own_losses(sample: Sample, hypotheses: Sequence[Predictor], loss: Loss) -> list[tuple[Ints, Floats]]:
    """Each group's rows, and the losses on them of that group's hypothesis."""

    def compute() -> list[tuple[Ints, Floats]]:
        owned = map(sample.membership.rows, range(len(hypotheses)))
        return [(rows, loss.of(own, sample.take(rows))) for own, rows in zip(hypotheses, owned, strict=True)]

    return sample.shared(("own losses", tuple(hypotheses), sample.membership.groups, loss.name), compute)
