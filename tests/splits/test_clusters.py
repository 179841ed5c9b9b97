import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from rai_cli import Prepend, Results, audit
from rai_cli.datasets import acs
from rai_cli.splits.clusters import find_copies, find_identifier


def repeated_people(seed, count=300, name="patient_id"):
    """Each has 3 to 15 equal rows, and a label and a prediction that are noise."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.normal(size=(count, 3)).round(3), columns=["a", "b", "c"])
    people = people.assign(site=rng.choice(list("nesw"), count), y=rng.integers(2, size=count))
    people = people.assign(said=rng.integers(2, size=count), **({name: rng.permutation(count)} if name else {}))
    return people.take(rng.permutation(np.arange(count).repeat(rng.integers(3, 16, count))))


def found_column(table):
    return (found := find_identifier(table)) and found.column


@pytest.mark.parametrize("name", ["patient_nbr", "client_nbr", "customer_id", "CustomerID", "Member No", "order_id"])
def test_a_repeating_identifier_is_found_by_its_name(name):
    assert found_column(pd.DataFrame({name: np.arange(1000) // 4, "x": np.arange(1000.0)})) == name


def test_one_with_any_other_name_is_found_by_what_it_fixes():
    assert found_column(repeated_people(0, name="k")) == "k"


def test_codes_counts_and_row_numbers_are_not_clusters():
    rng = np.random.default_rng(0)
    columns = {"admission_source_id": 25, "num_patient": 60, "age": 80, "hours": 500, "sex": 2}
    table = pd.DataFrame({name: rng.integers(most, size=3000) for name, most in columns.items()})
    assert found_column(table.assign(encounter_id=np.arange(3000))) is None


def test_copies_are_told_from_rows_that_coincide():
    def copies(table):
        features = table.drop(columns="y")
        return find_copies(features, features.groupby(list(features)).ngroup().to_numpy(), table.y.to_numpy())

    assert copies(repeated_people(0, name=None)).codes.max() == 299
    coarse = pd.DataFrame(np.random.default_rng(0).integers(5, size=(5000, 5)))
    assert copies(coarse.assign(y=coarse[0] + coarse[1] > 4)) is None


@pytest.mark.parametrize("name", ["patient_id", None])
def test_a_forest_cannot_learn_noise_by_heart(name, rai_run):
    repeated_people(0, 600, name).to_csv("people.csv", index=False)
    run = "dataset=table", "dataset.path=people.csv", "dataset.label=y", "hypothesis=forest", "algo=erm", "n_jobs=1"
    together = rai_run(*run, "hypothesis.n_estimators=10", "groups.by=[]")
    overall = together.test.loc["ALL"]
    assert overall.ci_low < 0.5 < overall.ci_high and overall.ci_high - overall.ci_low > 0.15
    assert "stay on one side" in together.out
    assert rai_run(*run, "hypothesis.n_estimators=10", "groups.by=[]", "dataset.cluster=false").test.error["ALL"] < 0.2


@pytest.mark.parametrize("name", ["patient_id", None])
def test_repeated_noise_makes_no_rule_and_no_hidden_group(name):
    rules = hidden = 0
    for table in (repeated_people(seed, name=name) for seed in range(40)):
        with pytest.warns(UserWarning, match="one side"):
            model = Prepend(DecisionTreeClassifier(), groups=["site"]).fit(table.drop(columns=["y", "said"]), table.y)
        rules += bool(model.updates_)
        hidden += len(audit(table, "y", "said").hidden) > 0
    assert rules <= 3 and hidden <= 3


def test_no_patient_is_on_both_sides(data_dir, rai_run):
    path = data_dir / "readmission" / "diabetic_data.csv.gz"
    run = rai_run(
        "dataset=table", f"dataset.path={path}", "dataset.label=readmitted", "algo=erm", "hypothesis=constant"
    )
    assert run.code == 0, run.err
    patients, tested = (
        pd.read_csv(path, usecols=["patient_nbr"]).patient_nbr,
        Results.open(run.folder).predictions().row,
    )
    assert len(tested) > 19_000 and not set(patients.take(tested)) & set(patients.drop(tested))


def test_census_rows_merely_coincide(data_dir):
    dataset = acs.load(path=data_dir / "acs/employment_ma_2015_2018.csv.gz", label="employed")
    dataset.cluster = None
    assert dataset.table.duplicated().mean() > 0.3 and dataset.arranged().splitter.cluster is None
