"""A data set with its groups, prepared once for all seeds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rai_cli.arrays import Array
from rai_cli.datasets.dataset import Dataset
from rai_cli.errors import InputError
from rai_cli.groups import Groups, Membership
from rai_cli.groups.rules import other_columns, spell
from rai_cli.hypotheses.features import Features
from rai_cli.hypotheses.training_table import TrainingTable
from rai_cli.hypotheses.weights import check_weights
from rai_cli.inputs import encode_labels
from rai_cli.labels import MAX_CLASSES
from rai_cli.sample import Sample


@dataclass(eq=False)
class Problem:
    dataset: Dataset
    recipe: Groups
    membership: Membership
    y: Array
    classes: Array | None
    inputs: TrainingTable | Features

    @classmethod
    def of(cls, dataset: Dataset, recipe: Groups, classifies: bool, aside: Sequence[str] = ()) -> Self:
        """`aside` names the columns that the learner reads itself, which are then not features."""
        table = dataset.table
        y, classes = _labels(table[dataset.label], classifies)
        groups = recipe.form(table, dataset.groups, dataset.label)
        if isinstance(dataset.features, list):
            inputs: TrainingTable | Features = TrainingTable.of(table[other_columns(dataset.features, aside)])
        else:
            inputs = Features.of(dataset.features)
        return cls(dataset, recipe, Membership.of(groups, table), y, classes, inputs)

    def split(self, seed: int) -> tuple[Sample, Sample]:
        """The training and the test sample, with every group. The encoding is fitted on the training rows."""
        dataset = self.dataset
        train, test = dataset.split(seed)
        encoder, features = self.inputs.encode(train) if isinstance(self.inputs, TrainingTable) else (None, self.inputs)
        weights = check_weights(dataset.table[dataset.weight] if dataset.weight else None, len(self.y))
        source = dataset.table.drop(columns=dataset.label)  # so that no search for groups can see the label
        columns = [] if encoder is None else encoder.columns  # other columns may give away the label
        rows = features.remembering(), self.membership, source, np.arange(len(self.y))
        everyone = Sample(*rows, self.y, self.classes, weights, encoder, recipe=self.recipe, searchable=columns)
        return everyone.take(train), everyone.take(test)

    def split_id(self, seed: int) -> str:
        """The same for two jobs exactly when they have the same test rows and labels."""
        digest = hashlib.sha256(self._labels_digest)
        dataset = self.dataset
        random = dataset.test_size, seed if dataset.split_seed is None else dataset.split_seed
        digest.update(repr(random).encode() if dataset.test_rows is None else dataset.test_rows.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def _labels_digest(self) -> bytes:
        return self.dataset.fingerprint.encode() + hashlib.sha256(self.y.tobytes()).digest()

    def as_known(self, sample: Sample) -> Sample:
        """The sample with only the groups that the learner may use. It still shares the sample's fits."""
        if self.recipe.known is None:
            return sample
        known = self.recipe.known_among(sample.membership.groups)
        return replace(sample, membership=sample.membership.select(known))


def _labels(label: pd.Series, classifies: bool) -> tuple[Array, Array | None]:
    values = pd.Index(label.unique().tolist())
    if len(values) < 2:
        raise InputError(
            f"The label {label.name!r} has only one class ({spell(values[0])}), so there is nothing to learn. "
            "Check the label column, and the rows chosen."
        )
    is_number = pd.api.types.is_numeric_dtype(values)
    if classifies and (len(values) > MAX_CLASSES or (values.dtype.kind == "f" and (values % 1 != 0).any())):
        step = (
            "To predict a number, set hypothesis=linear or loss=squared."
            if is_number
            else "Check that it is the right column."
        )
        raise InputError(f"The label {label.name!r} has {len(values):,} different values, not a few classes. {step}")
    if not classifies and not is_number:
        raise InputError(f"The label {label.name!r} is not a number. Use a classifier, such as hypothesis=logistic.")
    return encode_labels(label.to_numpy(), classifies)
