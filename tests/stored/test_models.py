"""What a model file holds, and what loading refuses."""

import io
import json
import subprocess
import sys
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rai_cli import ERM, Auto, Boosted, Logistic, Prepend, load_model, save_model
from rai_cli.base import Learner
from rai_cli.errors import InputError


class Mine(LogisticRegression):
    pass


@dataclass(eq=False, repr=False)
class MyLearner(Learner):
    def _fit(self, sample):
        self.predictor_ = sample.fit(self._base())


@pytest.fixture
def rows(loans):
    return loans[["sex", "region", "age", "income", "risk"]], loans.default


def members(data):
    with zipfile.ZipFile(data) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def changed(data, change):
    np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(data))))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "model", [Prepend(groups=["sex"], epsilon=0), ERM(RandomForestClassifier(3)), ERM(Boosted(5)), Auto(groups=["sex"])]
)
def test_a_model_is_plain_data(model, rows):
    save_model(model.fit(*rows), "model.rai")
    files = members("model.rai")
    assert all(name == "model.json" or name.endswith(".npy") for name in files)
    assert not any(word in files["model.json"] for word in (b"rai_cli", b"lightgbm", b"sklearn."))
    np.testing.assert_allclose(load_model("model.rai").predict_proba(rows[0]), model.predict_proba(rows[0]), atol=1e-12)


def test_our_estimator_inside_theirs_leaves_no_path_of_ours(loans):
    X, y = loans[["age", "risk"]], loans.default
    save_model(model := ERM(make_pipeline(StandardScaler(), Logistic())).fit(X, y), "model.rai")
    inner = [members(io.BytesIO(data)) for name, data in members("model.rai").items() if name.endswith(".skops")]
    assert inner and not any(b"rai_cli" in each["schema.json"] for each in inner)
    np.testing.assert_array_equal(load_model("model.rai").predict_proba(X), model.predict_proba(X))


def test_who_was_in_training_is_not_stored(rows):
    people = np.array([f"person-{n // 2}" for n in range(400)], dtype=object)
    save_model(Prepend(cluster=people).fit(*rows), "given.rai")
    save_model(Prepend(cluster="who").fit(rows[0].assign(who=people), rows[1]), "column.rai")
    assert not any(b"person-" in data for name in ("given.rai", "column.rai") for data in members(name).values())


@pytest.mark.parametrize("model", [ERM(Mine()), MyLearner()], ids=["estimator", "learner"])
def test_a_users_class_is_loaded_only_if_trusted(model, loans, monkeypatch):
    X, kind = loans[["age", "risk"]], type(model.estimator or model)
    monkeypatch.setitem(sys.modules, kind.__module__, sys.modules[__name__])
    save_model(model.fit(X, loans.default), "model.rai")
    with pytest.raises(InputError, match=rf"--trust \S*{kind.__name__}"):
        load_model("model.rai")
    loaded = load_model("model.rai", trusted=[f"{kind.__module__}.{kind.__name__}"])
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("children", lambda children: children + 10**6, "branch leads"),
        ("children", np.zeros_like, "branch leads"),
        ("feature", lambda feature: feature - 99, "names no feature"),
        ("threshold", lambda threshold: threshold[1:], "differ in length"),
        ("leaves", lambda leaves: leaves[1:], "lack values"),
    ],
)
def test_a_damaged_tree_is_refused(field, change, message, rows, tmp_path):
    save_model(ERM(Boosted(3)).fit(*rows), "model.rai")
    files = members("model.rai")
    parts = json.loads(files["model.json"])["parts"]
    [trees] = [part["fields"] for part in parts if part["kind"] == "trees"]
    name = parts[trees[field]["number"]]["file"]
    (tmp_path / "model.rai").write_bytes(zipped(files | {name: changed(files[name], change)}))
    with pytest.raises(InputError, match=f"damaged.*{message}"):
        load_model("model.rai")


@pytest.mark.parametrize("field", ["left_child", "feature"])
def test_so_is_one_inside_a_users_pipeline(field, loans, tmp_path):
    def damaged(array):
        if field in (array.dtype.names or ()):
            array[field][0] = 10**6
        return array

    pipeline = make_pipeline(DecisionTreeClassifier(max_depth=2))
    save_model(ERM(pipeline).fit(loans[["age", "risk"]], loans.default), "model.rai")
    files = members("model.rai")
    for name in [name for name in files if name.endswith(".skops")]:
        inner = members(io.BytesIO(files[name]))
        files[name] = zipped({key: changed(data, damaged) if ".npy" in key else data for key, data in inner.items()})
    (tmp_path / "model.rai").write_bytes(zipped(files))
    with pytest.raises(InputError, match=r"damaged.*tree"):
        load_model("model.rai")


def test_other_files_are_refused_by_their_cause(rows, tmp_path):
    save_model(ERM().fit(*rows), "model.rai")
    whole, files = (tmp_path / "model.rai").read_bytes(), members("model.rai")
    newer = zipped(files | {"model.json": json.dumps(json.loads(files["model.json"]) | {"format": 99})})
    for data, message in (newer, "format 99.*Upgrade"), (whole[:-50], "damaged"), (b"a,b", "not a saved model"):
        (tmp_path / "model.rai").write_bytes(data)
        with pytest.raises(InputError, match=message):
            load_model("model.rai")


def test_stored_trees_predict_without_the_library_that_grew_them(rows):
    save_model(ERM(Boosted(3)).fit(*rows), "model.rai")
    script = "import sys; sys.modules['lightgbm'] = None; from rai_cli.cli.predict import main; main(sys.argv[1:])"
    done = subprocess.run([sys.executable, "-c", script, "model.rai", "loans.csv"], capture_output=True, text=True)
    assert done.stdout.count("\n") == 401, done.stderr
