"""Predictions on grouped rows, measured. Runs, audits and reports all get their metrics here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Array, Floats, renumber
from rai_cli.groups import Group, Membership
from rai_cli.metrics.catalogue import LOSSES, allowed_metrics, cost
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Estimate, Loss, Metric
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import DECISIONS, Costs, Predictions

FIGURES = ("value", "n", "ci_low", "ci_high")  # of a metric in a group


@dataclass(frozen=True, eq=False)
class ScoredRows:
    predictions: Predictions
    rows: GroupedRows
    classes: Sequence[Any] | None  # None for amounts
    costs: Costs | None = None
    is_exact: bool = False  # the rows are a whole population, so their figures have no sampling error

    def allowed(self) -> list[Metric]:
        return allowed_metrics(self.predictions, self.classes, self.costs)

    def estimate(self, metric: Metric) -> Estimate:
        if metric not in self._estimates:
            on = self._merged if metric.reads == DECISIONS else (self.predictions, self.rows)
            self._estimates[metric] = metric.estimate(*on)
        estimate = self._estimates[metric]
        return replace(estimate, limits=lambda _: (estimate.value, estimate.value)) if self.is_exact else estimate

    def figures(self, metrics: Sequence[Metric]) -> Floats:
        """Metrics by `FIGURES` by groups."""
        figures = figures_of(map(self.estimate, metrics))
        return figures.reshape(len(metrics), len(FIGURES), len(self.rows.membership.holds))

    @cached_property
    def _estimates(self) -> dict[Metric, Estimate]:
        return {}

    @cached_property
    def _merged(self) -> tuple[Predictions, GroupedRows]:
        """A cell has few pairs of a truth and a decision, so the rates cost one pass over the rows in all."""
        predictions = self.predictions
        rows, kept = self.rows.merged(predictions.truth * len(self.classes or ()) + predictions.predicted)
        return Predictions(predictions.truth[kept], predictions.predicted[kept], predictions.positive), rows

    def to_arrays(self) -> dict[str, Array]:
        """For a job's record, in small types."""
        arrays = self.predictions.arrays
        if self.classes is not None:
            arrays |= {
                name: arrays[name].astype(np.min_scalar_type(len(self.classes))) for name in ("truth", "predicted")
            }
        return arrays | rows_to_arrays(self.rows)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], details: Mapping[str, Any]) -> Self:
        own = {each.name: arrays[each.name] for each in fields(Predictions) if each.name in arrays}
        if details["classes"] is not None:
            own |= {name: own[name].astype(np.intp) for name in ("truth", "predicted")}
        predictions = Predictions(**own, positive=details["positive"])
        return cls(
            predictions, rows_from_arrays(arrays, details), details["classes"], costs_in(details), details["is_exact"]
        )


def figures_of(estimates: Iterable[Estimate]) -> Floats:
    return np.array([(each.value, each.n, *each.limits(LEVEL)) for each in estimates], dtype=float)


def rows_to_arrays(rows: GroupedRows) -> dict[str, Array]:
    used, cell = renumber(rows.membership.cell, rows.membership.holds.shape[1])
    arrays = {
        "cell": cell.astype(np.min_scalar_type(len(used))),
        "holds": np.packbits(rows.membership.holds[:, used], axis=1),
    }
    if rows.cluster is not None:
        arrays["cluster"] = pd.factorize(rows.cluster)[0].astype(np.int32)
    return arrays if rows.weights is None else arrays | {"weights": rows.weights}


def rows_from_arrays(arrays: Mapping[str, Array], details: Mapping[str, Any]) -> GroupedRows:
    groups = tuple(
        Group(name, attributes=tuple(kind)) for name, kind in zip(details["groups"], details["attributes"], strict=True)
    )
    membership = Membership(groups, arrays["cell"].astype(np.intp), np.unpackbits(arrays["holds"], axis=1).view(bool))
    return GroupedRows(membership, arrays.get("weights"), arrays.get("cluster"))


def costs_in(details: Mapping[str, Any]) -> Costs | None:
    """Of a job's record."""
    return None if details["miss_cost"] is None else Costs(details["positive"], details["miss_cost"])


def loss_in(details: Mapping[str, Any]) -> Loss:
    costs = costs_in(details)
    return cost(costs) if costs and details["loss"] not in LOSSES else LOSSES[details["loss"]]


def metrics_table(groups: Sequence[str], metrics: Sequence[str], figures: Floats) -> pd.DataFrame:
    """The rows of metrics.csv, from `ScoredRows.figures`."""
    return pd.DataFrame(metrics_columns(groups, metrics, figures))


def metrics_columns(
    groups: Sequence[str], metrics: Sequence[str], figures: Floats, names: Sequence[str] = FIGURES
) -> dict[str, Array]:
    """Group by group. A metric that a group has no rows for is left out."""
    columns: dict[str, Array] = {
        "group": np.array(groups, dtype=object).repeat(len(metrics)),
        "metric": np.tile(np.array(metrics, dtype=object), len(groups)),
        **dict(zip(names, figures.transpose(1, 2, 0).reshape(len(names), -1), strict=True)),
    }
    columns["n"] = columns["n"].astype(int)
    return {name: values[columns["n"] > 0] for name, values in columns.items()}
