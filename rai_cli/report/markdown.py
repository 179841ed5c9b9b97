"""A document as Markdown, with GitHub's tables."""

import re
from collections.abc import Iterable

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
from rai_cli.system.output import printable

# An underscore inside a word is no markup, and neither is a < or & that a space follows.
_MARKUP = re.compile(r"[\\`*\[\]|$~#]|[<&](?! )|(?<![^\W_])_|_(?![^\W_])|^[>+-](?![\d.])")


def to_markdown(document: Document) -> str:
    return markdown_blocks([Heading(document.title, 1), Text(document.subtitle), *document.blocks])


def markdown_blocks(blocks: Iterable[Block]) -> str:
    return printable("\n\n".join(filter(None, (_block(block).strip("\n") for block in blocks)))) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(lambda found: "&lt;" if found[0] == "<" else f"\\{found[0]}", " ".join(text.split()))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {escape(block.text)}"
        case Text():
            return "> " * block.warns + escape(block.text)
        case Points():
            return "\n".join(f"{at}. {escape(f'{each.text} {each.detail}')}" for at, each in enumerate(block.items, 1))
        case Panels():
            return ""
        case Verbatim():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
            return f"{fence}\n{block.text}\n{fence}"
        case Foldout():
            inside = markdown_blocks(block.blocks)
            return f"**{escape(block.title)}**\n\n{inside}" if inside.strip() else ""
        case Figure():
            image = f"![{escape(block.drawing.description)}]({block.name}.svg)"
            return f"{image}\n\n{escape(block.caption)}" if block.name else ""
        case Table():
            header, *rows = ([_cell(cell) for cell in row] for row in block.cells())
            sides = [":--" if column < block.labels else "--:" for column in range(len(header))]
            return "".join(f"| {' | '.join(row)} |\n" for row in [header, sides, *rows]) + f"\n{escape(block.caption)}"


def _cell(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.tone in ("better", "worse") else escape(cell.text)
    return f"{text} ({escape(cell.detail)})".strip() if cell.detail else text
