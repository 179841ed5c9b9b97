import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rai_cli.errors import InputError
from rai_cli.groups import Groups, Membership
from rai_cli.metrics.calibration import group_calibration


def membership_of(values):
    table = pd.DataFrame({"g": pd.Categorical(values)})
    return Membership.of(Groups(by=["g"]).form(table), table)


@given(st.integers(0, 10**6), st.sampled_from([2, 4]))
def test_metrics_match_a_plain_computation(seed, classes):
    rng = np.random.default_rng(seed)
    scores, labels, weights = rng.dirichlet(np.ones(classes), 80), rng.integers(classes, size=80), rng.random(80)
    membership = membership_of(rng.integers(3, size=80))
    figures = group_calibration(scores, labels, membership, weights)
    claim, event = (scores[:, 1], labels == 1) if classes == 2 else (scores.max(1), scores.argmax(1) == labels)
    for g, inside in enumerate(membership.matrix().T):
        gaps = pd.Series(weights * (claim - event))[inside]
        assert figures["bias"][g] == pytest.approx(gaps.sum() / weights[inside].sum())
        assert figures["multiaccuracy"][g] == pytest.approx(abs(gaps.sum()) / weights.sum())
        by_bin = gaps.groupby(np.floor(claim[inside] * 10)).sum()
        assert figures["calibration_error"][g] == pytest.approx(by_bin.abs().sum() / weights[inside].sum())


@pytest.mark.parametrize("n", [5, 50, 1000])
@pytest.mark.parametrize("shift", [0.0, 0.15])
def test_intervals_cover(n, shift):
    rng = np.random.default_rng(n)
    scores = rng.uniform(0, 0.8, 300 * n)
    labels = rng.random(300 * n) < scores + shift
    figures = group_calibration(scores, labels, membership_of(np.arange(300).repeat(n)))
    assert np.mean((figures["bias_low"] <= -shift) & (-shift <= figures["bias_high"])) > 0.92
    assert np.mean((figures["calibration_low"] <= shift) & (shift <= figures["calibration_high"])) > 0.92
    if not shift:
        assert figures["calibration_error"][1:].mean() == pytest.approx(figures["calibration_noise"][1:].mean(), 0.15)


def test_an_empty_group_has_no_figures():
    figures = group_calibration([0.2, 1.0], [0, 1], membership_of(["a", "a", "b"]).take(np.arange(2)))
    assert all(np.isnan(values[2]) and not np.isnan(values[1]) for values in figures.values())


@pytest.mark.parametrize(("scores", "labels"), [([0.2, 1.5], [0, 1]), ([0.2, np.nan], [0, 1]), ([0.2, 0.3], [1, 2])])
def test_refusals(scores, labels):
    with pytest.raises(InputError, match="Calibration needs"):
        group_calibration(scores, labels, membership_of(["a", "b"]))
