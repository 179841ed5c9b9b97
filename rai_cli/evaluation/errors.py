"""From row losses to the columns of errors.csv."""

from math import inf

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rai_cli.basics.arrays import Floats
from rai_cli.groups import Membership
from rai_cli.metrics.intervals import LEVEL
from rai_cli.metrics.metric import Estimate
from rai_cli.metrics.moments import GroupedRows

# The figures that have an interval of their own, and its columns.
LIMITS = {
    "error": ("ci_low", "ci_high"),
    "vote_error": ("vote_low", "vote_high"),
    "excess": ("excess_low", "excess_high"),
    "change": ("change_low", "change_high"),
}


def error_columns(losses: Estimate) -> dict[str, Floats]:
    names = "error", "ci_low", "ci_high", "ci_all_low", "ci_all_high"
    return dict(zip(names, (losses.value, *losses.limits(LEVEL), *losses.limits_for_all()), strict=True))


def group_errors(
    losses: ArrayLike,
    membership: Membership,
    sample_weight: ArrayLike | None = None,
    bounded: bool = True,
    cluster: ArrayLike | None = None,
) -> pd.DataFrame:
    """Each group's n and mean loss, with 95% intervals: its own (`ci_`) and one for all groups at once (`ci_all_`).

    Parameters
    ----------
    losses : one for each row, from 0 up.
    membership : the rows' groups.
    sample_weight : row weights.
    bounded : whether a loss is at most 1. It is not, if any of these is larger.
    cluster : for each row, whom it belongs to. Intervals then count those.
    """
    values = np.asarray(losses, dtype=float)
    most = 1.0 if bounded and values.max(initial=0) <= 1 else inf
    moments = GroupedRows.of(membership, sample_weight, cluster).moments(values, most)
    columns = error_columns(Estimate(moments.mean, membership.sizes, moments.interval))
    return pd.DataFrame({"group": membership.names, "n": membership.sizes, **columns})
