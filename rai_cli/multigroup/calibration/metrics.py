"""How far scores are from the rates that they claim, group by group."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from rai_cli.arrays import Array, Floats, Ints
from rai_cli.errors import InputError, check_count
from rai_cli.groups import Membership

BINS = 10
_HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)


def bin_of(scores: Floats, bins: int) -> Ints:
    """Equal bins of [0, 1]. Each holds its lower edge, and the last holds 1 too."""
    return np.minimum((scores * bins + 1e-9).astype(np.intp), bins - 1)


def sum_by_bin(membership: Membership, row_bins: Ints, bins: int, row_values: Array | None) -> Floats:
    """Groups by bins: the sum of a value over the rows in both; of None, their number."""
    cells = membership.holds.shape[1]
    sums = np.bincount(membership.cell * bins + row_bins, row_values, minlength=cells * bins)
    return membership.sum_cells(sums.reshape(cells, bins).astype(float, copy=False))


def group_calibration(
    scores: ArrayLike,
    labels: ArrayLike,
    membership: Membership,
    sample_weight: ArrayLike | None = None,
    bins: int = BINS,
    level: float = 0.95,
) -> dict[str, Floats]:
    """Columns with one figure for each group, NaN for an empty one.

    `scores` are chances of the label 1, or rows by classes; `labels` are positions among the classes. With more
    than two classes, the score is the chance given to the predicted class, and the outcome is being right.

    Returns
    -------
    bias, bias_low, bias_high : the mean of score minus outcome, with its interval.
    multiaccuracy : |bias| times the group's share of the rows. The metric of that name is its maximum.
    calibration_error, calibration_low, calibration_high : the mean over rows of |bias| in the row's bin of
        scores, with a conservative interval. The multicalibration metric is its maximum.
    calibration_noise : about what `calibration_error` would be, by chance alone, for perfect scores.
    """
    check_count("bins", bins)
    score, outcome = _claims(np.asarray(scores, dtype=float), np.asarray(labels))
    weights = np.ones(len(score)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    row_bins, residual = bin_of(score, bins), score - outcome
    total, gap, squares, seen, claimed = (
        sum_by_bin(membership, row_bins, bins, values)
        for values in (
            weights,
            weights * residual,
            weights**2,
            (weights * residual) ** 2,
            weights**2 * (score - score**2),
        )
    )
    # One imagined surprise in each bin keeps the interval honest where a few rows all agree with their scores.
    surprise = np.divide(squares, total, out=np.zeros_like(total), where=total > 0) ** 2
    variance = np.maximum(seen, claimed) + surprise
    z = NormalDist().inv_cdf((1 + level) / 2)
    size = total.sum(axis=1)
    size[size == 0] = np.nan
    bias, error = gap.sum(axis=1) / size, np.abs(gap).sum(axis=1) / size
    bias_margin = z * np.sqrt(np.maximum(seen.sum(axis=1), claimed.sum(axis=1)) + surprise.max(axis=1)) / size
    margin = z * np.sqrt(variance.sum(axis=1)) / size
    inflation = _HALF_NORMAL_MEAN * np.sqrt(variance).sum(axis=1) / size  # noise adds to a sum of absolute values
    return {
        "bias": bias,
        "bias_low": np.maximum(bias - bias_margin, -1),
        "bias_high": np.minimum(bias + bias_margin, 1),
        "multiaccuracy": np.abs(bias) * size / weights.sum(),
        "calibration_error": error,
        "calibration_low": np.maximum(error - inflation - margin * np.sqrt(1 - _HALF_NORMAL_MEAN**2), 0),
        "calibration_high": np.minimum(error + margin, 1),
        "calibration_noise": _HALF_NORMAL_MEAN * np.sqrt(claimed).sum(axis=1) / size,
    }


def _claims(scores: Floats, labels: Array) -> tuple[Floats, Array]:
    """Each row's claimed chance of an event, and whether the event came about."""
    if not ((scores >= -1e-9) & (scores <= 1 + 1e-9)).all():
        raise InputError("Calibration needs scores that are probabilities: from 0 to 1, with none missing.")
    n_classes = 2 if scores.ndim == 1 else scores.shape[1]
    if len(labels) != len(scores) or not np.isin(labels, np.arange(n_classes)).all():
        raise InputError(f"Calibration needs one label for each score, from 0 to {n_classes - 1}.")
    scores = np.clip(scores, 0, 1)
    if n_classes > 2:
        return scores.max(axis=1), scores.argmax(axis=1) == labels
    return (scores if scores.ndim == 1 else scores[:, -1]), labels == n_classes - 1
