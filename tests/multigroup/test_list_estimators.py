"""scikit-learn's checks of each estimator."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from rai_cli import ConstraintGame, GroupPrepend, Groups, Linear, MGLTree, Prepend, ShakyPrepend, SleepingExperts
from rai_cli.datasets import demo

KINDS = [GroupPrepend, ShakyPrepend, MGLTree, SleepingExperts, ConstraintGame]


@parametrize_with_checks([*(kind() for kind in KINDS), Prepend(Linear()), ConstraintGame(Linear()), Linear()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [Prepend, GroupPrepend, MGLTree, ConstraintGame])
def test_without_folds_a_weight_is_a_count_of_repeats(kind):
    """scikit-learn's own check has no groups. With folds, or one shuffled pass, repeats are dealt apart."""
    loans = demo.load(rows=600).table
    X, y = loans[["income", "debt", "savings"]], loans.repaid
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    model = kind(groups=Groups(by=["work", "region"], nested=True), epsilon=0.01, folds=1)
    weighted = model.fit(X, y, counts, groups=loans).predict_proba(X, groups=loans)
    rows = np.repeat(np.arange(len(y)), counts)
    repeated = model.fit(X.iloc[rows], y[rows], groups=loans.iloc[rows]).predict_proba(X, groups=loans)
    np.testing.assert_allclose(weighted, repeated, atol=1e-3)
