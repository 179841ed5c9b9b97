"""Groups with high error that nobody listed: found on some of the rows, and confirmed on the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rai_cli.arrays import Bools, Floats, Ints
from rai_cli.evaluation.binning import Binned, rule_text
from rai_cli.evaluation.errors import GroupedRows
from rai_cli.evaluation.intervals import LEVEL, rate_interval
from rai_cli.evaluation.search import FEWEST_ROWS, Search
from rai_cli.groups import ALL, Group, Membership

MOST_CANDIDATES = 8
MOST_SEARCH_ROWS = 100_000
LARGE_ERROR = 0.8  # the quantile above which an error in a number counts as a mistake

_COLUMNS = ["group", "n", "error", "ci_low", "ci_high", "ci_all_low", "ci_all_high", "overall_error", "n_all_rows"]


@dataclass(eq=False)
class Hidden:
    table: pd.DataFrame  # the confirmed groups, with their figures on the confirming rows alone
    groups: list[Group]
    tried: int  # the candidates that were put to the test
    searched: int  # rows
    confirming: int  # rows


def split_rows(n: int, seed: int) -> tuple[Ints, Ints]:
    """The rows to search, and the rows to confirm on."""
    searched = np.zeros(n, dtype=bool)
    searched[np.random.default_rng(seed).permutation(n)[: min(n // 2, MOST_SEARCH_ROWS)]] = True
    return np.flatnonzero(searched), np.flatnonzero(~searched)


def find_hidden(
    table: pd.DataFrame, losses: Floats, weights: Floats | None, listed: Membership, bounded: bool = True, seed: int = 0
) -> Hidden:
    """Conjunctions of conditions on the table's columns, other than the `listed` groups, with more than their share
    of mistakes. If rows are independent and no group has that, the chance of reporting one is at most 5%."""
    searched, confirming = split_rows(len(losses), seed)
    wrong = losses > (0 if bounded or not len(searched) else np.quantile(losses[searched], LARGE_ERROR))
    weights = np.ones(len(losses)) if weights is None else weights
    candidates = _candidates(table.take(searched), wrong[searched], weights[searched])
    membership = Membership.of([ALL, *candidates], table)
    held_out = GroupedRows(membership.take(confirming), weights[confirming])
    level = 1 - (1 - LEVEL) / max(1, len(candidates))
    errors = held_out.moments(losses[confirming])
    kept = [
        at
        for at in _confirmed(held_out, wrong[confirming], weights[confirming], level)
        if errors.mean[at] > errors.mean[0] and not _is_listed(membership, at, listed)
    ]
    figures = [membership.names, held_out.membership.sizes, errors.mean, *errors.interval(bounded)]
    figures += [*errors.interval(bounded, level), errors.mean[0], membership.sizes]
    found = pd.DataFrame(dict(zip(_COLUMNS, figures, strict=True))).take(kept).reset_index(drop=True)
    return Hidden(found, [membership.groups[at] for at in kept], len(candidates), len(searched), len(confirming))


def _candidates(table: pd.DataFrame, wrong: Bools, weights: Floats) -> list[Group]:
    """Each is the group that best explains the mistakes that those before it leave unexplained."""
    if len(table) < 2 * FEWEST_ROWS or not table.shape[1] or not 0 < weights @ wrong < weights.sum():
        return []
    columns = [Binned.of(values) for _, values in table.items()]
    effective = weights * (weights.sum() / (weights @ weights))
    search = Search(columns, wrong, effective if np.ptp(weights) else None)
    found: dict[Group, Bools] = {}
    cell = np.zeros(len(table), dtype=np.intp)
    for _ in range(2 * MOST_CANDIDATES):
        score, tests = search.best(cell, _cell_rates(cell, wrong, weights))
        if not tests:
            break
        conditions = tuple(each for at, bins in tests for each in columns[at].conditions(bins))
        group = Group(rule_text(conditions), conditions, tuple(columns[at].name for at, _ in tests))
        rows = group.mask(table)
        cell = 2 * cell + rows
        # The same columns cut a little wider or narrower are no news.
        if not any(other.attributes == group.attributes and (rows & own).any() for other, own in found.items()):
            found[group] = rows
        if score <= 0 or len(found) == MOST_CANDIDATES:  # the first that might be chance is still worth a test
            break
    return list(found)


def _confirmed(held_out: GroupedRows, wrong: Bools, weights: Floats, level: float) -> list[int]:
    """The groups whose rate of mistakes is surely above everyone's, and above what the earlier ones account for."""
    rates = held_out.moments(wrong.astype(float))
    least, _ = rate_interval(rates.mean, rates.n, 2 * level - 1)  # one-sided
    cell = np.zeros(len(wrong), dtype=np.intp)
    confirmed = []
    for at in range(1, len(least)):
        expected = held_out.means(_cell_rates(cell, wrong, weights)[cell])
        if least[at] > max(rates.mean[0], expected[at]):
            confirmed.append(at)
            cell = 2 * cell + held_out.membership.mask(at)
    return confirmed


def _cell_rates(cell: Ints, wrong: Bools, weights: Floats) -> Floats:
    return np.bincount(cell, weights * wrong) / np.maximum(np.bincount(cell, weights), 1e-300)


def _is_listed(found: Membership, at: int, listed: Membership) -> bool:
    alike = np.flatnonzero(listed.sizes == found.sizes[at])
    return any(np.array_equal(listed.mask(int(each)), found.mask(at)) for each in alike)
