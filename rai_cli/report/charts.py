"""The kinds of chart: figures with intervals by row, and points or lines on two axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, copysign, floor, isfinite, log10

import numpy as np
from numpy.typing import ArrayLike

from rai_cli.basics.arrays import Floats
from rai_cli.report.document import PERCENT, Unit
from rai_cli.report.drawing import (
    BAND,
    GREY,
    RULE,
    Drawing,
    Label,
    Stroke,
    colour_of,
    marker,
    shortened,
    text_width,
)

_WIDTH = 880
NARROW = 330  # of a panel, which fits a phone
_LINE = 18  # of a legend
_LONGEST_NAME = 44
_MOST_IN_LEGEND = 35


@dataclass
class Series:
    """Values with their intervals, if they have any. NaN is left out."""

    name: str
    values: ArrayLike
    low: ArrayLike = np.nan
    high: ArrayLike = np.nan
    style: int = 0
    hollow: bool = False  # for a reference, which gets a dashed line
    x: ArrayLike = np.nan
    marked: ArrayLike = False  # the rows that take the next style

    def points(self) -> Floats:
        """Rows of x, value, low and high."""
        return np.column_stack(np.broadcast_arrays(self.x, self.values, self.low, self.high)).astype(float)


class _Axis:
    """Maps values to pixels between `start` and `end`. What lies beyond its range is put at the edge."""

    def __init__(self, values: ArrayLike, start: float, end: float, log: bool = False) -> None:
        self.start, self.end, self.log = start, end, log
        shown = np.ravel(values).astype(float)
        shown = np.log10(shown[shown > 0]) if log else shown
        shown = shown[np.isfinite(shown)]
        low, high = (shown.min(), shown.max()) if len(shown) else (0, 1)
        margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 0.01
        self.low, self.high = float(low - margin), float(high + margin)

    def __call__(self, value: float) -> float:
        if self.log:
            value = log10(value) if value > 0 else self.low
        return self.start + (self.end - self.start) * min(1, max(0, (value - self.low) / (self.high - self.low)))

    def ticks(self, factor: float = 1) -> list[tuple[float, str]]:
        """Round values, as pixels and text."""
        if self.log:
            steps = (1,) if self.high - self.low > 2 else (1, 2, 5)
            values = [step * 10.0**power for power in range(floor(self.low), ceil(self.high)) for step in steps]
            values = [value for value in values if self.low <= log10(value) <= self.high]
        else:
            rough = (self.high - self.low) / min(8, abs(self.end - self.start) / 36)
            step = next(s for each in (1, 2, 5, 10) if (s := each * 10.0 ** floor(log10(rough))) >= rough)
            values = [count * step for count in range(ceil(self.low / step), floor(self.high / step) + 1)]
        return [(self(value), f"{value * factor:z,.9g}".replace("-", "−")) for value in values]


def interval_chart(
    rows: Sequence[str], series: Sequence[Series], unit: Unit, line_at: float | None = None, width: int = _WIDTH
) -> Drawing:
    """A band for each row, with each series' value and interval. `line_at` draws a rule, such as at zero."""
    drawing = Drawing(width, 0, f"{unit.name}, with intervals, for {len(rows)} rows")
    marks = drawing.marks
    names = [[shortened(name, _LONGEST_NAME)] if width > NARROW else _in_two_lines(name) for name in rows]
    left = 20 + max(text_width(line) for lines in names for line in lines)
    top = 22 + (_legend_above(drawing, series, left) if len(series) > 1 else 0)
    step = 9
    height = max(13 * max(map(len, names)) + 9, step * len(series) + 10)
    bottom = top + height * len(rows)
    points = np.array([each.points() for each in series])
    axis = _Axis([*_worth_showing(points.reshape(-1, 4)), np.nan if line_at is None else line_at], left, width - 20)

    for row, lines in enumerate(names):
        y = top + row * height
        if row % 2 == 0:
            marks.append(Stroke([(0, y), (width, y), (width, y + height), (0, y + height)], fill=BAND))
        for at, line in enumerate(lines):
            marks.append(
                Label(left - 12, y + height / 2 + 13 * (at - (len(lines) - 1) / 2), line, "end", tip=rows[row])
            )
    for x, text in axis.ticks(unit.factor):
        marks.append(Stroke([(x, top), (x, bottom)], RULE))
        marks += [Label(x, y, text, "middle", GREY) for y in (top - 10, bottom + 12)]
    if line_at is not None:
        marks.append(Stroke([(axis(line_at), top), (axis(line_at), bottom)], GREY))
    for place, each in enumerate(series):
        for row, (_, value, low, high) in enumerate(points[place].tolist()):
            if isfinite(value):
                y = top + (row + 0.5) * height + step * (place - (len(series) - 1) / 2)
                style = each.style + int(np.broadcast_to(each.marked, len(rows))[row])
                marks += _whisker(axis, low, high, y, style)
                tip = f"{rows[row]}, {_tip(each.name, value, low, high, unit)}"
                marks.append(marker(axis(value), y, style, each.hollow, tip))
    marks.append(Label((left + width) / 2, bottom + 32, unit.name, "middle", GREY))
    drawing.height = bottom + 44
    return drawing


def xy_chart(series: Sequence[Series], x_unit: Unit, y_unit: Unit, log: bool = False, lines: bool = True) -> Drawing:
    """Each series' values against its `x`, with a legend at the side."""
    named = series if len(series) <= _MOST_IN_LEGEND else []
    names = [shortened(each.name, _LONGEST_NAME) for each in named]
    left, top, right = 76, 10, _WIDTH - 50 - max([0, *map(text_width, names)])
    bottom = max(300, top + _LINE * len(named) - 30)
    drawing = Drawing(_WIDTH, bottom + 46, f"{y_unit.name} against {x_unit.name}")
    marks = drawing.marks
    points = [each.points() for each in series]
    every = np.concatenate(points)
    across = _Axis(every[:, 0], left, right, log)
    up = _Axis(every[:, 1] if log else _worth_showing(every), bottom, top, log)

    whole = (every[:, 0] % 1 == 0).all() and x_unit.digits == 0  # there is no round 1.5
    for x, text in across.ticks(x_unit.factor):
        if not (whole and "." in text):
            marks += [Stroke([(x, top), (x, bottom)], RULE), Label(x, bottom + 13, text, "middle", GREY)]
    for y, text in up.ticks(y_unit.factor):
        marks += [Stroke([(left, y), (right, y)], RULE), Label(left - 8, y, text, "end", GREY)]
    marks.append(Label((left + right) / 2, bottom + 34, x_unit.name, "middle", GREY))
    marks.append(Label(10, (top + bottom) / 2, y_unit.name, "middle", GREY, upright=True))
    for each, rows in zip(series, points, strict=True):
        style = each.style if named else 0
        shown = [row for row in rows.tolist() if isfinite(row[1]) and (row[1] > 0 or not log)]
        if lines and len(shown) > 1:
            path = [(across(x), up(value)) for x, value, _, _ in shown]
            marks.append(Stroke(path, colour_of(style), 1.6, dashed=each.hollow))
        for x, value, low, high in shown if len(shown) <= 30 or not lines else []:
            marks += _whisker(up, low, high, across(x), style)
            tip = _tip(f"{each.name} at {x_unit.figure(x)}", value, low, high, y_unit)
            marks.append(marker(across(x), up(value), style, each.hollow, tip))
    for place, (each, name) in enumerate(zip(named, names, strict=True)):
        y = top + 8 + _LINE * place
        marks += [marker(right + 24, y, each.style, each.hollow), Label(right + 36, y, name, tip=each.name)]
    return drawing


def square_chart(curves: Sequence[Series], spots: Sequence[Series], x_name: str, y_name: str) -> Drawing:
    """Shares against shares, with the diagonal: `curves` as lines, and `spots` as markers with their intervals."""
    drawing = Drawing(NARROW, 0, f"{y_name} against {x_name}")
    marks, left, right = drawing.marks, 50, NARROW - 12
    top = _legend_above(drawing, curves, 4)
    bottom, every = top + right - left, np.concatenate([each.points() for each in (*curves, *spots)])
    reach = [0, *every[:, :2].ravel()]
    across, up = _Axis(reach, left, right), _Axis(reach, bottom, top)
    for (x, text), (y, _) in zip(across.ticks(100), up.ticks(100), strict=True):
        marks += [Stroke([(x, top), (x, bottom)], RULE), Label(x, bottom + 13, text, "middle", GREY)]
        marks += [Stroke([(left, y), (right, y)], RULE), Label(left - 8, y, text, "end", GREY)]
    marks.append(Stroke([(left, bottom), (right, top)], GREY, dashed=True))
    marks.append(Label((left + right) / 2, bottom + 32, x_name, "middle", GREY))
    marks.append(Label(10, (top + bottom) / 2, y_name, "middle", GREY, upright=True))
    for each in curves:
        path = [(across(x), up(value)) for x, value, _, _ in each.points().tolist()]
        marks += [Stroke(path, colour_of(each.style), 1.4, tip=each.name)] * (len(path) > 1)
    for each in spots:
        for x, value, low, high in each.points().tolist():
            marks += _whisker(up, low, high, across(x), each.style)
            tip = _tip(f"{each.name} at {PERCENT.figure(x)}", value, low, high, PERCENT)
            marks.append(marker(across(x), up(value), each.style, tip=tip))
    drawing.height = bottom + 44
    return drawing


def _in_two_lines(name: str, most: int = 24) -> list[str]:
    """A name that is too long for a panel, parted at its first & or =."""
    first, mark, second = name.partition(" & " if " & " in name else "=")
    lines = [name] if len(name) <= most or not mark else [first + mark.rstrip(), second]
    return [shortened(line, most) for line in lines]


def _whisker(axis: _Axis, low: float, high: float, at: float, style: int) -> list[Stroke]:
    """An interval along an axis, with an arrow where it runs off the chart."""
    if not low < high:
        return []
    ends = axis(low), axis(high)
    points = [(end, at) for end in ends]
    for place, (end, edge, other) in enumerate(zip(ends, (axis.start, axis.end), (axis.end, axis.start), strict=True)):
        if end == edge:
            back = end + copysign(4, other - end)
            arrow = [(back, at - 3), (end, at), (back, at + 3), (end, at)]
            points = points + arrow if place else arrow + points
    is_upright = axis.start > axis.end
    return [Stroke([point[::-1] for point in points] if is_upright else points, colour_of(style), 1.5, opacity=0.55)]


def _worth_showing(points: Floats) -> Floats:
    """The values and their limits. A tiny group's interval runs off the chart, so as not to squeeze the others."""
    _, values, low, high = points[np.isfinite(points[:, 1])].T
    margins = np.minimum(values - low, high - values)
    margins = margins[np.isfinite(margins) & (margins > 0)]
    reach = 3 * np.median(margins) if len(margins) else 0
    return np.concatenate([values, np.maximum(low, values - reach), np.minimum(high, values + reach)])


def _legend_above(drawing: Drawing, series: Sequence[Series], left: float) -> float:
    """Draws it, and returns its height."""
    x, y = left, _LINE / 2
    for each in series:
        name = shortened(each.name, _LONGEST_NAME)
        if x > left and x + text_width(name) + 16 > drawing.width:
            x, y = left, y + _LINE
        drawing.marks += [marker(x + 4, y, each.style, each.hollow), Label(x + 14, y, name, tip=each.name)]
        x += text_width(name) + 30
    return y + _LINE


def _tip(name: str, value: float, low: float, high: float, unit: Unit) -> str:
    interval = unit.interval(low, high)
    return f"{name}: {unit.figure(value)}" + (f" ({interval})" if interval else "")
