"""A user's own LightGBM and XGBoost models, as the hypothesis and as the start."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from rai_cli import ERM, Auto, GroupERM, Prepend, load_model, save_model
from rai_cli.errors import InputError

rng = np.random.default_rng(0)
X = pd.DataFrame({"job code": pd.Categorical(rng.integers(40, size=3000)), "x": rng.normal(size=3000)})
X = X.assign(x=X.x.mask(X.index % 9 == 0), site=pd.Categorical(rng.choice(["a", "b"], 3000)))
SIGNAL = (X["job code"].astype(int) % 2 + X.x.fillna(1) + rng.normal(size=3000) / 3).to_numpy()
y = (SIGNAL > 0.5) * 1


@pytest.fixture(params=["lightgbm", "xgboost"])
def library(request):
    return pytest.importorskip(request.param, reason="xgboost is a development dependency only on Linux")


def estimator(library, kind="Classifier", **settings):
    if library.__name__ == "lightgbm":
        return getattr(library, f"LGBM{kind}")(n_estimators=30, n_jobs=1, verbosity=-1, **settings)
    return getattr(library, f"XGB{kind}")(n_estimators=15, n_jobs=1, enable_categorical=True, **settings)


def assert_loads_alike(model, method="predict_proba"):
    save_model(model, "model.rai")
    save_model(load_model("model.rai"), "again.rai")
    for path in "model.rai", "again.rai":
        np.testing.assert_allclose(getattr(load_model(path), method)(X), getattr(model, method)(X), atol=1e-6)


def test_it_gets_the_columns_and_loads_untrusted(library):
    model = ERM(estimator(library)).fit(X, y)
    assert model.predictor_.model.n_features_in_ == 3
    assert (model.predict(X) == estimator(library).fit(X, y).predict(X)).mean() > 0.97
    assert_loads_alike(model)
    assert type(clone(load_model("model.rai")).fit(X, y).estimator) is type(model.estimator)
    assert_loads_alike(ERM(estimator(library, "Regressor")).fit(X, SIGNAL), "predict")


def test_a_group_may_lack_a_class(library):
    labels = np.where(X.site == "a", 2 * y, y + 1)
    model = GroupERM(estimator(library), groups=["site"]).fit(X, labels)
    assert model.score(X, labels) > 0.85
    assert_loads_alike(model)


@pytest.mark.parametrize("form", ["estimator", "bare", "pipeline"])
@pytest.mark.parametrize("kind", [Auto, Prepend])
def test_it_is_repaired_and_loads_untrusted(library, form, kind):
    start = estimator(library).fit(X[:500], y[:500])
    expected = start.predict_proba(X)
    if form == "bare":
        start = start.booster_ if library.__name__ == "lightgbm" else start.get_booster()
    elif form == "pipeline":
        columns = make_column_transformer((OneHotEncoder(), ["job code"]), ("passthrough", ["x"]))
        expected = (start := make_pipeline(columns, estimator(library)).fit(X[:500], y[:500])).predict_proba(X)
    model = kind(start=start, groups=["site"]).fit(X[500:], y[500:])
    np.testing.assert_allclose(model.starting_model().proba_rows(model.rows(X)), expected, atol=1e-6)
    assert_loads_alike(model)


def test_a_bare_booster_does_not_say_which_word_its_score_is_for(library):
    start = estimator(library).fit(X, y)
    bare = start.booster_ if library.__name__ == "lightgbm" else start.get_booster()
    labels = np.where(y, "default", "repaid")
    assert Prepend(start=bare, max_updates=0).fit(X, labels).score(X, labels) == pytest.approx(start.score(X, y))


def test_a_damaged_one_never_reaches_its_library(library):
    save_model(ERM(estimator(library)).fit(X, y), "model.rai")
    with zipfile.ZipFile("model.rai") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(files["model.json"])
    [settings] = [part["settings"] for part in index["parts"] if part["kind"] == "booster"]
    settings["text"] = (
        settings["text"].replace("left_child=", "left_child=999").replace('"left_children":[', '"left_children":[999')
    )
    with zipfile.ZipFile("model.rai", "w") as archive:
        for name, data in (files | {"model.json": json.dumps(index)}).items():
            archive.writestr(name, data)
    with pytest.raises(InputError, match="damaged"):
        load_model("model.rai")


def test_from_the_command_line(library, loans, fit, rai_predict):
    run = fit(
        f"hypothesis={library.__name__}.{type(estimator(library)).__name__}",
        "hypothesis.n_estimators=5",
        "seeds=2",
        "n_jobs=2",
    )
    assert (run.code, run.err) == (0, "") and "[LightGBM]" not in run.out
    assert rai_predict(run.folder, "loans.csv")[1].count("\n") == 401
