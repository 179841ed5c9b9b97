"""Repair on real data: that it does no harm, `auto` beside mcgrad, and `parity` beside fairlearn.

A third of the people fit the starting model, a third repair it, and the rest are the fresh rows. mcgrad runs from
`pip install --no-deps mcgrad` with plotly and psutil.
"""

import argparse
import logging
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rai_cli as rai
from rai_cli.datasets import acs, adult

STARTS = ("weak", "strong", "class-weighted")
DATA = ("readmission", "adult", "income, 4%", "massachusetts")
LEARNERS = {
    "auto": rai.Auto,
    "prepend": rai.Prepend,
    "group_prepend": rai.GroupPrepend,
    "shaky_prepend": rai.ShakyPrepend,
    "mgl_tree": rai.MGLTree,
    "multiaccuracy": rai.Multiaccuracy,
    "multicalibration": rai.Multicalibration,
}
LARGE_GROUP = 1_000  # fresh rows


@dataclass
class Data:
    X: pd.DataFrame
    y: pd.Series
    by: list[str]
    weak: list[str]  # the columns of the weak model
    person: pd.Series | None = None


@dataclass
class Case:
    """The tables have the start's `score`, and its decision `flag`."""

    data: Data
    threshold: float
    X: pd.DataFrame
    y: np.ndarray
    person: Any
    fresh: pd.DataFrame
    truth: np.ndarray

    def fitted(self, kind: type, start: str = "score", **settings: Any) -> Any:
        groups = rai.Groups(by=self.data.by, nested=kind is rai.MGLTree)
        settings = {"groups": groups, "threshold": self.threshold if start == "score" else None} | settings
        X = self.X.drop(columns="flag" if start == "score" else "score")
        return kind(start=start, **settings).fit(X, self.y, cluster=self.person)

    def masks(self) -> dict[str, np.ndarray]:
        return dict(pd.get_dummies(self.fresh[self.data.by].astype(str)).items())


@cache
def load(name: str, folder: Path) -> Data:
    if name == "readmission":
        table = rai.read_table(folder / "readmission/diabetic_data.csv.gz")
        X = table.drop(columns=["encounter_id", "patient_nbr", "readmitted"])
        X = X.astype({column: "category" for column in X if column.endswith("_id")})
        weak = ["number_inpatient", "time_in_hospital", "num_medications"]
        return Data(X, table.readmitted == "<30", ["race", "gender", "age"], weak, table.patient_nbr)
    if name == "adult":
        table = adult.load(data_dir=str(folder), download=False).table.drop(columns="fnlwgt")
        weak = ["age", "education_num", "hours_per_week"]
        return Data(table.drop(columns="income"), table.income == ">50K", ["race", "sex"], weak)
    if name == "massachusetts":
        dataset = acs.load(path=str(folder / "acs/employment_ma_2015_2018.csv.gz"), label="employed")
    else:
        dataset = acs.load("income", path=str(folder / "acs/income_us_2018_sample.csv.gz"), label="income_gt_50k")
    table, y = dataset.table[dataset.features].astype({"SEX": "category"}), dataset.table[dataset.label] == 1
    if name != "massachusetts":
        kept = np.random.default_rng(0).random(len(y)) < np.where(y, 0.04 / 0.96 * (~y).sum() / y.sum(), 1)
        table, y = table[kept], y[kept]
    return Data(table, y, ["RAC1P", "SEX"], ["AGEP", "SCHL"])


@cache
def case(name: str, start: str, seed: int, folder: Path) -> Case:
    data = load(name, folder)
    person = np.arange(len(data.y)) if data.person is None else pd.factorize(data.person)[0]
    part, y = np.random.default_rng(seed).integers(3, size=person.max() + 1)[person], data.y.to_numpy() * 1
    if start == "weak":
        model, X = make_pipeline(StandardScaler(), LogisticRegression()), data.X[data.weak]
    else:
        weight = "balanced" if start == "class-weighted" else None
        model, X = LGBMClassifier(learning_rate=0.05, class_weight=weight, verbosity=-1), data.X
    score = model.fit(X[part == 0], y[part == 0]).predict_proba(X)[:, 1]
    threshold = 1 / 7 if y.mean() < 0.15 and start != "class-weighted" else 0.5
    X = data.X.assign(score=score, flag=(score >= threshold) * 1)
    own = False if data.person is None else person[part == 1]
    return Case(data, threshold, X[part == 1], y[part == 1], own, X[part == 2], y[part == 2])


def cases(options: argparse.Namespace) -> Iterator[tuple[dict[str, Any], Case]]:
    for name, start, seed in product(options.data, STARTS, range(options.seeds)):
        yield {"data": name, "start": start, "seed": seed}, case(name, start, seed, options.data_dir)


def harm(options: argparse.Namespace) -> None:
    rows = []
    for (labels, own), (algo, kind), given in product(cases(options), LEARNERS.items(), ("score", "flag")):
        model, row = own.fitted(kind, given), labels | {"algo": algo, "given": given}
        more = model.predict(own.fresh) - own.fresh.flag.to_numpy()
        for name, moved in ("recall", -more[own.truth == 1]), ("fpr", more[own.truth == 0]):
            row |= {
                name: moved.mean(),
                f"{name}_past": moved.mean() > max(0.02, 1.96 * moved.std() / len(moved) ** 0.5),
            }
        scores = own.fresh[given], model.predict_proba(own.fresh)[:, 1]
        rows.append(row | {"auc": np.subtract(*(roc_auc_score(own.truth, each) for each in scores))})
    table = pd.DataFrame(rows).groupby(["given", "algo"], sort=False)
    print(
        "The largest fall in recall, rise in the false-positive rate and fall in AUC, and the runs past .02 and noise"
    )
    print(table[["recall", "fpr", "auc"]].max().join(table[["recall_past", "fpr_past"]].sum()).round(4))
    gains = -pd.DataFrame(rows).query("given == 'score'").pivot_table("recall", ["data", "start"], "algo", sort=False)
    print("\nThe mean gain in recall, from scores\n", gains.round(3))


def right(options: argparse.Namespace) -> None:
    """Labels are drawn from the strong model's scores, so it is right."""
    alone: dict[tuple[str, str, str], int] = {}
    for name, seed in product(options.data, range(20 * options.seeds)):
        own = case(name, "strong", 0, options.data_dir)
        drawn = Case(**vars(own) | {"y": (np.random.default_rng(seed + 99).random(len(own.y)) < own.X.score) * 1})
        for algo, kind in LEARNERS.items():
            model = drawn.fitted(kind, random_state=seed)
            same = np.allclose(model.predict_proba(own.fresh)[:, 1], own.fresh.score, atol=1e-6)
            same &= (model.predict(own.fresh) == own.fresh.flag).all()
            alone[name, algo, "score"] = alone.get((name, algo, "score"), 0) + int(same)
            if algo in ("auto", "prepend"):
                same = (drawn.fitted(kind, "flag", random_state=seed).predict(own.fresh) == own.fresh.flag).all()
                alone[name, algo, "flag"] = alone.get((name, algo, "flag"), 0) + int(same)
    print(f"Of {20 * options.seeds} draws, those in which it is left alone\n", pd.Series(alone).unstack(0, sort=False))


def mcgrad(options: argparse.Namespace) -> None:
    from mcgrad.methods import MCGrad

    logging.disable(logging.WARNING)
    rows = []
    for labels, own in cases(options):
        words = [name for name, values in own.data.X.items() if values.dtype == "category"]
        numbers = [name for name in own.data.X if name not in words]
        columns = {"categorical_feature_column_names": words, "numerical_feature_column_names": numbers}
        train, fresh = (each.astype(dict.fromkeys(words, object)).fillna("missing") for each in (own.X, own.fresh))
        began = time.perf_counter()
        theirs = MCGrad().fit(train.assign(y=own.y).reset_index(drop=True), "score", "y", **columns)
        between, ours = time.perf_counter(), own.fitted(rai.Auto)
        row = labels | {"seconds": time.perf_counter() - between, "their_seconds": between - began}
        scores = own.fresh.score, ours.predict_proba(own.fresh)[:, 1], theirs.predict(fresh, "score", **columns)
        masks = [mask for mask in own.masks().values() if mask.sum() >= LARGE_GROUP]
        for name, score in zip(("start", "auto", "mcgrad"), map(np.asarray, scores), strict=True):
            row[f"{name}_loss"] = log_loss(own.truth, score)
            row[f"{name}_worst"] = max(log_loss(own.truth[mask], score[mask], labels=[0, 1]) for mask in masks)
        rows.append(row)
    table = pd.DataFrame(rows).groupby(["data", "start"], sort=False).mean().drop(columns="seed")
    table = table.assign(above=table.auto_loss - table.mcgrad_loss, worst_above=table.auto_worst - table.mcgrad_worst)
    table["ratio"] = table.their_seconds / table.seconds
    print(table.round(4).to_string())
    print(table[["above", "worst_above", "ratio"]].agg(["mean", "median", "max", "min"]).round(4))


def parity(options: argparse.Namespace) -> None:
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class Given(BaseEstimator):
        def fit(self, *_: Any) -> Any:
            self.is_fitted_ = True
            return self

        def predict(self, X: pd.DataFrame) -> np.ndarray:
            return X.score.to_numpy(dtype=float)

    theirs = {"fnr": "true_positive_rate_parity", "fpr": "false_positive_rate_parity"}
    theirs |= {"equalized_odds": "equalized_odds", "selection_rate": "demographic_parity"}
    rows = []
    for (labels, own), metric in product(cases(options), theirs):
        model = own.fitted(rai.Parity, metric=metric, gap=0.02)
        flagged, row = model.predict(own.fresh), labels | {"metric": metric, "gaps": 0, "past": 0}
        kinds = {"fnr": [[1]], "fpr": [[0]], "equalized_odds": [[0], [1]], "selection_rate": [[0, 1]]}[metric]
        for mask, classes in product(own.masks().values(), kinds):
            among = np.isin(own.truth, classes)
            if (n := (among & mask).sum()) >= 60:  # the noise is that of the fresh rows and of as many training rows
                rate = flagged[among].mean()
                noise = 1.96 * np.sqrt(2 * rate * (1 - rate) / n * (1 - n / among.sum()))
                row["gaps"] += 1
                row["past"] += abs(flagged[among & mask].mean() - rate) > 0.02 + noise
        column = own.data.by[1]
        known = own.X[column].map(own.X[column].value_counts()).astype(int).to_numpy() > 100
        rival = ThresholdOptimizer(
            estimator=Given().fit(), constraints=theirs[metric], prefit=True, predict_method="predict"
        )
        rival.fit(own.X[["score"]][known], own.y[known], sensitive_features=own.X[column][known].astype(str))
        said = rival.predict(own.fresh[["score"]], sensitive_features=own.fresh[column].astype(str), random_state=0)
        ours = own.fitted(rai.Parity, metric=metric, gap=0, miss_cost=1, groups=[column]).predict(own.fresh)
        rows.append(row | {"above": (ours != own.truth).mean() - (said != own.truth).mean()})
    table = pd.DataFrame(rows)
    print("Gaps on fresh rows, and those past 0.02 and noise\n", table.groupby("metric")[["gaps", "past"]].sum())
    above = table.pivot_table("above", ["data", "start"], "metric", sort=False)
    print("\nError minus ThresholdOptimizer's, with no gap between the sexes\n", above.round(4))


def main() -> None:
    checks = {check.__name__: check for check in (harm, right, mcgrad, parity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--data", nargs="+", default=DATA, choices=DATA)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    pd.set_option("display.width", 200, "display.max_columns", None)
    checks[options.check](options)


if __name__ == "__main__":
    main()
