"""The impact ratio: a group's selection rate over that of the most selected group of its kind."""

from collections import defaultdict

import numpy as np

from rai_cli.metrics.intervals import Interval
from rai_cli.metrics.metric import Estimate
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import Predictions

LEAST_ROWS = 30  # for a group to count as the worst or the most selected, unless the user says otherwise


def impact_ratio(predictions: Predictions, rows: GroupedRows) -> Estimate:
    """Groups of a kind are formed from the same columns. One that is alone of its kind has no ratio."""
    rates, units = rows.moments(predictions.flagged, most=1), rows.units()
    kinds = defaultdict(list)
    for position, group in enumerate(rows.membership.groups):
        if np.isfinite(rates.mean[position]):
            kinds[group.attributes].append(position)
    peers = [(own, [g for g in own if units[g] >= LEAST_ROWS] or own) for own in kinds.values() if len(own) > 1]
    top = np.full(len(units), np.nan)
    for own, rivals in peers:
        top[own] = rates.mean[rivals].max() or np.nan

    def limits(level: float) -> Interval:
        """The two rates' margins, added in squares on the log scale. The top rate's allow for its being chosen."""
        low, high = rates.interval(level)
        top_low, top_high, most = np.full((3, len(units)), np.inf)
        for own, rivals in peers:
            top_low[own] = rates.interval(1 - (1 - level) / len(rivals))[0][rivals].max()
            top_high[own], most[rivals] = high[rivals].max(), 1
        with np.errstate(divide="ignore", invalid="ignore"):
            down = np.exp(np.hypot(np.log(rates.mean / low), np.log(top_high / top)))
            up = np.exp(np.hypot(np.log(high / rates.mean), np.log(top / top_low)))
            ratio = rates.mean / top
            none = ratio == 0
            return np.where(none, 0, ratio / down), np.minimum(np.where(none, high / top_low, ratio * up), most)

    return Estimate(rates.mean / top, np.where(np.isnan(top), 0, rows.sizes()), limits)
