"""Every metric against scikit-learn's or fairlearn's, in every group."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from rai_cli import Groups, Membership
from rai_cli.evaluation.scored import ScoredRows
from rai_cli.metrics.moments import GroupedRows
from rai_cli.metrics.predictions import Costs, Predictions

N = 300
CASES = given(st.integers(0, 10**6), st.booleans(), st.booleans())


def grouped(rng, weighted, clustered):
    table = pd.DataFrame({"a": rng.choice(["p", "q", "r"], N), "b": rng.choice(["s", "t"], N)})
    membership = Membership.of(Groups(by=["a", "b"]).form(table), table)
    weights, cluster = rng.lognormal(size=N) if weighted else None, rng.integers(200, size=N) if clustered else None
    return table, GroupedRows.of(membership, weights, cluster)


def assert_agree(scored, expected, but=()):
    """`expected` has, by metric, a function of a group's rows and their weights."""
    found = {each.name: scored.estimate(each) for each in scored.allowed()}
    assert found.keys() == {*expected, *but}
    for group, own in enumerate(scored.rows.membership.matrix().T):
        weights = None if scored.rows.weights is None else scored.rows.weights[own]
        for name, function in expected.items():
            low, high = found[name].limits(0.95)
            assert found[name].value[group] == pytest.approx(function(own, weights), abs=1e-10), name
            assert low[group] - 1e-12 <= found[name].value[group] <= high[group] + 1e-12, name
    return found


def of(function, truth, output, **options):
    return lambda own, weights: function(truth[own], output[own], sample_weight=weights, **options)


def mean(values):
    return lambda own, weights: np.average(values[own], weights=weights)


@CASES
def test_two_classes(seed, weighted, clustered):
    rng = np.random.default_rng(seed)
    table, rows = grouped(rng, weighted, clustered)
    score = (rng.integers(0, 40, N) + 0.5) / 40  # with ties
    y, flagged, positive = (rng.random(N) < score) * 1, (score + rng.normal(size=N) / 5 > 0.5) * 1, seed % 2
    predictions = Predictions(*(each if positive else 1 - each for each in (y, flagged)), positive, score)

    def cost(own, weights):
        return sk.confusion_matrix(y[own], flagged[own], sample_weight=weights, normalize="all").ravel() @ [0, 1, 6, 0]

    def calibration_error(own, weights):
        mass, bins = np.ones(own.sum()) if weights is None else weights, (score[own] * 10).astype(int)
        if weights is not None:  # scikit-learn's curve takes none
            return np.abs(np.bincount(bins, mass * (score - y)[own])).sum() / mass.sum()
        seen, said = calibration_curve(y[own], score[own], n_bins=10)
        return np.average(abs(seen - said), weights=np.unique(bins, return_counts=True)[1])

    expected = {
        "error": of(sk.zero_one_loss, y, flagged),
        "cost": cost,
        "fpr": of(fair.false_positive_rate, y, flagged),
        "fnr": of(fair.false_negative_rate, y, flagged),
        "precision": of(sk.precision_score, y, flagged),
        "selection_rate": of(fair.selection_rate, y, flagged),
        "base_rate": of(fair.selection_rate, y, y),
        "auc": of(sk.roc_auc_score, y, score),
        "log_loss": of(sk.log_loss, y, score),
        "brier": of(sk.brier_score_loss, y, score),
        "bias": mean(score - y),
        "calibration_error": calibration_error,
    }
    found = assert_agree(ScoredRows(predictions, rows, ["a", "b"], Costs(positive, 6.0)), expected, ["impact_ratio"])
    assert [found[name].n[0] for name in ("fpr", "fnr", "precision")] == [N - y.sum(), y.sum(), flagged.sum()]
    for column, groups in ("a", slice(1, 4)), ("b", slice(4, 6)):
        ratio = fair.demographic_parity_ratio(y, flagged, sensitive_features=table[column], sample_weight=rows.weights)
        assert sorted(found["impact_ratio"].value[groups])[:: 2 if column == "a" else 1] == pytest.approx([ratio, 1])


@CASES
def test_many_classes(seed, weighted, clustered):
    rng = np.random.default_rng(seed)
    rows, chances, y = grouped(rng, weighted, clustered)[1], rng.dirichlet(np.ones(3), N), rng.integers(3, size=N)
    predicted = chances.argmax(axis=1)
    expected = {
        "error": of(sk.zero_one_loss, y, predicted),
        "log_loss": of(sk.log_loss, y, chances),
        "brier": of(sk.brier_score_loss, y, chances, scale_by_half=True),
        "bias": mean(chances.max(axis=1) - (predicted == y)),
        **{f"recall[{'xyz'[k]}]": of(sk.recall_score, y, predicted, labels=[k], average="macro") for k in range(3)},
    }
    assert_agree(ScoredRows(Predictions.of(y, predicted, None, chances), rows, "xyz"), expected, ["calibration_error"])


@CASES
def test_amounts(seed, weighted, clustered):
    rng = np.random.default_rng(seed)
    rows, (y, predicted) = grouped(rng, weighted, clustered)[1], rng.lognormal(size=(2, N))
    expected = {
        "rmse": of(sk.root_mean_squared_error, y, predicted),
        "mse": of(sk.mean_squared_error, y, predicted),
        "mae": of(sk.mean_absolute_error, y, predicted),
        "bias": mean(predicted - y),
    }
    assert_agree(ScoredRows(Predictions(y, predicted), rows, None), expected)
