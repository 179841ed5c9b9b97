import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from rai_cli import ERM, GroupERM, Groups, Prepend
from rai_cli.datasets import demo
from rai_cli.errors import InputError

LOANS = demo.load(rows=3000).table
X, y = LOANS.drop(columns="repaid"), LOANS.repaid.map({0: "no", 1: "yes"})
NUMBERS = X[["income", "debt", "savings"]].to_numpy()


@parametrize_with_checks([ERM(), GroupERM(), Prepend(), Prepend(epsilon=0), ERM(Ridge())])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_every_way_of_giving_groups_agrees():
    columns = X[["region", "work"]]
    masks = pd.get_dummies(columns)
    by_name = Prepend(groups=["region", "work"], epsilon=0).fit(NUMBERS, y, groups=X).predict(NUMBERS, groups=X)
    assert (by_name != ERM().fit(NUMBERS, y).predict(NUMBERS)).mean() > 0.1
    for groups in (columns, masks, masks.to_numpy(), dict(masks.items())):
        model = Prepend(epsilon=0).fit(NUMBERS, y, groups=groups)
        np.testing.assert_array_equal(model.predict(NUMBERS, groups=groups), by_name)
    with pytest.raises(InputError, match="needs the group column"):
        model.predict(NUMBERS)


def test_group_erm_is_each_groups_own_scikit_learn_fit():
    model = GroupERM().fit(NUMBERS, y, groups=X.region)
    chances = model.predict_proba(NUMBERS, groups=X.region)
    for region in X.region.unique():
        own = (X.region == region).to_numpy()
        expected = LogisticRegression(tol=1e-9).fit(NUMBERS[own], y[own]).predict_proba(NUMBERS[own])
        np.testing.assert_allclose(chances[own], expected, atol=1e-3)


def test_group_erm_has_no_single_predictor_on_overlapping_groups():
    model = GroupERM(groups=["region", "work"]).fit(X, y)
    with pytest.raises(InputError, match="overlap"):
        model.predict(X)
    np.testing.assert_array_equal(model.predict_for("ALL", X), ERM().fit(X, y).predict(X))


def test_a_group_of_one_class_gets_the_constant_model_and_unseen_values_the_overall_one():
    kind = np.where((y == "yes") & (X.age > 70), "all yes", "mixed")
    model = GroupERM().fit(NUMBERS, y, groups=kind)
    np.testing.assert_array_equal(model.predict_proba(NUMBERS[:5], groups=["all yes"] * 5), [[0, 1]] * 5)
    unseen = model.predict(NUMBERS, groups=["new"] * len(y))
    np.testing.assert_array_equal(unseen, ERM().fit(NUMBERS, y).predict(NUMBERS))


def test_a_pipeline_picks_columns_by_name_and_gets_the_weights():
    encode = make_column_transformer((OneHotEncoder(), ["region", "work"]), remainder=StandardScaler())
    pipeline = make_pipeline(encode, LogisticRegression())
    weights = np.where(y == "yes", 5.0, 1.0)
    expected = clone(pipeline).fit(X, y, logisticregression__sample_weight=weights).predict(X)
    np.testing.assert_array_equal(ERM(pipeline).fit(X, y, sample_weight=weights).predict(X), expected)
    assert Prepend(pipeline, groups=["region", "work"]).fit(X, y).score(X, y) > 0.8


def test_weights_are_never_dropped_silently():
    with pytest.raises(InputError, match="cannot be fitted to weighted rows"):
        ERM(KNeighborsClassifier()).fit(NUMBERS, y, sample_weight=np.arange(len(y)))


def test_refit_clone_and_pickle_give_the_same_model():
    model = Prepend(DecisionTreeClassifier(max_depth=3, max_features=2), groups=Groups(by=["region", "work"], order=2))
    first = model.fit(X, y).predict(X)
    for other in (model.fit(X, y), clone(model).fit(X, y), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict(X), first)


def test_model_selection_works_with_groups_in_x_or_routed():
    search = GridSearchCV(Prepend(groups=["region", "work"]), {"epsilon": [1.0, 0.01]}, cv=2).fit(X, y)
    assert search.best_params_ == {"epsilon": 0.01}
    with config_context(enable_metadata_routing=True):
        routed = Prepend().set_fit_request(groups=True).set_score_request(groups=True, sample_weight=False)
        assert cross_val_score(routed, NUMBERS, y, params={"groups": X[["region", "work"]]}, cv=2).mean() > 0.78


def test_the_list_prints_as_rules():
    model = Prepend(groups={"country": "region == rural"}).fit(X, y)
    assert str(model).splitlines() == [
        "if country (region == rural): use the model fitted on country",
        "else: use the model fitted on ALL",
    ]


def test_groups_defined_by_the_label_cannot_route():
    with pytest.raises(InputError, match="defined by the label"):
        Prepend(groups=Groups(classes=True)).fit(X, y)
