import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def scored(loans):
    table = loans.assign(yhat=np.where(loans.risk >= 0.5, "yes", "no"))
    table.to_csv("scored.csv", index=False)
    return table


@pytest.fixture(scope="session")
def simulated():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check_findings.py")))


@pytest.fixture
def people(simulated):
    """12,000 rows whose scores `p` are the true chances."""
    table = simulated.people(12_000, np.random.default_rng(0)).drop(columns="patient_id")
    return simulated.labelled(table, 1 / (1 + np.exp(1.5 - 1.5 * table.risk))).assign(risk=table.risk.round(2))
