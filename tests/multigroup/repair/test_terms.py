import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from rai_cli import Groups, Membership
from rai_cli.fitting.cache import FitCache
from rai_cli.fitting.sample import Sample
from rai_cli.hypotheses.encoding.features import Features
from rai_cli.multigroup.repair.terms import fit_terms, recalibrate


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    table, logits = (
        pd.DataFrame({"a": rng.choice(list("pqr"), 3000), "b": rng.choice(list("st"), 3000)}),
        rng.normal(size=3000),
    )
    y = (rng.random(3000) < expit(1.5 * logits - 1 + (table.a == "p"))).to_numpy() * 1
    membership = Membership.of(Groups(by=["a", "b"]).form(table), table)
    rows = Features.of(logits[:, None]), membership, table, np.arange(3000)
    return logits, Sample(*rows, y, np.arange(2), cache=FitCache())


def test_recalibration_is_a_logistic_regression_on_the_logit(scored):
    logits, sample = scored
    ours = recalibrate(expit(np.outer(logits, [-1, 1])), sample)
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(logits[:, None], sample.y)
    assert [ours.slope, *ours.intercepts] == pytest.approx([*theirs.coef_[0], *theirs.intercept_], abs=0.003)


def test_group_terms_are_the_lassos_optimum(scored):
    logits, sample = scored
    inside = sample.membership.matrix() * 1.0
    design = np.hstack([inside * (logits - logits.mean())[:, None], inside])
    errors = np.sqrt(expit(logits) * expit(-logits) @ design**2 + 1) * np.tile(np.arange(6) > 0, 2)
    fitted = logits + design @ (terms := cp.Variable(12))
    cp.Problem(cp.Minimize(cp.sum(cp.logistic(fitted)) - sample.y @ fitted + 1.5 * errors @ cp.abs(terms))).solve()
    ours = fit_terms(logits[:, None], sample)
    np.testing.assert_allclose(ours.added_to(logits[:, None], sample.membership)[:, 0], fitted.value, atol=0.01)
    assert "a=p" in [group.name for group in ours.groups] and len(ours.groups) < 6
