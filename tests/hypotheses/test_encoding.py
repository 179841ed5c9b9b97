from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rai_cli import Logistic
from rai_cli.errors import InputError
from rai_cli.hypotheses.backends.base import Training
from rai_cli.hypotheses.backends.fitting import fit_hypothesis
from rai_cli.hypotheses.encoding.encoder import Encoder
from rai_cli.hypotheses.encoding.factored import Factored
from rai_cli.hypotheses.encoding.features import Features
from rai_cli.hypotheses.encoding.training_table import TrainingTable


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@given(st.integers(5, 80), st.integers(1, 15), st.integers(0, 999))
def test_matches_scikit_learn_fitted_on_the_training_rows_alone(n, levels, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"code": pd.Categorical(rng.integers(levels, size=n)), "x": rng.integers(9, size=n)})
    train = rng.integers(n, size=n // 2)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(table.iloc[train, :1])
    scaled = StandardScaler().fit(table.iloc[train, 1:])
    expected = np.hstack([one_hot.transform(table[["code"]]), scaled.transform(table[["x"]])])
    encoder = Encoder.fit(table, np.bincount(train, minlength=n))
    np.testing.assert_allclose(dense(encoder.features(table[["x", "code"]]).expand()), expected, atol=1e-9)


def test_missing_values_and_columns():
    table = pd.DataFrame({"x": [1.0, 3.0, np.nan], "word": ["a", None, "a"]})
    encoder = Encoder.fit(table)
    np.testing.assert_allclose(dense(encoder.transform(table)), [[-1, 0, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]])
    with pytest.raises(InputError, match="'word'"):
        encoder.transform(table[["x"]])


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_only_equal_rows_are_merged(kind):
    repeats = np.random.default_rng(0).integers(2, size=(100, 3)).astype(float)
    assert Features.of(kind(repeats)).distinct.shape == (8, 3)
    swamped = np.column_stack([np.full(100, 1e30), repeats])  # every row then has the same key
    for X in (repeats, swamped):
        np.testing.assert_array_equal(dense(Features.of(kind(X)).expand()), X)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_factored_table_is_the_plain_encoding_and_gives_the_same_fit(classes, monkeypatch):
    monkeypatch.setattr("rai_cli.hypotheses.encoding.training_table._WORTH_FACTORING", 0)
    rng, n = np.random.default_rng(0), 6000
    table = pd.DataFrame({f"c{i}": pd.Categorical(rng.integers(2 + i, size=n)) for i in range(7)})
    table = table.assign(level=rng.choice([1.0, 2.0, np.nan], n), amount=rng.normal(size=n))
    train, some = rng.permutation(n)[:4000], np.arange(0, n, 70)
    encoder, features = TrainingTable.of(table).encode(train)
    expected = dense(Encoder.fit(table.iloc[train]).transform(table))
    assert isinstance(features.distinct, Factored)
    np.testing.assert_allclose(dense(features.expand()), expected, atol=1e-12)
    np.testing.assert_allclose(dense(features.take(some).expand()), dense(encoder.transform(table))[some])
    y = (expected @ rng.normal(size=(expected.shape[1], classes)) + rng.gumbel(size=(n, classes))).argmax(axis=1)
    fitted = fit_hypothesis(Logistic(tol=1e-12), Training(features, y, None, classes)).proba_rows(
        SimpleNamespace(features=features)
    )
    exact = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(expected, y)
    np.testing.assert_allclose(fitted, exact.predict_proba(expected), atol=1e-4)
