import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rai_cli import read_table
from rai_cli.datasets import adult
from rai_cli.runner import sweep

ROOT = Path(__file__).parents[2]
MANUAL = "docs/own-data.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def walk_through(page):
    """The commands of the block that audits, repairs, predicts and reports."""
    (block,) = [each for each in blocks(page, "(?:sh|bash)") if "rai-audit" in each and "rai-predict" in each]
    return [words for line in block.replace("\\\n", "").splitlines() if (words := shlex.split(line, comments=True))]


@pytest.mark.parametrize("page", [MANUAL, "README.md"])
def test_the_walk_through_on_adult(page, data_dir, monkeypatch):
    monkeypatch.setenv("RAI_DATA_DIR", str(data_dir))
    fitted, save = [], sweep.save_model
    monkeypatch.setattr(sweep, "save_model", lambda model, path: (fitted.append(model), save(model, path)))
    (setup,) = blocks(MANUAL, "python")
    exec(setup, {})
    commands = walk_through(page)
    assert [name for name, *_ in commands] == ["rai-audit", "rai-run", "rai-predict", "rai-report"]
    for name, *arguments in commands:
        if name == "rai-predict":  # in a new process, which has only the saved model
            subprocess.run([Path(sys.executable).with_name(name), *arguments], check=True)
        else:
            assert import_module(f"rai_cli.cli.{name.removeprefix('rai-')}").main(arguments) == 0

    audited = pd.read_csv("audit/errors.csv").set_index("group")
    assert audited.above_overall["relationship=Husband"] and len(pd.read_csv("audit/hidden.csv"))
    assert "What auto changed" in Path("repair/report.html").read_text(encoding="utf-8")

    repaired = pd.read_csv("repair/errors.csv").set_index(["group", "split"]).loc["ALL"]
    assert np.average(repaired.start_error, weights=repaired.n) == pytest.approx(audited.error["ALL"])
    assert repaired.change["test"] == pytest.approx(repaired.error["test"] - repaired.start_error["test"])
    assert repaired.change_high["test"] < 0

    (model,), new = fitted, read_table("new.csv")
    output = pd.read_csv("predictions.csv", converters={"score": float})
    np.testing.assert_array_equal(output.prediction, model.predict(new))
    np.testing.assert_allclose(output.score, model.predict_proba(new)[:, 1], atol=1e-12)
    np.testing.assert_array_equal(output.rule, model.deciding_rule(new))
    truth = adult.load(download=False).table.income[-len(new) :].to_numpy()
    assert (output.prediction != truth).mean() < (output.yhat != truth).mean() - 0.02
