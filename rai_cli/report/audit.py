"""An audit as files and in the terminal."""

from pathlib import Path

from rai_cli.auditing.audit import Audit
from rai_cli.errors import InputError
from rai_cli.groups.rules import spell
from rai_cli.metrics.catalogue import LOSSES
from rai_cli.report.audit_page import audit_document, most_telling, search_summary, verdict
from rai_cli.report.html import to_html
from rai_cli.report.latex import to_latex
from rai_cli.report.markdown import to_markdown
from rai_cli.report.terminal import figure, interval, new_table, plain_console, with_margins
from rai_cli.stored.versions import FORMAT, product_version
from rai_cli.system.files import RESULTS, new_folder, to_json, write_text
from rai_cli.tables.writing import write_csv

_MARKER = "audit.json"
_REPORTS = {"report.html": to_html, "report.md": to_markdown, "report.tex": to_latex}
_MOST_GROUPS = 30


def check_folder(folder: Path) -> None:
    """An audit replaces an earlier audit, and nothing else."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the audit.")
    taken = [name for name in ("errors.csv", "metrics.csv", "hidden.csv", *_REPORTS) if (folder / name).exists()]
    if taken and not (folder / _MARKER).exists():
        raise InputError(f"{folder} holds a {taken[0]} that no audit wrote. Choose another folder.")


def save_audit(audit: Audit, folder: str | Path | None = None, subject: str = "The model") -> Path:
    """Write errors.csv, metrics.csv, hidden.csv and the report, by default to a new folder under results/."""
    document = audit_document(audit, subject)
    reports = {name: write(document) for name, write in _REPORTS.items()}
    folder = new_folder(RESULTS, "audit_") if folder is None else Path(folder).expanduser()
    check_folder(folder)
    search = audit.search
    facts = {"format": FORMAT, "version": product_version(), "subject": subject, "loss": audit.loss}
    facts |= {"positive": audit.positive, "notes": audit.notes, "searched_columns": audit.searched_columns}
    facts |= {"searched_rows": search.searched, "confirming_rows": search.confirming, "candidates": search.tried}
    facts |= {"miss_cost": audit.miss_cost, "cluster": audit.cluster}
    write_text(folder / _MARKER, to_json(facts, indent=1))
    write_csv(folder / "errors.csv", audit.errors)
    write_csv(folder / "metrics.csv", audit.metrics)
    write_csv(folder / "hidden.csv", audit.hidden)
    for name, text in reports.items():
        write_text(folder / name, text)
    return folder


def show_audit(audit: Audit, subject: str, folder: Path) -> None:
    console, errors = plain_console(), audit.errors
    measure = LOSSES[audit.loss].title
    positive = "" if audit.positive is None else f"; the positive class is {spell(audit.positive)}"
    console.print(f"{subject}: {measure} by group{positive}", style="bold")
    rates = [name for name in ("fpr", "fnr", "cost", "bias") if (audit.metrics.metric == name).any()]
    margins = with_margins(audit.metrics[audit.metrics.metric.isin(rates)])
    table = new_table("group", "n", "error", "95% interval", *rates)
    shown = most_telling(errors, _MOST_GROUPS)
    for row in shown.to_dict("records"):
        error = figure(row["error"]) + ("*" if row["above_overall"] else " ")
        limits = interval(row["ci_low"], row["ci_high"])
        table.add_row(
            row["group"], f"{row['n']:,}", error, limits, *(margins.get((row["group"], name), "") for name in rates)
        )
    if len(shown) < len(errors):
        table.add_row(f"... {len(errors) - len(shown):,} more in errors.csv", style="dim")
    console.print(table)
    console.print(f"{'* ' * bool(errors.above_overall.any())}{verdict(audit)}\n")
    console.print(search_summary(audit), style="bold")
    for found in audit.hidden.itertuples():
        limits = interval(found.ci_low, found.ci_high)
        console.print(f"  {figure(found.error)} ({limits}) on {found.n:,} rows: {found.group}")
    for note in audit.notes:
        console.print(f"Note: {note}", style="yellow")
    console.print(f"Report: {folder / 'report.html'}")
