"""Synthetic data whose test set is the population itself, so that test errors are true errors."""

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Floats
from rai_cli.basics.settings import check_count, check_number
from rai_cli.datasets.dataset import Dataset
from rai_cli.errors import InputError
from rai_cli.groups.family import Attributes

MAX_ROWS = 10_000_000
MAX_COUNTED_ROWS = 10**15

_POPULATION = 1e6  # its total weight: so large that a penalty hardly moves a benchmark fitted to it
_EXACT = "The test set is the whole population, weighted: its errors and excesses are exact, and its n counts points."
_COUNTED = (
    "The training rows are counts, given as weights. Use a constant threshold, such as algo.epsilon=0: "
    "folds, online learners and thresholds that depend on a group's size see one row for each count."
)


def sampled(
    name: str,
    points: pd.DataFrame,
    mass: Floats,
    chance: Floats,
    features: list[str],
    groups: Attributes,
    rows: int,
    seed: int,
    counts: bool = False,
) -> Dataset:
    """Draw training rows from points with these masses and chances of the label 1.

    With `counts` each point and label appears once, weighted by how often it was drawn, so any size costs the same.
    """
    check_count("dataset.rows", rows, least=2)
    if rows > (MAX_COUNTED_ROWS if counts else MAX_ROWS):
        raise InputError(
            f"dataset.rows is limited to {MAX_ROWS:,}, or to {MAX_COUNTED_ROWS:.0e} where dataset.counts=true."
        )
    outcomes = pd.concat([points.assign(y=np.int8(label)) for label in (0, 1)], ignore_index=True)
    chances = np.concatenate([mass * (1 - chance), mass * chance]) / mass.sum()
    possible = np.flatnonzero(chances)
    rng = np.random.default_rng(seed)
    drawn = rng.multinomial(rows, chances[possible])
    if counts:
        train, weights = possible[drawn > 0], drawn[drawn > 0].astype(float)
    else:
        train, weights = rng.permutation(np.repeat(possible, drawn)), np.ones(rows)
    table = outcomes.take(np.concatenate([train, possible])).reset_index(drop=True)
    return Dataset(
        name=f"{name} (synthetic)",
        table=table.assign(weight=np.concatenate([weights, _POPULATION * chances[possible]])),
        label="y",
        features=features,
        groups=groups,
        test_rows=np.arange(len(train), len(table)),
        test_is_population=True,
        weight="weight",
        cluster=False,
        notes=[_EXACT, _COUNTED][: 1 + counts],
    )


def check_up_to(name: str, value: object, most: float) -> None:
    check_number(name, value, lambda share: 0 <= share <= most, f"a number from 0 to {most:g}")
