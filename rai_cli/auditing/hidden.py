"""Groups with high error that nobody listed: found on some of the rows, and confirmed on the others."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from rai_cli.basics.arrays import Bools, Floats, Ints
from rai_cli.groups import ALL, Group, Membership
from rai_cli.groups.search.binning import Binned, rule_text
from rai_cli.groups.search.conjunctions import ConjunctionSearch
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Loss
from rai_cli.metrics.moments import GroupedRows
from rai_cli.splits.clusters import cluster_effects
from rai_cli.splits.splitter import Splitter

MOST_CANDIDATES = 8
MOST_COLUMNS = 4  # in one conjunction
FEWEST_ROWS = 10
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


def split_rows(splitter: Splitter, seed: int) -> tuple[Ints, Ints]:
    """The rows to search, and the rows to confirm on."""
    confirming, searched = splitter.hold_out(min(splitter.n // 2, MOST_SEARCH_ROWS), seed)
    return np.sort(searched), np.sort(confirming)


def find_hidden(table: pd.DataFrame, losses: Floats, loss: Loss, rows: GroupedRows, seed: int = 0) -> Hidden:
    """Conjunctions of conditions on the table's columns, other than the listed groups, with more than their share
    of mistakes. If clusters are independent and no group has that, the chance of reporting one is at most 5%."""
    splitter, listed = Splitter(len(losses), rows.cluster), rows.membership
    searched, confirming = split_rows(splitter, seed)
    wrong = losses > (0 if loss.is_binary or not len(searched) else np.quantile(losses[searched], LARGE_ERROR))
    weights = np.ones(len(losses)) if rows.weights is None else rows.weights
    candidates = _candidates(table.take(searched), wrong[searched], weights[searched], splitter.take(searched).cluster)
    membership = Membership.of([ALL, *candidates], table)
    held_out = GroupedRows(membership, rows.weights, rows.cluster).take(confirming)
    level = 1 - (1 - LEVEL) / max(1, len(candidates))
    errors = held_out.moments(losses[confirming], loss.most)
    kept = [
        at
        for at in _confirmed(held_out, wrong[confirming], weights[confirming], level)
        if errors.mean[at] > errors.mean[0] and not _is_listed(membership, at, listed)
    ]
    figures = [membership.names, held_out.membership.sizes, errors.mean, *errors.interval()]
    figures += [*errors.interval(level), errors.mean[0], membership.sizes]
    found = pd.DataFrame(dict(zip(_COLUMNS, figures, strict=True))).take(kept).reset_index(drop=True)
    return Hidden(found, [membership.groups[at] for at in kept], len(candidates), len(searched), len(confirming))


def _candidates(table: pd.DataFrame, wrong: Bools, weights: Floats, cluster: Ints | None) -> list[Group]:
    """Each is the group that best explains the mistakes that those before it leave unexplained."""
    if len(table) < 2 * FEWEST_ROWS or not table.shape[1] or not 0 < weights @ wrong < weights.sum():
        return []
    search = ConjunctionSearch([Binned.of(values) for _, values in table.items()], MOST_COLUMNS)
    # These sum to the number of independent rows that they are worth.
    worth = weights * (weights.sum() / (weights @ weights)) / cluster_effects(cluster, wrong - wrong.mean())
    surprise = partial(_surprise, total=worth.sum(), rate=np.average(wrong, weights=worth))
    found: dict[Group, Bools] = {}
    cell = np.zeros(len(table), dtype=np.intp)
    for _ in range(2 * MOST_CANDIDATES):
        expected = _cell_rates(cell, wrong, worth)[cell]
        score, tests = search.best(np.column_stack([worth, worth * (wrong - expected), worth * expected]), surprise)
        if not tests:
            break
        conditions = search.conditions(tests)
        group = Group(rule_text(conditions), conditions, tuple(search.columns[at].name for at, _ in tests))
        rows = group.mask(table)
        cell = 2 * cell + rows
        # The same columns cut a little wider or narrower are no news.
        if not any(other.attributes == group.attributes and (rows & own).any() for other, own in found.items()):
            found[group] = rows
        if score <= 0 or len(found) == MOST_CANDIDATES:  # the first that might be chance is still worth a test
            break
    return list(found)


def _surprise(sums: Floats, total: float, rate: float) -> Floats:
    """The log likelihood ratio of each set of rows, from its weight, its excess of mistakes, and those expected."""
    n, excess, expected = sums
    scores = np.full(len(n), -np.inf)
    at = np.flatnonzero(
        (n >= FEWEST_ROWS - 1e-6) & (total - n >= 0.5) & (excess > np.maximum(rate * n - expected, 0) + 1e-6)
    )
    n, excess, expected = sums[:, at]
    inside = rel_entr(expected + excess, np.maximum(expected, 1e-9)) + rel_entr(
        np.maximum(n - expected - excess, 0), n - expected
    )
    scores[at] = inside + excess**2 / (2 * (total - n) * rate * (1 - rate))
    return scores


def _confirmed(held_out: GroupedRows, wrong: Bools, weights: Floats, level: float) -> list[int]:
    """The groups whose rate of mistakes is surely above everyone's, and above what the earlier ones account for."""
    rates = held_out.moments(wrong, most=1)
    least, _ = rates.interval(2 * level - 1)  # one-sided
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
