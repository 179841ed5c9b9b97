"""Predicting with several hypotheses at once, each having a share of each row."""

from collections.abc import Iterable, Iterator

import numpy as np

from rai_cli.arrays import Array, Floats
from rai_cli.losses import Loss
from rai_cli.sample import Predictor, Rows

Shares = Iterable[tuple[Floats, Predictor]]  # by row; they add up to 1


def outcomes(shares: Shares, rows: Rows, loss: Loss) -> Iterator[tuple[Floats, Array]]:
    """Each hypothesis's share, and its output on the rows where it has any."""
    for share, hypothesis in shares:
        if len(own := np.flatnonzero(share)):
            part = loss.output(hypothesis, rows.take(own))
            output = np.zeros((len(rows), *part.shape[1:]), dtype=part.dtype)
            output[own] = part
            yield share, output


def blend(shares: Shares, rows: Rows, loss: Loss, n_classes: int | None) -> Floats:
    """The mean output. That of labels is the chance of drawing each."""
    mean = np.zeros((len(rows), n_classes) if n_classes else len(rows))
    for share, output in outcomes(shares, rows, loss):
        if loss.name == "zero_one":
            mean[np.arange(len(rows)), output] += share
        else:
            mean += (share * output.T).T
    return mean
