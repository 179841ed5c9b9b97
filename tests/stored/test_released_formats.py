"""What a release stored opens, whole, in this one. The archives come from scripts/store_examples.py."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from sklearn.base import clone

from rai_cli import Results, load_model, save_model
from rai_cli.cli.report import main as rai_report
from rai_cli.errors import InputError
from rai_cli.stored.kinds import PARTS
from rai_cli.stored.versions import FORMAT
from rai_cli.system.files import to_json

HERE = Path(__file__).parent
# Estimators of other people's are as portable as their library makes them, and it says so.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    shutil.unpack_archive(HERE / f"format-{request.param}.zip", tmp_path / "stored")
    return tmp_path / "stored"


def new_rows(folder):
    return np.load(folder / "new.npy") if (folder / "new.npy").exists() else pd.read_csv(folder / "new.csv")


def is_theirs_and_newer(path):
    """scikit-learn's fitted LogisticRegression does not run under an earlier version than made it."""
    made_under = re.search(r"sklearn-([\d.]+)/python/frozen/", path.as_posix())
    return made_under and Version(made_under[1]) > Version(sklearn.__version__)


def test_results_open_with_the_tables_that_they_had(stored):
    folders = [path.parent for path in stored.rglob("manifest.json")]
    assert len(folders) >= 16
    for folder in folders:
        results = Results.open(folder)
        for name in "errors", "overview", *(path.stem for path in folder.glob("[mc]*s.csv")):
            written = pd.read_csv(folder / f"{name}.csv").select_dtypes("number")
            written = written.drop(columns=[key for key in written if "." in key])
            np.testing.assert_allclose(getattr(results, name)[list(written)].astype(float), written, atol=1e-8)
        assert results.metrics.value.notna().all()
        assert rai_report([str(folder)]) == 0


def test_models_say_what_they_said_and_can_be_saved_again(stored):
    answers = {
        path.parent / name: said
        for path in stored.glob("*/expected.json")
        for name, said in json.loads(path.read_text()).items()
    }
    assert len(answers) >= 2 * 50
    for path, said in answers.items():
        if is_theirs_and_newer(path):
            continue
        save_model(loaded := load_model(path), "again.rai")
        for model in loaded, load_model("again.rai"):
            assert (type(model).__name__, model.describe()) == (said["class"], said["describe"]), path
            assert json.loads(to_json(model.trace())) == said["trace"]
            assert type(clone(model)) is type(model)
            for method in said.keys() - {"class", "describe", "trace"}:
                expected, found = np.array(said[method]), getattr(model, method)(new_rows(path.parents[1]))
                if expected.dtype.kind == "f":
                    np.testing.assert_allclose(found, expected, atol=1e-9, err_msg=str(path))
                else:
                    assert found.tolist() == expected.tolist(), path


def test_the_first_releases_models_predict_the_same(tmp_path):
    shutil.unpack_archive(HERE / "format-1.zip", tmp_path / "stored")
    for path in (paths := list((tmp_path / "stored").glob("*/models/*"))):
        new = new_rows(path.parents[1])
        np.testing.assert_allclose(load_model(path).predict(new), new[f"models/{path.name}"], atol=1e-9)
    assert len(paths) > 20


def test_the_commands_take_old_folders(stored, rai_predict, rai_audit, rai_run, loans):
    folder = next(stored.glob("*1.7*/learners"))
    code, out, err = rai_predict(folder, folder / "new.csv", "--model", "auto")
    assert (code, out.count("\n")) == (0, 41), err
    audit = folder.with_name("audit")
    assert rai_report([str(audit)]) == 0
    assert rai_audit("loans.csv", "--label", "default", "--score", "risk", "--out", audit)[0] == 0
    before = Results.open(folder).errors
    assert rai_run("dataset.rows=300", out=folder).code == 0
    [earlier] = folder.glob("earlier/*")
    assert Results.open(earlier).errors.equals(before)
    assert rai_predict(earlier, folder / "new.csv", "--model", "auto")[1] == out


def test_format_1_kept_no_predictions_and_says_so(tmp_path):
    shutil.unpack_archive(HERE / "format-1.zip", tmp_path / "stored")
    with pytest.raises(InputError, match="kept no predictions"):
        Results.open(tmp_path / "stored" / "learners").predictions()


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        Results.open(tmp_path)


def test_every_kind_of_part_is_in_the_present_archive():
    kinds = set()
    with zipfile.ZipFile(HERE / f"format-{FORMAT}.zip") as archive:
        for name in (name for name in archive.namelist() if "/models/" in name and not name.endswith("/")):
            with zipfile.ZipFile(archive.open(name)) as model:
                kinds |= {part["kind"] for part in json.loads(model.read("model.json"))["parts"]}
    assert kinds >= PARTS.keys()
