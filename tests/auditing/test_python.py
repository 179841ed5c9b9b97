import html
import pickle
import re

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rai_cli as rai
from rai_cli.errors import InputError

QUICK = {"search": False, "avoidable": False}
NUMBERS = ["risk", "age"]


def test_polars_gives_what_pandas_does(people):
    frame = pl.from_pandas(people := people[:2_000])
    expected = rai.audit(people, "y", score="p")
    for result in rai.audit(frame, "y", score="p"), rai.audit(frame.drop("y", "p"), frame["y"], score=frame["p"]):
        pd.testing.assert_frame_equal(result.metrics, expected.metrics)
    fitted = [
        rai.Prepend(groups=["sex"]).fit(each, people.y).predict_proba(each)
        for each in (frame.drop("y"), people.drop(columns="y"))
    ]
    np.testing.assert_allclose(*fitted)


@pytest.mark.parametrize("kind", ["named", "pipeline", "ours", "booster"])
def test_a_fitted_model_gives_what_its_outputs_do(kind, people):
    X, y = people[[*NUMBERS, "sex"]], np.where(people.y, "yes", "no")
    if kind == "booster":
        model = lightgbm.train({"objective": "binary", "verbosity": -1}, lightgbm.Dataset(X[NUMBERS], people.y), 5)
        score = model.predict(X[NUMBERS])
    else:
        encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
        models = {"named": LogisticRegression(), "pipeline": make_pipeline(encoder, LogisticRegression())}
        X = X[NUMBERS] if kind == "named" else X
        model = models.get(kind, rai.Prepend(groups=["sex"])).fit(X, y)
        score = model.predict_proba(X)[:, 1]
    for cut in {}, {"top": 0.2}:
        expected = rai.audit(people, y, score=score, by=["sex"], **cut, **QUICK)
        pd.testing.assert_frame_equal(
            rai.audit(people, y, model=model, by=["sex"], **cut, **QUICK).metrics, expected.metrics
        )


def test_regressors_as_the_model_and_the_baseline(people):
    new, old = (LinearRegression().fit(people[names], people.age) for names in (["risk", "visit"], ["visit"]))
    changes = rai.audit(people, "age", model=new, baseline=old, by=[], **QUICK).changes.set_index("metric")
    assert changes.before["mae"] == pytest.approx(np.abs(old.predict(people[["visit"]]) - people.age).mean())


def test_a_model_that_cannot_be_asked_is_named(people):
    with pytest.raises(InputError, match="not fitted"):
        rai.audit(people[[*NUMBERS, "y"]], "y", model=LogisticRegression())
    with pytest.raises(InputError, match="reads 2 unnamed columns"):
        rai.audit(people, "y", model=LogisticRegression().fit(people[NUMBERS].to_numpy(), people.y))
    with pytest.raises(InputError, match="as model="):
        rai.audit(people, "y", LogisticRegression())


def test_curves_are_points_of_scikit_learns(people):
    curve = rai.audit(people, "y", score="p", by=["sex"], **QUICK).curves[0]
    women = people[people.sex == "F"]
    fpr, tpr, _ = roc_curve(women.y, women.p, drop_intermediate=False)
    assert all(np.isclose(np.hypot(fpr - x, tpr - y), 0).any() for x, y in curve.roc.T) and curve.roc.shape[1] > 40
    score, _, low, high = curve.calibration
    assert ((low <= score) & (score <= high)).sum() >= 9


def test_audits_and_results_show_themselves_and_open_with_their_conclusion(people):
    result = pickle.loads(pickle.dumps(rai.audit(people.assign(sex=people.sex + "<b>"), "y", people.sex == "M")))
    results = rai.run("algo=erm,prepend", "dataset.rows=4000", "n_jobs=1")
    leads = "of 12 listed groups are served worse", "Against erm, prepend is"
    for shown, lead in zip((result._repr_html_(), results._repr_html_()), leads, strict=True):
        assert shown.startswith("<iframe sandbox") and shown.count("<") == 2
        page = html.unescape(shown)
        assert lead in re.search(r"<main>\s*<p class=.lead.>(.*)</p>", page)[1] and "<b>" not in page
