from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from rai_cli.datasets.sources.table import load
from rai_cli.errors import InputError
from rai_cli.groups.family import Groups
from rai_cli.hypotheses.encoding.encoder import Encoder
from rai_cli.runner.problem import Problem
from rai_cli.tables.screening import GIVES_AWAY, SUSPECT, error_left, is_identifier, usual_group_columns


def loaded(table, **options):
    table.to_csv("t.csv", index=False)
    return load("t.csv", "default", **options)


def test_an_untidy_file_at_an_odd_path_gives_the_same_errors(loans, fit):
    path = Path("données [v=2], final/my loans (1).CSV")
    path.parent.mkdir()
    untidy = loans[loans.columns[::-1]].rename(columns=str.upper)
    untidy = untidy.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    path.write_text(f"Loans\n\n{untidy}", encoding="utf-8")
    clean, other = (fit("groups.by=[sex,zip]", "save_model=false", path=each).errors for each in ("loans.csv", path))
    pd.testing.assert_frame_equal(clean.drop(columns="dataset"), other.drop(columns="dataset"))
    assert "zip=00501" in set(clean.group)


def test_identifiers_are_left_out_and_named(loans):
    dataset = loaded(loans.assign(name=[f"person {each}" for each in loans.id], notes=None))
    assert dataset.features == ["age", "income", "opened", "owner", "region", "risk", "sex", "zip"]
    groups = Problem(dataset, Groups()).split(0).training.membership.groups
    assert {group.attributes[0] for group in groups[1:]} == {"owner", "region", "sex", "zip"}
    assert "id, name" in str(dataset.notes) and "notes" in str(dataset.notes)
    assert "id" in loaded(loans, keep=["id"]).features


def test_amounts_that_never_repeat_are_not_identifiers():
    amounts = np.random.default_rng(0).choice(10**7, 500, replace=False)
    assert not is_identifier(pd.Series(amounts, name="paid"))
    assert is_identifier(pd.Series(amounts, name="customerID"))
    assert is_identifier(pd.Series(amounts, name="__index_level_0__"))
    assert not is_identifier(pd.Series([None] * 50, dtype="Int64"))


def test_an_identifier_adds_no_features_in_python():
    table = pd.DataFrame({"x": np.arange(500.0), "name": [f"n{each}" for each in range(500)]})
    assert Encoder.fit(table).transform(table).shape == (500, 1)


LEAKS = {
    "copy": lambda y, rng: np.where(y, "closed", "open"),
    "amount": lambda y, rng: y * rng.lognormal(size=len(y)),
    "blank unless": lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
    "reasons": lambda y, rng: np.where(y, rng.integers(60, size=len(y)).astype(str).astype(object) + "x", "none"),
}


@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_a_giveaway_stops_the_run(leak, loans):
    table = loans.assign(status=leak(loans.default == "yes", np.random.default_rng(0)))
    with pytest.raises(InputError, match=r"'status' gives away.*dataset.drop=\[status\]"):
        loaded(table)
    with pytest.raises(InputError, match="gives away"):
        loaded(table, drop=["status"], group_columns=["status"])
    assert "status" not in loaded(table, drop=["status"]).table
    assert "status" in loaded(table, keep=["status"]).features


def test_a_near_giveaway_is_named(loans):
    assert "'hint' alone removes" in str(
        loaded(loans.assign(hint=(loans.default == "yes") ^ (loans.id % 25 == 0))).notes
    )


def test_honest_columns_give_nothing_away_and_a_rescaled_amount_does(loans):
    assert error_left(loans.drop(columns="default"), loans.default).min() > 3 * SUSPECT
    left = error_left(loans.assign(percent=100 * loans.risk)[["percent", "age"]], loans.risk)
    assert left.percent < GIVES_AWAY and left.age > 1


def test_test_labels_have_no_part_in_the_check(loans):
    _, test = train_test_split(loans.index, test_size=0.2, random_state=3)
    table = loans.assign(status=(loans.default == "yes") ^ loans.index.isin(test))
    with pytest.raises(InputError, match="gives away"):
        loaded(table, first_seed=3)


def test_a_test_file_is_read_as_the_training_file_was(loans):
    loans[:2].assign(zip=[501, 2139], sex=["FEMALE", "other"], default=["YES", "No"], w=2).to_csv("test.csv")
    dataset = loaded(loans.assign(w=1), test_path="test.csv", weight="w")
    test = dataset.table.take(dataset.split(0)[1])[["zip", "sex", "default", "w"]]
    assert test.to_numpy().tolist() == [["00501", "Female", "yes", 2], ["02139", "other", "no", 2]]
    assert "w" not in dataset.features


def test_weights_count_in_the_errors(loans, fit):
    weights = np.where(loans.default == "yes", 9, 1)
    loans.assign(w=weights).to_csv("loans.csv", index=False)
    result = fit("dataset.weight=w", "hypothesis=constant", "algo=erm", "save_model=false")
    _, test = train_test_split(loans.index, test_size=0.2, random_state=0)
    assert result.test.error["ALL"] == pytest.approx(np.average(loans.default[test] == "no", weights=weights[test]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "dataset.label=COLUMN"),
        ({"label": "defalt"}, "Did you mean 'default'"),
        ({"weight": "income"}, "'income' is blank in"),
        ({"drop": ["rsk"]}, "Did you mean 'risk'"),
        ({"features": ["default"]}, "is the label"),
        ({"weight": "sex"}, "row 1 of 'sex'"),
        ({"test_path": "loans.csv"}, "training file again"),
        ({"path": "."}, "Cannot read|without Parquet"),
        ({"decimal": "dot"}, "point, comma"),
    ],
)
def test_bad_options_are_named(options, message, loans):
    with pytest.raises(InputError, match=message):
        load(**{"path": "loans.csv", "label": "default"} | options)


def test_of_many_columns_the_usual_groups_are_personal_traits_and_those_that_vary():
    rows = np.arange(100)
    table = pd.DataFrame({f"drug {share:02}": rows < share for share in range(1, 20)}).assign(
        Race=rows < 2, wage=rows < 3
    )
    assert usual_group_columns(table) == [*(f"drug {share:02}" for share in range(9, 20)), "Race"]
