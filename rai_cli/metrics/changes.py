"""One model's figures minus another's on the same rows. They share most mistakes, so the difference is known well."""

from collections.abc import Sequence
from dataclasses import replace

from rai_cli.metrics.catalogue import AUC, FNR
from rai_cli.metrics.intervals import Interval
from rai_cli.metrics.metric import Estimate, Metric
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import AMOUNTS, SCORES, Predictions
from rai_cli.metrics.ranking import auc_change

RECALL = replace(FNR, name="recall", title="recall", values=lambda p: p.flagged, worse=-1)
_LEFT_OUT = ("fnr", "precision", "base_rate", "impact_ratio", "brier", "rmse")


def compared_metrics(allowed: Sequence[Metric]) -> list[Metric]:
    """Of those that both models' outputs allow, the ones that tell what changed."""
    kept = [each for each in allowed if each.name not in _LEFT_OUT and (each.name != "bias" or each.reads == AMOUNTS)]
    return [RECALL] * (FNR in allowed) + sorted(
        kept, key=lambda each: each.name in ("error", "cost") or 2 * (each.reads == SCORES)
    )


def change(metric: Metric, after: Predictions, before: Predictions, rows: GroupedRows) -> Estimate:
    if metric is AUC:
        return auc_change(after, before, rows)
    if metric.method is None:
        among = None if metric.among is None else metric.among(after)
        moments = rows.moments(metric.values(after) - metric.values(before).astype(float), metric.most, among)
        return Estimate(moments.mean, rows.sizes(among), moments.difference_interval)
    new, old = metric.estimate(after, rows), metric.estimate(before, rows)

    def limits(level: float) -> Interval:
        """They hold however the two are correlated."""
        (low, high), (old_low, old_high) = new.limits(level), old.limits(level)
        return low - old_high, high - old_low

    return Estimate(new.value - old.value, new.n, limits)
