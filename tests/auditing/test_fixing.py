import shlex

import numpy as np
import pandas as pd
import pytest

from rai_cli import Results, audit, load_model


def blinded(table):
    """The model does not know that the old in region C are at much more risk."""
    inside = (table.region == "C") & (table.age >= 55)
    luck = np.random.default_rng(len(table)).random(len(table))
    return table.assign(y=((table.y == 1) | (inside & (luck < 0.6))) * 1), inside


def test_a_mishandled_group_is_fixable_and_a_noisy_one_merely_hard(people):
    table, inside = blinded(people)
    noisy = (table.plan == "x") & (table.visit > 0.5) & ~inside
    table.loc[noisy, "p"], table.loc[noisy, "y"] = 0.49, np.random.default_rng(0).integers(2, size=noisy.sum())
    result = audit(table.drop(columns="risk"), "y", score="p", by=["sex"])
    masks = [group.mask(table) for group in result.search.groups]

    def closest(rows):
        return result.hidden.iloc[np.argmax([(mask & rows).sum() / (mask | rows).sum() for mask in masks])]

    assert closest(inside).name == 0 and closest(inside).fixable and closest(inside).avoidable_low > 0
    assert "plan == x" in closest(noisy).group and not closest(noisy).fixable


@pytest.mark.parametrize("most_rows", [1, 15])
def test_true_chances_have_nothing_to_fix(most_rows, simulated):
    results = [simulated.right(2_000 // most_rows * 3, most_rows, seed) for seed in range(5)]
    assert not any(map(simulated.calls_fixable, results))
    assert any((each.findings.metric == "fpr").any() for each in results)


def test_missed_positives_are_found_under_that_name(simulated):
    assert simulated.is_missed_group_found(seed=50, rows=100_000)


def test_scores_that_are_too_low_are_found_where_no_decision_changes(people):
    inside = (people.plan == "w") & (people.visit > 0)
    hidden = audit(
        people, "y", score=people.p.where(~inside, people.p / 2.5), threshold=0.999, by=["sex"], ignore=["p", "risk"]
    ).hidden
    found = hidden[hidden.metric == "bias"].iloc[0]
    assert "plan == w" in found.group and found.value_high < found.overall_value and found.fixable


def test_columns_that_restate_the_score_or_the_outcome_are_left_out(people):
    rng = np.random.default_rng(0)
    coin, part = rng.integers(2, size=len(people)), rng.normal(size=len(people))
    copies = {"decile": pd.qcut(people.p, 10, labels=False), "coin": coin, "other": coin ^ people.y}
    copies |= {"part": part, "remainder": people.p - part, "seen_on": np.where(people.y * coin, part, np.nan)}
    result = audit(people.assign(**copies), "y", score="p")
    assert result.searched_columns == ["age", "plan", "region", "sex", "visit"]
    assert result.findings.empty and not result.hidden.fixable.any()


def test_a_model_that_follows_a_trait_keeps_it_as_a_group(people):
    assert audit(people, "y", people.sex == "M").findings.group[0].startswith("sex=")


SCORES = {
    "chances": ("--score p --threshold 0.3", lambda table: table.p >= 0.3),
    "points": ("--score points --top 0.2", None),
    "decisions": ("--prediction flag --score p --miss-cost 2", lambda table: table.flag == "yes"),
    "for the other class": ("--score q --threshold 0.7 --positive 0", lambda table: table.p > 0.3),
}


@pytest.mark.parametrize("given", SCORES)
def test_the_suggested_command_runs_unseen_by_the_search_and_gains_what_was_avoidable(
    given, people, simulated, rai_audit, rai_run
):
    def prepared(table):
        table = blinded(table)[0].rename(columns={"age": "âge, in years"})
        flag = np.where((table.p >= 0.3) & (table.plan != "z"), "yes", "no")
        return table.assign(
            points=(table.p * 900).round(), q=1 - table.p, flag=flag, whose_id=np.arange(len(table)) // 2
        )

    prepared(people).to_csv("my, file.csv", index=False, sep=";")
    options, flags = SCORES[given]
    ignored = ",".join({"p", "q", "points", "flag"} - set(options.split()))
    code, out, err = rai_audit(
        "my, file.csv", "--label", "y", *options.split(), "--by", "sex", "--ignore", ignored, "-o", "a"
    )
    assert code == 0, err
    hidden = pd.read_csv("a/hidden.csv")
    command = hidden.repair[0]
    assert command in out and hidden.repair.notna().tolist() == hidden.fixable.tolist()
    run = rai_run(*shlex.split(command)[1:], "seeds=2", out="repair")
    assert run.code == 0, run.err
    results = Results.open("repair")
    assert not np.load("a/searched_rows.npz")["is_searched"][results.predictions().row].any()
    assert results.errors.query("group == 'ALL' and split == 'test'").n.tolist() == pytest.approx([2_400] * 2, abs=4)
    if given in ("chances", "decisions"):
        fresh = simulated.people(40_000, np.random.default_rng(9))
        fresh = prepared(simulated.labelled(fresh, 1 / (1 + np.exp(1.5 - 1.5 * fresh.risk))).assign(risk=fresh.risk))
        after = load_model(results.folder / results.jobs()[0]["model"]).predict(fresh)
        miss = float(out.partition("A miss counts as ")[2].split()[0])
        gained = (np.where(fresh.y, miss, 1) * ((flags(fresh) != fresh.y) * 1 - (after != fresh.y))).mean()
        said = pd.read_csv("a/metrics.csv").query("metric == 'avoidable'").iloc[0]
        assert said.ci_low > 0 and abs(said.value - gained) < said.ci_high - said.ci_low


def test_amounts_are_repaired_by_the_suggested_command(people, rai_audit, rai_run):
    noise = np.random.default_rng(0).normal(size=len(people))
    table = people.drop(columns="p").assign(
        y=people.risk + noise + (people.sex == "F"), guess=people.risk + noise[::-1] / 3
    )
    table.to_csv("pay.csv", index=False)
    assert (
        rai_audit(
            "pay.csv", "--label", "y", "--prediction", "guess", "--bins", "age=30,50.5", "--by", "sex", "-o", "a"
        )[0]
        == 0
    )
    assert rai_run(*shlex.split(pd.read_csv("a/findings.csv").repair[0])[1:], out="repair").code == 0
    assert Results.open("repair").changes.set_index(["group", "metric"]).verdict["sex=F", "mse"] == "better"


def test_an_audit_of_another_file_is_refused(people, rai_audit, rai_run):
    people.to_csv("one.csv", index=False)
    people[::-1].to_csv("other.csv", index=False)
    rai_audit("one.csv", "--label", "y", "--score", "p", "--no-avoidable", "-o", "a")
    run = rai_run("dataset=table", "dataset.path=other.csv", "dataset.label=y", "dataset.audit=a")
    assert run.code == 2 and "of another file" in run.err


def test_a_group_of_the_label_is_scored_and_never_learned_from(people):
    result = audit(people, "y", score="p", by={"sick": "y == 1"})
    assert not result.metrics.query("metric == 'avoidable'").value.any()
