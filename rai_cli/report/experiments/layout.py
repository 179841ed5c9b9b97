"""What an experiment's file says about its tables, and the runs that each table shows."""

from collections import defaultdict
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from re import fullmatch
from typing import Any, TypeVar

from rai_cli.errors import InputError, unknown
from rai_cli.report.document import Unit
from rai_cli.report.names import run_titles
from rai_cli.report.runs import ScoredRun, Study

Described = TypeVar("Described")

_MEASURABLE = ["error", "vote_error", "excess"]
_PART = " / "  # "ERM / CIFAR" is the row "ERM", for data that needs settings of its own


@dataclass
class Layout:
    """One entry of `tables`."""

    name: str  # of its files
    kind: str = "runs"
    title: str = ""
    data: str = "*"  # a pattern for the names of the data sets that it shows
    where: dict[str, Any] = field(default_factory=dict)  # settings that its runs must have
    runs: list[str] | None = None  # the rows that it shows. None: all
    by: list[str] = field(default_factory=list)  # swept settings that get a panel for each value, as data sets do
    measures: dict[str, list[str]] = field(
        default_factory=lambda: {"Average": ["error", "ALL"], "Worst group": ["error", "worst"]}
    )
    least_rows: int | None = None  # that a group needs to count as the worst. None: as in its run
    baseline: str | None = None
    digits: int | None = None
    x: str = ""  # the swept setting on the axis of `curves` and `slopes`
    x_title: str = ""
    rates: dict[str, str] = field(default_factory=dict)  # the slope that theory gives a run, such as -1/3

    def __post_init__(self) -> None:
        if not fullmatch(r"[\w-]+", str(self.name)) or self.name == "all":
            raise InputError(f"A table cannot be named {self.name!r}. Use letters, digits, - and _, and not 'all'.")
        for title, parts in self.measures.items():
            if not isinstance(parts, list) or len(parts) != 2 or parts[0] not in _MEASURABLE:
                raise InputError(f"The measure {title!r} must be [FIGURE, GROUP or worst], with one of {_MEASURABLE}.")

    def unit(self, study: Study) -> Unit:
        return study.unit if self.digits is None else replace(study.unit, digits=self.digits)

    def x_of(self, run: ScoredRun) -> float | None:
        """A run that does not sweep `x` gives its value in its name, as in "Prepend / 1000"."""
        try:
            return float(run.labels.get(self.x, str(run.labels.get("name")).partition(_PART)[2]))
        except ValueError:
            return None

    def panels(self, studies: list[Study], titles: dict[str, str]) -> dict[str, Study]:
        """By title. `titles` has better words for a data set's name, and for a setting such as algo.tune=worst."""
        panels: dict[str, Study] = {}
        for study in (study for study in studies if fnmatchcase(study.dataset, self.data)):
            parts = defaultdict(list)
            for run in study.runs:
                if (self.runs is None or row_name(run) in self.runs) and has_settings(run, self.where):
                    parts[study.dataset, *(f"{key}={run.labels[key]}" for key in self.by if key in run.labels)].append(
                        run
                    )
            for words, runs in parts.items():
                title = ", ".join(str(titles.get(word, word)) for word in words)
                title += f", {study.loss.title}" * (title in panels)
                panels[title] = Study(study.dataset, study.loss, self._titled(runs))
        return panels

    def _titled(self, runs: list[ScoredRun]) -> list[ScoredRun]:
        titles = run_titles([run.labels | {"name": row_name(run), self.x: ""} for run in runs])
        styles = {title: style for style, title in enumerate(dict.fromkeys(titles))}
        return [replace(run, title=title, style=styles[title]) for run, title in zip(runs, titles, strict=True)]


def row_name(run: ScoredRun) -> str:
    return str(run.labels.get("name") or run.labels["algo"]).partition(_PART)[0]


def has_settings(run: ScoredRun, settings: dict[str, Any]) -> bool:
    return all(run.labels.get(key) == value for key, value in settings.items())


def read_entries(kind: type[Described], experiment: dict[str, Any], key: str) -> list[Described]:
    """A list in the experiment's file, as dataclasses."""
    known = [each.name for each in fields(kind)]  # type: ignore[arg-type]
    entries = []
    for entry in experiment.get(key) or []:
        try:
            for name in entry.keys() - known:
                raise unknown(f"option of an experiment's `{key}` called", name, known)
            entries.append(kind(**entry))
        except (TypeError, AttributeError) as error:
            raise InputError(f"Cannot read `{key}` of the experiment {experiment['name']}: {error}") from None
    return entries
