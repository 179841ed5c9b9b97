"""The area under the ROC curve, with DeLong's variance."""

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Bools, Floats, Ints
from rai_cli.metrics.metric import Estimate
from rai_cli.metrics.moments import GroupedRows, Moments
from rai_cli.metrics.predictions import Predictions


def auc(predictions: Predictions, rows: GroupedRows) -> Estimate:
    """One sort serves every group. The interval is that of a rate with the same variance."""
    order = np.argsort(predictions.scores, kind="stable")
    scores, event, membership = predictions.scores[order], predictions.event[order], rows.membership.take(order)
    weights = np.ones(len(order)) if rows.weights is None else rows.weights[order]
    cluster = None if rows.cluster is None else rows.cluster[order]
    figures = []
    for group in range(len(membership.holds)):
        own = membership.rows(group)
        figures.append(_of_sorted(scores[own], event[own], weights[own], None if cluster is None else cluster[own]))
    area, variance, fewest = np.array(figures).T
    # One imagined case ranked on the wrong side, so that a perfect order of a few rows does not look certain.
    n = (area * (1 - area) + 1 / fewest) / (variance + 1 / fewest**2)
    return Estimate(area, rows.sizes(), Moments(area, variance, n, 1.0, None if cluster is None else fewest).interval)


def _of_sorted(scores: Floats, event: Bools, weights: Floats, cluster: Ints | None) -> tuple[float, float, float]:
    """The area, its variance, and the independent cases that the rarer class is worth."""
    positive, negative = weights * event, weights * ~event
    if not (positive.any() and negative.any()):
        return np.nan, np.nan, np.nan
    positive, negative = positive / positive.sum(), negative / negative.sum()
    tie = np.cumsum(np.append(False, scores[1:] > scores[:-1]))

    def share_below(shares: Floats) -> Floats:
        at_score = np.bincount(tie, shares)
        return (at_score.cumsum() - at_score / 2)[tie]

    beaten = share_below(negative)
    area = min(float(positive @ beaten), 1.0)
    influence = positive * (beaten - area) + negative * (1 - share_below(positive) - area)
    if cluster is not None:
        cluster = pd.factorize(cluster)[0]
        influence, positive, negative = (
            np.bincount(cluster, each).astype(float) for each in (influence, positive, negative)
        )
    return area, float(influence @ influence), 1 / float(max(positive @ positive, negative @ negative))
