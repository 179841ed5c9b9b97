"""A document as LaTeX. Its tables need the packages booktabs and longtable, and its figures graphicx."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from rai_cli.report.document import (
    Block,
    Cell,
    Document,
    Figure,
    Foldout,
    Heading,
    Panels,
    Points,
    Table,
    Text,
    Verbatim,
)

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\begin{document}
"""
_SPELLINGS = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*-`"}  # after \\ they would be options, or else ligatures
    | {"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "−": "$-$", "²": "$^2$", "′": "$'$", "√": r"$\surd$"}
    | {
        character: f"$\\{name}$"
        for character, name in zip(
            "αγδεηλρσχ∩∞≤≥≈±×·→",
            [
                *("alpha", "gamma", "delta", "varepsilon", "eta", "lambda", "rho", "sigma", "chi"),
                *("cap", "infty", "le", "ge", "approx", "pm", "times", "cdot", "to"),
            ],
            strict=True,
        )
    }
)
_PAGE_WIDTH = 130  # in characters of a table
_LONGEST_LINE = {True: 34, False: 16}  # in a cell that holds a name, and in a heading over figures


def to_latex(document: Document) -> str:
    blocks = [Heading(document.title, 1), Text(document.subtitle), *document.blocks]
    return f"{_PREAMBLE}\n{latex_blocks(blocks)}\n\\end{{document}}\n"


def latex_blocks(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, (_block(block).strip() for block in blocks))) + "\n"


def escape(text: str) -> str:
    spelled = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_SPELLINGS)
    return re.sub(r"\{-\}(?!\{-\})", "-", spelled)


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"\\{'sub' * min(2, block.level - 1)}section*{{{escape(block.text)}}}"
        case Text():
            return escape(block.text)
        case Points():
            items = "".join(f"\\item {escape(f'{each.text} {each.detail}')}\n" for each in block.items)
            return f"\\begin{{enumerate}}\n{items}\\end{{enumerate}}" if items else ""
        case Panels():
            return ""
        case Verbatim():  # not verbatim, which the text could end
            lines = (f"\\mbox{{}}{'~' * (len(x) - len(x.lstrip()))}{escape(x.strip())}" for x in block.text.split("\n"))
            return "{\\ttfamily\\small\\raggedright\n" + "\\\\\n".join(lines) + "\\par}"
        case Foldout():
            inside = latex_blocks(block.blocks)
            return f"\\textbf{{{escape(block.title)}}}\n\n{inside}" if inside.strip() else ""
        case Figure():
            image = f"\\includegraphics[width=\\linewidth,height=0.85\\textheight,keepaspectratio]{{{block.name}.pdf}}"
            return f"{image}\n\n{{\\small {escape(block.caption)}\\par}}" if block.name else ""
        case Table():
            tables = (_table(part, block.labels) for part in _parts(block.cells(), block.labels))
            return "".join(tables) + f"{{\\small {escape(block.caption)}\\par}}"


def _parts(cells: list[list[Cell]], labels: int) -> Iterator[list[list[Cell]]]:
    """A table too wide for the page is set in parts, each with the columns of names."""
    widths = [
        2 + max(len(line) for place, cell in enumerate(column) for line in ["", *_lines(cell, k < labels, not place)])
        for k, column in enumerate(zip(*cells, strict=True))
    ]
    start = labels
    for end in range(labels + 1, len(widths) + 1):
        if end == len(widths) or sum(widths[:labels] + widths[start : end + 1]) > _PAGE_WIDTH:
            yield [row[:labels] + row[start:end] for row in cells]
            start = end


def _table(cells: list[list[Cell]], labels: int) -> str:
    header, *rows = (
        " & ".join(_cell(cell, column < labels, place == 0) for column, cell in enumerate(row)) + r" \\"
        for place, row in enumerate(cells)
    )
    start = (
        f"{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n\\begin{{longtable}}{{{'l' * labels:r<{len(cells[0])}}}}"
    )
    return "\n".join([start, r"\toprule", header, r"\midrule\endhead", *rows, r"\bottomrule", "\\end{longtable}}\n"])


def _lines(cell: Cell, is_name: bool, is_heading: bool) -> list[str]:
    """Of its text, and then any one line of small print."""
    lines = textwrap.wrap(cell.text, _LONGEST_LINE[is_name]) if is_name or is_heading else [cell.text]
    return lines + [cell.detail] * bool(cell.detail)


def _cell(cell: Cell, is_name: bool, is_heading: bool) -> str:
    lines = [escape(line) for line in _lines(cell, is_name, is_heading)]
    if cell.tone in ("better", "worse"):
        lines[0] = f"\\textbf{{{lines[0]}}}"
    if cell.detail:
        lines[-1] = f"\\scriptsize {lines[-1]}"
    if len(lines) < 2:
        return "".join(lines)
    start = f"\\begin{{tabular}}[{'b' if is_heading else 't'}]{{@{{}}{'l' if is_name else 'r'}@{{}}}}"
    return start + r"\\".join(lines) + r"\end{tabular}"
