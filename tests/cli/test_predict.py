import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rai_cli import Prepend, load_model, read_table, save_model
from rai_cli.config.library import Library
from rai_cli.system.files import write_text

GROUPED = "groups.by=[sex,zip]", "algo.epsilon=0"
QUICK = {
    "boosted": ["hypothesis.max_iter=3"],
    "forest": ["hypothesis.n_estimators=3"],
    "mlp": ["hypothesis.max_iter=5"],
    "linear": ["dataset.label=risk"],
}
REALIZABLE = "consistent_majority", "one_inclusion", "realizable_erm"


@pytest.fixture
def predicted(rai_predict):
    def call(source, table, *options):
        write_text(Path("new.csv"), table if isinstance(table, str) else table.to_csv(index=False))
        code, out, err = rai_predict(source, "new.csv", *options)
        assert code == 0, err
        return pd.read_csv(io.StringIO(out), dtype={"zip": str}, converters={"score": float})

    return call


def assert_scores_as_in_the_run(result, output, label="default"):
    test = output.take(train_test_split(output.index, test_size=0.2, random_state=0)[1])
    losses = (test.prediction - test.risk) ** 2 if label == "risk" else test.prediction != test[label]
    figures = result.test.loc["ALL"].dropna()
    assert losses.mean() == pytest.approx(figures.get("vote_error", figures.error))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("hypothesis", Library().choices("hypothesis"))
def test_every_hypothesis_class_is_saved_and_loaded(hypothesis, loans, fit, predicted):
    result = fit(f"hypothesis={hypothesis}", "groups.by=[sex]", "algo.epsilon=0", *QUICK.get(hypothesis, []))
    assert result.code == 0, result.err
    assert_scores_as_in_the_run(
        result, predicted(result.folder, loans), "risk" if hypothesis == "linear" else "default"
    )


@pytest.mark.parametrize("algo", Library().choices("algo"))
def test_every_algorithm_is_saved_and_loaded(algo, loans, fit, predicted):
    options = []
    if algo in REALIZABLE:
        loans = loans.assign(default=loans.age > 50)[:100]
        loans.to_csv("loans.csv", index=False)
        options = ["hypothesis=threshold", "dataset.features=[age]", "dataset.keep=[age]"]
    result = fit(f"algo={algo}", "groups.by=[sex]", *options)
    assert result.code == 0, result.err
    assert_scores_as_in_the_run(result, predicted(result.folder, loans))


@pytest.mark.parametrize("groups", [each for each in Library().choices("groups") if each != "classes"])
def test_every_kind_of_group_is_saved_and_loaded(groups, loans, fit, predicted):
    loans.assign(default=(loans.default == "yes") ^ ((loans.age > 50) & (loans.zip != "00501"))).to_csv("loans.csv")
    result = fit(f"groups={groups}", "algo.epsilon=0.01", "dataset.drop=[region,owner,opened]")
    assert result.code == 0, result.err
    output = predicted(result.folder, Path("loans.csv").read_text(encoding="utf-8"))
    assert output.rule.nunique() > 1
    assert_scores_as_in_the_run(result, output)


def test_a_row_alone_and_spelled_otherwise_is_read_as_in_training(loans, fit, predicted):
    loans.to_csv("loans.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    folder = fit(*GROUPED).folder
    row = {"sex": "Male", "region": "Zürich", "zip": "00501", "age": 30, "income": 1234, "owner": True, "risk": 1}
    expected = predicted(folder, pd.DataFrame([row | {"opened": "2021-04-03"}]))
    untidy = "RISK;Opened;owner;income;age;zip;region;sex\n1;03/04/2021;yes;1.234;030;501;ZÜRICH;male\n"
    output = predicted(folder, untidy)
    outputs = ["prediction", "score", "rule"]
    pd.testing.assert_frame_equal(output[outputs], expected[outputs])
    assert list(output.columns[:2]) == ["RISK", "Opened"] and output.zip[0] == "501"
    model = load_model(next(folder.glob("models/*")))
    table = pd.DataFrame([row | {"opened": pd.Timestamp("2021-04-03")}])
    assert (output.score[0], output.rule[0]) == (model.predict_proba(table)[0, 1], model.deciding_rule(table)[0])


def test_unseen_categories_are_fine_and_bad_input_is_named(loans, fit, rai_predict):
    folder = fit(*GROUPED).folder
    loans.assign(region="=Atlantis", prediction="old").to_parquet("new.parquet")
    code, _, err = rai_predict(folder, "new.parquet", "-o", "out.csv")
    output = pd.read_csv("out.csv")
    assert code == 0 and "Atlantis" in err and set(output.prediction) == {"yes", "no"}
    assert set(output.region) == {"'=Atlantis"} and set(output.input_prediction) == {"old"}
    before = Path("out.csv").read_bytes()
    loans.drop(columns="age").to_csv("a.csv")
    loans.assign(age="young").to_csv("b.csv")
    for file, message in ("a.csv", "needs the column 'age'"), ("b.csv", "'young'"), ("out.csv", "the file to score"):
        code, _, err = rai_predict(folder, file, "-o", "out.csv")
        assert code == 2 and message in err and Path("out.csv").read_bytes() == before


@pytest.mark.parametrize("kind", ["labels", "scores"])
def test_a_repair_changes_only_the_failing_group(kind, fit, predicted, rai_predict):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=3000), "noise": rng.normal(size=3000), "zip": ["01", "02", "03"] * 1000})
    table["default"] = np.where(table.x + table.noise / 2 + rng.normal(size=3000) / 2 > 0, "yes", "no")
    old = (table.x + table.noise / 2 > 0) ^ (table.zip == "02")
    table["Old Model"] = np.where(old, "YES", "NO") if kind == "labels" else np.where(old, 0.9, 0.2)
    table.to_csv("loans.csv", index=False)
    folder = fit("algo.start=Old Model", "dataset.features=[x]", "groups.by=[zip]", "miss_cost=1").folder
    output = predicted(folder, table.drop(columns="default"))
    assert list(output.rule) == list(np.where(table.zip == "02", "zip=02", "start"))
    assert ((output.prediction == "yes") == old)[table.zip != "02"].all()
    assert (output.prediction != table.default)[table.zip == "02"].mean() < 0.25
    table.drop(columns="Old Model").to_csv("new.csv")
    assert "needs the column 'Old Model'" in rai_predict(folder, "new.csv")[2]


def test_several_models_need_a_choice(loans, fit, rai_predict, predicted):
    result = fit("-m", "algo=erm,prepend", "groups.by=[sex]")
    code, _, err = rai_predict(result.folder, "loans.csv")
    assert code == 2 and "--model erm" in err and "--model prepend" in err
    assert "rule" not in predicted(result.folder, loans, "--model", "erm")
    assert "rule" in predicted(result.folder, loans, "--model", "algo=prepend")


@pytest.mark.parametrize("kind", ["encoded", "numeric", "pipeline", "repair"])
def test_a_model_fitted_in_python_predicts_alike(kind, loans, predicted):
    table = read_table("loans.csv")
    X = table[["age", "owner", "risk"]] if kind == "numeric" else table.drop(columns=["id", "default"])
    columns = make_column_transformer((OneHotEncoder(), ["region"]), (StandardScaler(), ["age", "risk"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    start = pipeline.fit(X, table.default) if kind == "repair" else None
    model = Prepend(pipeline if kind == "pipeline" else None, epsilon=0, start=start)
    model.fit(X, table.default, groups=table[["sex", "zip"]])
    save_model(model, "model.rai")
    output = predicted("model.rai", loans[loans.columns[::-1]].assign(sex=loans.sex.str.upper()))
    np.testing.assert_array_equal(output.score, model.predict_proba(X, table[["sex", "zip"]])[:, 1])


def test_a_matrix_of_features_is_rescaled_as_in_training(rai_run, rai_predict, loans):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4)).astype(np.float32) * 10 + 5
    y = (x[:, :3] + rng.normal(size=(300, 3))).argmax(axis=1)
    np.savez("all.npz", x=x, y=y)
    result = rai_run("dataset=embeddings", "dataset.path=all.npz", "dataset.length=1", "algo=erm", "n_jobs=1")
    code, out, err = rai_predict(result.folder, "all.npz")
    assert code == 0, err
    assert_scores_as_in_the_run(result, pd.read_csv(io.StringIO(out)), "y")
    np.save("narrow.npy", x[:, :3])
    assert "3 features" in rai_predict(result.folder, "narrow.npy")[2]
    assert ".npy" in rai_predict(result.folder, "loans.csv")[2]


def test_blocks_of_rows_give_what_the_whole_does(loans, fit, rai_predict, monkeypatch):
    folder = fit().folder
    whole = rai_predict(folder, "loans.csv")[1]
    monkeypatch.setattr("rai_cli.runner.predicting._BLOCK", 1)
    monkeypatch.setattr("rai_cli.runner.predicting._FEWEST_IN_BLOCK", 150)
    assert rai_predict(folder, "loans.csv")[1] == whole
