import numpy as np
import pytest

from rai_cli import ConsistentMajority, Groups
from rai_cli.datasets import hidden_strata, ladder, thresholds
from rai_cli.errors import InputError
from rai_cli.hypotheses.stump import Stump


def population(dataset):
    table = dataset.table.take(dataset.test_rows)
    return table.assign(weight=table.weight / table.weight.sum())


def test_the_table_holds_the_ladders_true_excess(rai_run):
    run = rai_run("dataset=ladder", "dataset.rows=5000", "algo.epsilon=0", "seed=3", "n_jobs=1")
    train = ladder.load(5000, seed=3).table[:5000]
    says_zero = train.groupby("cell").y.mean().to_numpy()[:48] <= 0.5
    cells = run.test.loc[[f"cell={j}" for j in range(48)]]
    assert says_zero.any()
    np.testing.assert_allclose(cells.excess, 2 * ladder.MARGINS * says_zero, atol=1e-12)
    np.testing.assert_array_equal(cells.ci_low, cells.error)


@pytest.mark.parametrize(("rate", "slope"), [(1 / 3, -0.34), (2 / 5, -0.41), (1 / 2, -0.5), (np.inf, -0.5)])
def test_the_ladders_slope_follows_the_threshold(rai_run, rate, slope):
    sizes, worst = [10**4, 10**8], []
    for n in sizes:
        epsilon = 2 * (n / 96) ** -rate
        arguments = "dataset=ladder", "dataset.counts=true", f"dataset.rows={n}", f"algo.epsilon={epsilon:.12f}"
        test = rai_run(*arguments, "seeds=4", "n_jobs=1", "save_model=false").test
        worst.append(test.groupby("seed").excess.max().mean())
    assert np.polyfit(np.log(sizes), np.log(worst), 1)[0] == pytest.approx(slope, abs=0.04)


def test_the_midpoint_threshold_errs_083_over_n():
    n, errors = 300, []
    for seed in range(300):
        x = np.random.default_rng(seed).random(n)
        x = x[x <= 0.6]
        errors.append(abs(Stump().fit(x[:, None], x >= 0.3).threshold_ - 0.3) / 0.6)
    assert n * np.mean(errors) == pytest.approx(0.83, abs=0.1)


@pytest.mark.parametrize("n", [100, 10**7])
def test_the_grid_measures_the_error_on_the_continuous_line(n):
    dataset = thresholds.load(n, counts=True)
    train, test = dataset.table.drop(index=dataset.test_rows), population(dataset)
    model = ConsistentMajority(groups=Groups(rules=dataset.groups["side"])).fit(train[["x"]], train.y, train.weight)
    exact = sum(abs(h.model.threshold_ - edge) for h, edge in zip(model.hypotheses_, (0.3, 0.7), strict=True))
    assert 1 - model.score(test[["x"]], test.y, test.weight) == pytest.approx(exact, rel=0.02)


def test_the_stratum_and_its_marker_differ_as_stated():
    people = population(hidden_strata.load(share=0.2, mismatch=0.3))
    rare, marked = people.stratum == "rare", people.marker == "yes"
    assert [people.weight[mask].sum() for mask in (rare, marked, rare != marked)] == pytest.approx([0.2, 0.2, 0.06])


def test_a_hidden_stratum_is_scored_and_helped_but_never_used(rai_run):
    run = rai_run("-m", "dataset=hidden_strata", "algo=erm,prepend", "n_jobs=1")
    excess = run.test.pivot(columns="algo", values="excess")
    assert excess.erm["stratum=rare"] > 0.6
    assert 0 < excess.prepend["stratum=rare"] <= excess.prepend["marker=yes"] + 0.1
    assert "stratum" not in (run.folder / "rules.txt").read_text()


@pytest.mark.parametrize("load", [ladder.load, thresholds.load, hidden_strata.load])
def test_each_seed_draws_its_own_rows(load):
    first, again, other = (load(200, seed=seed).table for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    with pytest.raises(InputError, match=r"dataset\.counts=true"):
        load(10**9)
