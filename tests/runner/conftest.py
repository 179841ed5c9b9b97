from pathlib import Path

import pytest


@pytest.fixture
def unreliable(monkeypatch):
    """The arguments of a quick sweep over the `Unreliable` class, here and in any process started from here."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    return ["hypothesis=unreliable.Unreliable", "dataset.rows=300", "groups.by=[work]", "algo=erm", "save_model=false"]
