import numpy as np
import pandas as pd
import pytest

from rai_cli.cli import audit, predict


@pytest.fixture
def loans():
    """400 made-up loans, with a column of each kind. It is also written to loans.csv."""
    rng, n = np.random.default_rng(0), 400
    table = pd.DataFrame(
        {
            "id": np.arange(1001, 1001 + n),
            "sex": rng.choice(["Female", "Male"], n),
            "region": rng.choice(["North", "South, East", "Zürich"], n),
            "zip": rng.choice(["02139", "10027", "00501"], n),
            "age": rng.integers(18, 80, n),
            "income": np.where(rng.random(n) < 0.05, np.nan, rng.lognormal(9, 1, n).round(2)),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "owner": rng.random(n) < 0.5,
            "risk": rng.random(n).round(3),
        }
    )
    table["default"] = np.where(rng.random(n) < table.risk, "yes", "no")
    table.to_csv("loans.csv", index=False)
    return table


def _calling(main, capsys):
    def call(*arguments):
        code = main(list(map(str, arguments)))
        return code, *capsys.readouterr()

    return call


@pytest.fixture
def rai_audit(capsys):
    return _calling(audit.main, capsys)


@pytest.fixture
def rai_predict(capsys):
    return _calling(predict.main, capsys)


@pytest.fixture
def fit(rai_run):
    """`rai-run` on a table, with the label of `loans`."""

    def call(*arguments, path="loans.csv"):
        return rai_run("dataset=table", f"dataset.path={path}", "dataset.label=default", "n_jobs=1", *arguments)

    return call
