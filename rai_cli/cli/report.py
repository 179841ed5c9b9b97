"""rai-report: one page on the results in one or more folders."""

import argparse
from datetime import datetime
from pathlib import Path

from rai_cli.cli.command import Arguments, command
from rai_cli.errors import InputError

_EXAMPLES = """\
examples:
  rai-report results/loans
  rai-report results/before results/after -o comparison
  rai-report results/sweep --baseline 'erm, forest'
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "rai-report",
        description="Write one self-contained page on finished runs, and its tables as Markdown and LaTeX.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="the `out` of a run")
    parser.add_argument(
        "-o", "--out", type=Path, help="a folder, or a name ending in .html. Default: DIR, or for several a new folder"
    )
    parser.add_argument("--baseline", metavar="RUN", help="the run that the others are compared with. Default: erm")
    return parser


@command
def main(arguments: Arguments) -> int:
    options = _parser().parse_intermixed_args(arguments)
    folders = list({folder.expanduser().resolve(): folder.expanduser() for folder in options.folders}.values())
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Name the `out` of a run.")

    from rai_cli.report.files import write_report
    from rai_cli.stored.results import Results

    results = [Results.open(folder) for folder in folders]
    written = write_report(results, _page(options.out, folders), options.baseline)
    print(*written, sep="\n")
    return 0


def _page(out: Path | None, folders: list[Path]) -> Path:
    if out is None:
        out = folders[0] if len(folders) == 1 else Path("results", f"report_{datetime.now():%Y-%m-%d_%H-%M-%S-%f}")
    if out.suffix.lower() == ".html":
        return out.expanduser()
    if out.is_file():
        raise InputError(f"{out} is a file. Name a folder, or a page that ends in .html.")
    return out.expanduser() / "report.html"
