"""Prepend on cross-fitted losses, with each threshold set by the noise in that very comparison."""

from collections.abc import Sequence

import numpy as np

from rai_cli.arrays import Floats
from rai_cli.sample import Sample


def improve(
    pairs: list[tuple[int, int]], losses: Sequence[Floats], owners: Sequence[int], sample: Sample, z: float
) -> list[tuple[int, int]]:
    """Put rules (group, candidate) first while one saves more than z standard errors on its group.

    `losses[c]` are on the rows of the group `owners[c]`, the only one that may use c unless it is ALL.
    """
    membership = sample.membership
    weights = sample.row_weights
    rows = {g: membership.rows(g) for g in set(owners)}
    current = np.empty(len(sample))

    def adopt(g: int, c: int) -> None:
        own = membership.rows(g)
        current[own] = losses[c] if owners[c] else losses[c][own]

    for pair in reversed(pairs):
        adopt(*pair)
    # One imagined row of twice the mean loss, so that a few lucky rows earn no rule.
    prior = (2 * np.average(current, weights=weights) * (weights @ weights) / weights.sum()) ** 2 + 1e-24
    while True:
        margins = np.full((len(losses), len(membership.groups)), -np.inf)
        for c, owner in enumerate(owners):
            saved = weights[rows[owner]] * (current[rows[owner]] - losses[c])
            if owner:
                margins[c, owner] = saved.sum() - z * np.sqrt(saved @ saved + prior)
            else:
                margins[c] = membership.sum_by_group(saved) - z * np.sqrt(membership.sum_by_group(saved**2) + prior)
        c, g = map(int, np.unravel_index(margins.argmax(), margins.shape))
        if not margins[c, g] > 0:
            return pairs
        adopt(g, c)
        pairs = [(g, c), *(pair for pair in pairs if g and pair[0] != g)]
