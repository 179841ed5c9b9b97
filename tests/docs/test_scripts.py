import runpy
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("*.py")), ids=lambda script: script.name)
def test_the_scripts_behind_the_figures_still_import(script, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    assert runpy.run_path(str(script))["__doc__"]
