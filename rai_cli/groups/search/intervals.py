"""The best interval of one numeric column, found exactly."""

import numpy as np
import pandas as pd

from rai_cli.basics.arrays import Floats
from rai_cli.groups import Condition
from rai_cli.groups.search.family import Conditions, roundest
from rai_cli.groups.shapes import numbers


class Intervals:
    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = {name: pd.factorize(numbers(table, name), sort=True) for name in table}

    def runs(self, values: Floats) -> dict[str, tuple[float, int, int]]:
        """For each column, the run of its sorted distinct values with the largest sum: (sum, first, end)."""
        runs = {}
        for name, (codes, distinct) in self.columns.items():
            sums = np.bincount(codes + 1, values, len(distinct) + 1)
            sums[0] = 0  # the missing values, which are in no interval
            running = sums.cumsum()
            end = int((running - np.minimum.accumulate(running)).argmax())
            first = end - int(running[end::-1].argmin())
            runs[name] = float(running[end] - running[first]), first, end
        return runs

    def best(self, values: Floats) -> Conditions:
        name, (total, first, end) = max(self.runs(values).items(), key=lambda each: each[1][0])
        distinct = self.columns[name][1]
        conditions = []
        if total > 0 and first > 0:
            conditions.append(Condition(name, ">=", 0.0 - roundest(-distinct[first], -distinct[first - 1])))
        if total > 0 and end < len(distinct):
            conditions.append(Condition(name, "<=", roundest(distinct[end - 1], distinct[end])))
        return tuple(conditions)
