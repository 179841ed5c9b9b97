"""Published figures, which stand only beside the data that they were published for."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from rai_cli.report.experiments.layout import has_settings, row_name
from rai_cli.report.runs import ScoredRun

# Any other option of the data, the groups or the loss that a user types makes it another problem.
_CHANGES_THE_PROBLEM = re.compile(r"[+~]*(dataset(?!\.(path|base_url|checksum)=)|groups|loss|miss_cost|positive)\b")


@dataclass
class Published:
    """One entry of `published`."""

    source: str
    data: str  # a pattern for the data set's name
    columns: list[str]  # titles of measures, or groups
    figures: dict[str, list[float]]  # by run
    rows: int | None = None  # that the data must have
    where: dict[str, Any] = field(default_factory=dict)  # swept settings that a run must have
    percent: bool = False

    def of(self, run: ScoredRun) -> dict[str, float]:
        figures = self.figures.get(row_name(run))
        if figures is None or not self._is_for(run):
            return {}
        return {column: each / (100 if self.percent else 1) for column, each in zip(self.columns, figures, strict=True)}

    def _is_for(self, run: ScoredRun) -> bool:
        manifest = run.results.manifest
        rows = {data["rows_used"] for data in manifest["datasets"] if data["name"] == run.labels["dataset"]}
        return (
            fnmatchcase(run.labels["dataset"], self.data)
            and (self.rows is None or rows == {self.rows})
            and has_settings(run, self.where)
            and not any(map(_CHANGES_THE_PROBLEM.match, manifest["arguments"]))
        )
