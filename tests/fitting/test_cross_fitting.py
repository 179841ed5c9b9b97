from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from rai_cli import Groups
from rai_cli.datasets import demo
from rai_cli.fitting.cross_fitting import Folds
from rai_cli.metrics.catalogue import LOSSES
from rai_cli.multigroup import fits
from rai_cli.runner.problem import Problem

TREE = DecisionTreeClassifier(max_depth=3, random_state=0)


@pytest.mark.parametrize("room", [0, 1 << 28], ids=["models kept", "outputs kept"])
@pytest.mark.parametrize(("loss", "method"), [("zero_one", "predict"), ("brier", "predict_proba")])
def test_each_row_is_judged_by_a_fit_that_never_saw_it(room, loss, method, monkeypatch):
    monkeypatch.setattr(fits, "MEMORY", room)
    sample = replace(Problem(demo.load(rows=900), Groups(by=["work"])).split(seed=1).training, encoder=None)
    X, fold = sample.features.expand(), sample.folds(3, seed=2)
    own, everywhere = (
        fits.cross_fit_groups(Folds.of(sample, 3, 2), TREE, LOSSES[loss].reads, each) for each in (False, True)
    )
    for g in range(3):
        rows = sample.membership.rows(g)
        expected = cross_val_predict(TREE, X[rows], sample.y[rows], cv=PredefinedSplit(fold[rows]), method=method)
        np.testing.assert_array_equal(LOSSES[loss].output(own[g], sample.take(rows)), expected)
        outputs = LOSSES[loss].output(everywhere[g], sample)
        np.testing.assert_array_equal(outputs[rows], expected)
        seen = rows[fold[rows] != 0]
        on_all = getattr(TREE.fit(X[seen], sample.y[seen]), method)(X[fold == 0])
        np.testing.assert_array_equal(outputs[fold == 0], on_all)
