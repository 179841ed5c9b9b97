import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from rai_cli.datasets.dataset import Dataset


@given(st.integers(20, 3_000), st.sampled_from([0.1, 0.2, 0.3, 1 / 3, 0.7]), st.integers(0, 2**32 - 1))
def test_a_random_split_is_that_of_scikit_learn(rows, test_size, seed):
    dataset = Dataset("zeros", pd.DataFrame({"y": np.zeros(rows)}), "y", [], test_size=test_size)
    expected = train_test_split(np.arange(rows), test_size=test_size, random_state=seed)
    assert [part.tolist() for part in dataset.split(seed)] == [part.tolist() for part in expected]
