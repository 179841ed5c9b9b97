"""An experiment's folder `tables`: each table as CSV, Markdown and LaTeX, and each figure as SVG and PDF."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rai_cli.errors import unknown
from rai_cli.report import fitted, levels
from rai_cli.report.document import Block, Document, Figure, Heading, Text
from rai_cli.report.experiments.curves import curves_blocks, slopes_frame
from rai_cli.report.experiments.layout import Layout, read_entries
from rai_cli.report.experiments.measures import Entry, as_frame, measure
from rai_cli.report.experiments.published import Published
from rai_cli.report.experiments.tables import compact_table, groups_tables, runs_tables
from rai_cli.report.html import to_svg
from rai_cli.report.latex import latex_blocks, to_latex
from rai_cli.report.markdown import markdown_blocks, to_markdown
from rai_cli.report.pdf import write_pdf
from rai_cli.report.runs import Study
from rai_cli.system.files import write_text
from rai_cli.tables.writing import write_csv

Panels = Mapping[str, Study]

_TABLES: dict[str, Callable[[Layout, Panels, Sequence[Entry]], list[Block]]] = {
    "runs": runs_tables,
    "compact": compact_table,
    "groups": groups_tables,
    "curves": curves_blocks,
    "slopes": curves_blocks,
}
_FIGURES: dict[str, Callable[[Study], list[Figure]]] = {
    "group_chart": lambda panel: [levels.group_chart(panel, panel.runs[: levels.RUNS_PER_CHART])],
    "average_against_worst": lambda panel: [levels.average_against_worst(panel)],
    "convergence": lambda panel: [fitted.convergence_chart(panel, run) for run in panel.runs if fitted.is_game(run)],
}


def write_experiment(experiment: dict[str, Any], studies: list[Study], folder: Path) -> list[Block]:
    """Returns the blocks of all its tables, for the page."""
    published = read_entries(Published, experiment, "published")
    blocks: list[Block] = []
    for layout in read_entries(Layout, experiment, "tables"):
        if layout.kind not in (*_TABLES, *_FIGURES):
            raise unknown("kind of table", layout.kind, [*_TABLES, *_FIGURES])
        if panels := layout.panels(studies, experiment.get("titles") or {}):
            own = _table(layout, panels, published, folder) if layout.kind in _TABLES else _figures(layout, panels)
            own = _with_files(own, layout.name, folder)
            write_text(folder / f"{layout.name}.md", markdown_blocks(own))
            write_text(folder / f"{layout.name}.tex", latex_blocks(own))
            blocks += [Heading(layout.title, 3)] * bool(layout.title and own) + own
    protocol = experiment.get("protocol") or []
    notes: list[Block] = [Heading("The protocol, and how it differs", 3), *(Text(str(each)) for each in protocol)]
    whole = blocks + notes * bool(protocol)
    document = Document(str(experiment.get("title") or experiment["name"]), blocks=whole)
    write_text(folder / "all.md", to_markdown(document))
    write_text(folder / "all.tex", to_latex(document))
    return whole


def _table(layout: Layout, panels: Panels, published: list[Published], folder: Path) -> list[Block]:
    if not (entries := measure(layout, panels, published)):
        return []
    write_csv(folder / f"{layout.name}.csv", as_frame(layout, entries))
    if layout.kind == "slopes":
        write_csv(folder / f"{layout.name}.slopes.csv", slopes_frame(layout, entries))
    return _TABLES[layout.kind](layout, panels, entries)


def _figures(layout: Layout, panels: Panels) -> list[Block]:
    return [
        replace(figure, caption=f"{title}. {figure.caption}")
        for title, panel in panels.items()
        for figure in _FIGURES[layout.kind](panel)
    ]


def _with_files(blocks: list[Block], name: str, folder: Path) -> list[Block]:
    figures = [block for block in blocks if isinstance(block, Figure)]
    for number, figure in enumerate(figures, start=1):
        figure.name = name if len(figures) == 1 else f"{name}-{number}"
        write_text(folder / f"{figure.name}.svg", to_svg(figure.drawing))
        write_pdf(figure.drawing, folder / f"{figure.name}.pdf")
    return blocks
