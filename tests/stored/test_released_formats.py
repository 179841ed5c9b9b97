"""What a release stored opens, whole, in this one. The archives come from scripts/store_examples.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rai_cli import Results, load_model
from rai_cli.cli.report import main as rai_report
from rai_cli.errors import InputError
from rai_cli.stored.models import MODEL_FORMAT

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", range(1, MODEL_FORMAT + 1))
def test_results_and_models_open(version, tmp_path):
    shutil.unpack_archive(HERE / f"format-{version}.zip", tmp_path / "stored")
    folders = sorted(path.parent for path in (tmp_path / "stored").glob("*/manifest.json"))
    assert len(folders) >= 4
    for folder in folders:
        results, new = Results.open(folder), pd.read_csv(folder / "new.csv")
        written = pd.read_csv(folder / "errors.csv").select_dtypes("number")
        np.testing.assert_allclose(results.errors[list(written)].astype(float), written, atol=1e-8)
        assert rai_report([str(folder)]) == 0
        for job in results.jobs():
            np.testing.assert_allclose(load_model(folder / job["model"]).predict(new), new[job["model"]], atol=1e-9)


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        Results.open(tmp_path)
