"""A chart's marks, in pixels from the top left. A page draws them as SVG, and a paper as PDF."""

from dataclasses import dataclass, field
from math import cos, pi, sin

INK, GREY, RULE, BAND = "#1c2430", "#667085", "#dde1e7", "#f5f6f8"
FONT_SIZE = 12

# Okabe and Ito's hues, which readers with any colour vision can tell apart. The shapes serve in black and white.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3b3b3b")
_CORNERS = ((0, 0.0), (4, pi / 4), (3, -pi / 2), (4, 0.0), (3, pi / 2))  # how many, and the angle of the first

Point = tuple[float, float]


@dataclass
class Stroke:
    """A line through the points, or with a `fill` a polygon."""

    points: list[Point]
    colour: str = "none"
    width: float = 1
    dashed: bool = False
    fill: str = "none"
    opacity: float = 1
    tip: str = ""


@dataclass
class Dot:
    x: float
    y: float
    colour: str
    fill: str
    tip: str = ""
    radius: float = 3.4


@dataclass
class Label:
    x: float
    y: float  # of its middle
    text: str
    anchor: str = "start"  # or middle, or end
    colour: str = INK
    upright: bool = False
    tip: str = ""


@dataclass
class Drawing:
    width: float
    height: float
    description: str  # for a screen reader
    marks: list[Stroke | Dot | Label] = field(default_factory=list)


def colour_of(style: int) -> str:
    return _COLOURS[style % len(_COLOURS)]


def marker(x: float, y: float, style: int, hollow: bool = False, tip: str = "") -> Stroke | Dot:
    """Each of the first 35 styles has its own pair of colour and shape."""
    colour = colour_of(style)
    fill = "#ffffff" if hollow else colour
    corners, first = _CORNERS[style % len(_CORNERS)]
    if not corners:
        return Dot(x, y, colour, fill, tip)
    angles = [first + 2 * pi * corner / corners for corner in range(corners)]
    return Stroke([(x + 4.2 * cos(angle), y + 4.2 * sin(angle)) for angle in angles], colour, fill=fill, tip=tip)


def text_width(text: str) -> float:
    """Generous for the usual sans-serif fonts, as the reader's is not known."""
    return 0.56 * FONT_SIZE * len(text)


def shortened(text: str, most: int) -> str:
    """Names that share a start differ at the end, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"
