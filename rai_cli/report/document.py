"""A report as plain blocks, which `html`, `markdown` and `latex` each spell in their own way.

All text is given raw. The writers escape it, so a name from a user's data stays text.
"""

from dataclasses import dataclass, field
from math import inf, isfinite, isnan
from typing import Literal

from rai_cli.report.drawing import Drawing

Tone = Literal["", "better", "worse", "noise"]


@dataclass
class Cell:
    text: str
    detail: str = ""  # in small print, such as an interval
    tone: Tone = ""


@dataclass
class Table:
    """Its first `labels` columns hold names, and the others figures."""

    header: list[Cell | str]
    rows: list[list[Cell | str]]
    caption: str = ""
    labels: int = 1

    def cells(self) -> list[list[Cell]]:
        """The header, and then the rows."""
        return [[each if isinstance(each, Cell) else Cell(each) for each in row] for row in [self.header, *self.rows]]


@dataclass
class Figure:
    drawing: Drawing
    caption: str = ""
    name: str = ""  # of its file, less the suffix. Markdown and LaTeX leave out a figure that has none


@dataclass
class Heading:
    text: str
    level: int = 2


@dataclass
class Text:
    text: str
    warns: bool = False
    leads: bool = False  # the conclusion, in larger print


@dataclass
class Points:
    """A numbered list. A point's detail is in small print."""

    items: list[Cell]


@dataclass
class Panels:
    """Narrow figures, side by side where there is room. Only a page shows them."""

    figures: list[Figure]
    caption: str = ""


@dataclass
class Verbatim:
    """Lines to show as they are."""

    text: str


@dataclass
class Foldout:
    """Blocks that a page shows on a click."""

    title: str
    blocks: "list[Block]"
    open: bool = False


Block = Heading | Text | Points | Panels | Verbatim | Table | Figure | Foldout


@dataclass
class Document:
    title: str
    subtitle: str = ""
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Unit:
    """How figures are written. One that is missing is left blank."""

    name: str
    factor: float = 1
    digits: int = 4
    significant: bool = False  # three significant digits instead, for figures of many sizes
    most: float = inf  # Student's interval over seeds can pass it

    def figure(self, value: float, sign: str = "") -> str:
        value *= self.factor
        if not isfinite(value):
            return "" if isnan(value) else "∞" if value > 0 else "−∞"
        style = ".3g" if self.significant or abs(value) >= 1e7 else f",.{self.digits}f"
        return format(value, f"{sign}z{style}").replace("-", "−")

    def interval(self, low: float, high: float, sign: str = "") -> str:
        return "" if isnan(low) else f"{self.figure(low, sign)} to {self.figure(high, sign)}"

    def cell(self, value: float, low: float, high: float) -> Cell:
        return Cell(self.figure(value), self.interval(low, min(high, self.most)))


PERCENT = Unit("error, %", 100, 2, most=1)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
