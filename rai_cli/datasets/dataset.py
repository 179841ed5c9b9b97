"""What a loader returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

import joblib
import numpy as np
import pandas as pd

from rai_cli.arrays import Floats, Ints
from rai_cli.datasets.columns import Column, Inputs
from rai_cli.errors import InputError, check_number
from rai_cli.groups.family import Attributes


@dataclass(eq=False)
class Dataset:
    name: str  # says what was actually read
    table: pd.DataFrame  # the label and every column that a group may use; codes have the category dtype
    label: str
    features: list[str] | Floats  # columns to encode, or a matrix to use as it is
    groups: Attributes = field(default_factory=dict)  # the usual ones
    test_size: float = 0.2
    test_rows: Ints | None = None  # a fixed test set, in place of a random one
    split_seed: int | None = None  # one random split for all seeds
    weight: str | None = None  # the column of row weights
    files: dict[str, str] = field(default_factory=dict)  # path -> SHA-256
    rows_read: int | None = None  # before filters
    notes: list[str] = field(default_factory=list)  # what the user should be told
    test_is_population: bool = False  # the weighted test rows are the distribution itself, not a sample of it
    inputs: Inputs = field(default_factory=Inputs)  # how the rows were read, so that new ones are read alike

    def __post_init__(self) -> None:
        self.rows_read = self.rows_read or len(self.table)
        check_number("dataset.test_size", self.test_size, lambda share: 0 < share < 1, "between 0 and 1")
        if self.test_rows is None and len(self.table) * (1 - self.test_size) < 2:
            raise InputError(
                f"{self.name} has {len(self.table)} usable rows of {self.rows_read} read, too few to split."
            )
        if unlabelled := int(self.table[self.label].isna().sum()):
            raise InputError(f"The label {self.label!r} is blank in {unlabelled} rows. Fill or remove them.")

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the data does."""
        return joblib.hash(list(self.files.values()) or (self.table, self.features, self.test_rows))

    @cached_property
    def model_inputs(self) -> Inputs:
        """`inputs`, with the columns that the loader did not describe taken to be as they are in the table."""
        described = {self.label, self.weight, *(column.name for column in self.inputs.columns)}
        others = (Column.like(values) for name, values in self.table.items() if name not in described)
        return replace(self.inputs, columns=(*self.inputs.columns, *others))

    def split(self, seed: int) -> tuple[Ints, Ints]:
        """Training and test rows: scikit-learn's split over the rows in file order, unless a test set is fixed."""
        if self.test_rows is not None:
            return np.delete(np.arange(len(self.table)), self.test_rows), self.test_rows
        # What `train_test_split` does, written out so that reading data need not wait for scikit-learn's import.
        rows = np.random.RandomState(seed if self.split_seed is None else self.split_seed).permutation(len(self.table))
        test, train = np.split(rows, [ceil(self.test_size * len(rows))])
        return train, test
