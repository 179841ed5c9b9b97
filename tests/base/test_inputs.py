"""Tables, columns and routing, as users pass them in Python."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rai_cli as rai
from rai_cli.datasets import demo
from rai_cli.errors import InputError

LOANS = demo.load(rows=600).table
X, y = LOANS[["income", "debt", "savings"]], LOANS.repaid


def test_an_index_in_another_order_is_refused():
    turned, model = LOANS[::-1], rai.Prepend().fit(X, y, groups=LOANS[["work"]])
    calls = [
        lambda: rai.audit(LOANS, "repaid", turned.repaid),
        lambda: rai.audit(LOANS, "repaid", y, cluster=turned.age),
        lambda: rai.ERM().fit(X, turned.repaid),
        lambda: rai.ERM().fit(X, y, sample_weight=turned.age),
        lambda: rai.Prepend().fit(X, y, groups={"old": turned.age > 60}),
        lambda: model.predict(X, groups=turned[["work"]]),
    ]
    for call in calls:
        with pytest.raises(InputError, match="in another order"):
            call()
    assert rai.audit(turned[:300], "repaid", turned.repaid[:300].reset_index(drop=True)).errors.error[0] == 0


def test_a_number_and_its_text_are_one_category():
    codes = LOANS.age % 3
    mixed, plain = (
        X.assign(code=codes.astype(object).mask(LOANS.index % 2 == 0, codes.astype(str))),
        X.assign(code=codes.astype(str)),
    )
    models = [rai.GroupERM(groups=["code"]).fit(each, y) for each in (mixed, plain)]
    np.testing.assert_allclose(models[0].predict_proba(mixed), models[1].predict_proba(plain))
    assert len(rai.audit(mixed, y, ~y.astype(bool), by=["code"]).errors) == 4


def test_a_game_over_a_pipeline_and_a_scorer_work_with_metadata_routing():
    groups, game = (
        LOANS[["region", "work"]],
        rai.RAIGame(make_pipeline(StandardScaler(), LogisticRegression()), rounds=3),
    )
    expected = game.fit(X, y).predict(X)
    with config_context(enable_metadata_routing=True):
        assert (game.fit(X, y).predict(X) == expected).all()
        model, scoring = rai.Prepend().set_fit_request(groups=True), rai.group_scorer("roc_auc")
        scores = cross_val_score(model, X, y, scoring=scoring, params={"groups": groups}, cv=KFold(2))
    chances = model.fit(X[300:], y[300:], groups=groups[300:]).predict_proba(X[:300], groups=groups[:300])
    assert scores[0] == pytest.approx(roc_auc_score(y[:300], chances[:, 1]))


@pytest.mark.parametrize("tree", ["kd_tree", "ball_tree"])
def test_neighbours_and_groups_of_pd_cut_load_without_trust(tree):
    table = X.assign(band=pd.cut(LOANS.age, [0, 40, 120]))
    model = rai.GroupERM(KNeighborsClassifier(algorithm=tree), groups=["band"]).fit(table, y)
    rai.save_model(model, "model.rai")
    assert (rai.load_model("model.rai").predict(table) == model.predict(table)).all()


def test_neighbours_that_lead_out_of_their_rows_are_refused():
    rai.save_model(KNeighborsClassifier(algorithm="kd_tree").fit(X, y), "model.rai")
    with zipfile.ZipFile("model.rai") as model:
        files = {name: model.read(name) for name in model.namelist()}
    name = next(name for name in files if name.endswith(".skops"))
    with zipfile.ZipFile(io.BytesIO(files[name])) as inner, zipfile.ZipFile(changed := io.BytesIO(), "w") as copy:
        order = json.loads(inner.read("schema.json"))["content"]["content"]["_tree"]["content"]["content"][1]["file"]
        np.save(wrong := io.BytesIO(), np.arange(600) + 10**6)
        for each in inner.namelist():
            copy.writestr(each, wrong.getvalue() if each == order else inner.read(each))
    with zipfile.ZipFile("model.rai", "w") as model:
        for each, data in (files | {name: changed.getvalue()}).items():
            model.writestr(each, data)
    with pytest.raises(InputError, match="out of its rows"):
        rai.load_model("model.rai")
