"""A drawing as a PDF file, for LaTeX."""

import warnings
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from rai_cli.report.drawing import FONT_SIZE, Dot, Drawing, Label, Stroke
from rai_cli.system.files import atomic

_POINTS_PER_INCH = 72  # a pixel becomes a point
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def write_pdf(drawing: Drawing, path: Path) -> None:
    figure = Figure((drawing.width / _POINTS_PER_INCH, drawing.height / _POINTS_PER_INCH))
    to_page = (
        Affine2D().translate(0, -drawing.height).scale(1 / drawing.width, -1 / drawing.height) + figure.transFigure
    )
    for order, mark in enumerate(drawing.marks):
        artist = _artist(mark)
        artist.set(transform=to_page, zorder=order)
        figure.add_artist(artist)
    # Journals refuse Type 3 fonts, the default.
    with atomic(path) as scratch, rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(scratch, format="pdf", metadata={"CreationDate": None})


def _artist(mark: Stroke | Dot | Label) -> Polygon | Circle | Text:
    match mark:
        case Stroke():
            line = {"edgecolor": mark.colour, "linewidth": mark.width, "linestyle": "--" if mark.dashed else "-"}
            alpha = None if mark.opacity == 1 else mark.opacity
            return Polygon(mark.points, closed=mark.fill != "none", facecolor=mark.fill, alpha=alpha, **line)
        case Dot():
            return Circle((mark.x, mark.y), mark.radius, edgecolor=mark.colour, facecolor=mark.fill)
        case Label():
            place: dict[str, Any] = {"ha": _ALIGNMENTS[mark.anchor], "va": "center", "rotation": 90 * mark.upright}
            size = FONT_SIZE - 1.5  # its font is wider than a browser's
            return Text(mark.x, mark.y, mark.text, color=mark.colour, fontsize=size, parse_math=False, **place)
