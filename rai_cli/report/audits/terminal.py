"""An audit in the terminal."""

from pathlib import Path

from rich.console import Console
from rich.table import Table

from rai_cli.auditing.findings import FOUR_FIFTHS
from rai_cli.auditing.result import Audit
from rai_cli.metrics.catalogue import LOSSES
from rai_cli.report.audits.command import IN_PYTHON, has_fixable, repair_command
from rai_cli.report.audits.figures import most_telling
from rai_cli.report.audits.words import Wording
from rai_cli.report.document import counted
from rai_cli.report.terminal import figure, interval, new_table, plain_console, with_margins

_MOST_GROUPS = 24


def show_audit(audit: Audit, subject: str, folder: Path) -> None:
    _print(audit, subject, folder, console := plain_console())
    console.print(f"Report: {folder / 'report.html'}")


def as_text(audit: Audit) -> str:
    with (console := plain_console()).capture() as captured:
        _print(audit, "The model", None, console)
    return captured.get().rstrip()


def _print(audit: Audit, subject: str, folder: Path | None, console: Console) -> None:
    words = Wording(audit)
    console.print(f"{subject}: {counted(int(audit.errors.n[0]), 'row')}. {words.key()}".strip())
    for section in words.sections():
        console.print(f"\n{section.lead}", style="bold")
        for number, point in enumerate(section.points, 1):
            console.print(f"  {number}. {point.text}")
            console.print(f"     {point.detail}", style="dim")
        if section.after:
            console.print(section.after)
    if has_fixable(audit):
        command = repair_command(audit, folder)
        console.print(f"\n{words.avoidable_key()}")
        console.print(f"To repair what is fixable:\n  {command}" if command else IN_PYTHON)
    console.print()
    console.print(_by_group(audit))
    for note in (*audit.notes, *words.unknown()):
        console.print(f"Note: {note}", style="yellow")


def _by_group(audit: Audit) -> Table:
    groups, metrics = most_telling(audit, _MOST_GROUPS), audit.metrics
    first = "impact_ratio" if not audit.has_truth else "rmse" if audit.loss == "squared" else LOSSES[audit.loss].name
    wanted = ["fpr", "fnr", "cost", "bias"] if audit.has_truth else ["selection_rate"]
    others = [name for name in wanted if (metrics.metric == name).any()]
    margins = with_margins(metrics[metrics.metric.isin(others)])
    table = new_table("group", "n", first, "95% interval", *others, *[""] * (not audit.has_truth))
    sizes = audit.errors.set_index("group").n
    for row in metrics[metrics.metric == first].set_index("group").reindex(groups).itertuples():
        figures = (
            figure(row.value),
            interval(row.ci_low, row.ci_high),
            *(margins.get((row.Index, name), "") for name in others),
        )
        mark = ["below four fifths" * bool(row.value < FOUR_FIFTHS)] * (not audit.has_truth)
        table.add_row(row.Index, f"{sizes[row.Index]:,}", *figures, *mark)
    if len(groups) < len(sizes):
        table.add_row(f"... {len(sizes) - len(groups):,} more in metrics.csv", style="dim")
    return table
