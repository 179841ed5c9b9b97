"""The report on an audit: what to conclude, and then the evidence."""

from pathlib import Path

import pandas as pd

from rai_cli.auditing.faults import LARGE_ERROR
from rai_cli.auditing.findings import HARM
from rai_cli.auditing.result import Audit
from rai_cli.evaluation.changes import NOISE
from rai_cli.groups.rules import spell
from rai_cli.metrics.catalogue import LOSSES, describe_metric
from rai_cli.report.audits.command import IN_PYTHON, has_fixable, repair_command
from rai_cli.report.audits.figures import MOST_CHARTED, change_panels, curve_panels, most_telling, rate_panels
from rai_cli.report.audits.words import Wording
from rai_cli.report.document import Block, Cell, Document, Foldout, Heading, Points, Table, Text, Verbatim, counted
from rai_cli.report.levels import MOST_GROUPS
from rai_cli.report.rates import metric_tables
from rai_cli.report.repairs import changes_table

_MOST_ROWS = 200  # of findings or changes
_YES_OR_NO = {True: "yes", False: "no"}


def audit_document(audit: Audit, subject: str = "The model", folder: Path | None = None) -> Document:
    words = Wording(audit)
    blocks = _conclusion(audit, words, folder)
    if audit.changes is not None:
        blocks += _changes(audit, audit.changes)
    blocks += [Heading("Rates by group"), *rate_panels(audit), *[Text(words.avoidable_key())] * bool(audit.repair)]
    blocks += curve_panels(audit) + _hidden(audit, words)
    blocks += [Heading("In full"), *_findings(audit, words), *_metrics(audit)]
    subtitle = f"{subject}: {counted(int(audit.errors.n[0]), 'row')}. {words.key()}"
    title = "Whom the model fails" if audit.has_truth else "Whom the model selects"
    return Document(title, subtitle.strip(), blocks + _provenance(audit))


def _conclusion(audit: Audit, words: Wording, folder: Path | None) -> list[Block]:
    blocks: list[Block] = []
    for section in words.sections():
        blocks += [Text(section.lead, leads=True), *[Points(section.points)] * bool(section.points)]
        blocks += [Text(section.after)] * bool(section.after)
    if command := repair_command(audit, folder):
        blocks += [Text("This command repairs what is fixable, and scores the repair:"), Verbatim(command)]
    elif has_fixable(audit):
        blocks.append(Text(IN_PYTHON))
    return blocks + [Text(note, warns=True) for note in (*audit.notes, *words.unknown())]


def _changes(audit: Audit, changes: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = [Heading("What changed"), *change_panels(audit, changes)]
    caption = "Under each change: its 95% interval. The verdict allows for the number of comparisons."
    blocks.append(changes_table(changes[changes.group == "ALL"], caption=f"Over everyone. {caption}"))
    if len(clear := changes[(changes.group != "ALL") & (changes.verdict != NOISE)]):
        shown = clear.sort_values("verdict", key=lambda each: each != "worse", kind="stable")[:_MOST_ROWS]
        table = changes_table(shown, by_group=True, caption=caption)
        blocks.append(Foldout(f"{counted(len(clear), 'change')} in groups beyond noise", [table]))
    return blocks


def _findings(audit: Audit, words: Wording) -> list[Block]:
    found, rows = audit.findings, list[list[Cell | str]]()
    for row in found[:_MOST_ROWS].itertuples():
        value = Cell(words.figure(row.metric, row.value), f"of {row.n:,}", "worse" if row.kind == HARM else "")
        other = Cell(words.figure(row.metric, row.other_value), f"{row.compared_with}, of {row.other_n:,}")
        span = words.unit(row.metric).interval(row.ci_low, row.ci_high, "+")
        rows.append([row.group, describe_metric(row.metric).title, value, other, span, _YES_OR_NO.get(row.fixable, "")])
    header: list[Cell | str] = ["Group", "Metric", "Value", "Against", Cell("Gap", "95% interval"), "Fixable"]
    caption = "Most serious first. Harms are marked; the others are differences, such as a base rate can cause."
    title = "All findings" if len(rows) == len(found) else f"The first {len(rows)} findings"
    return [Foldout(f"{title} ({len(found):,})", [Table(header, rows, caption, labels=2)])] * bool(rows)


def _metrics(audit: Audit) -> list[Block]:
    groups, listed = most_telling(audit, MOST_GROUPS), len(audit.errors)
    title = "Every metric of " + ("every group" if len(groups) == listed else f"{len(groups):,} of {listed:,} groups")
    tables: list[Block] = [*metric_tables(audit.metrics, groups, audit.positive)]
    return [Foldout(title, tables, open=not audit.has_truth and len(groups) <= MOST_CHARTED)]


def _hidden(audit: Audit, words: Wording) -> list[Block]:
    if not len(audit.hidden):
        return []
    rows: list[list[Cell | str]] = []
    for row in audit.hidden.itertuples():
        span = words.unit(row.metric).interval(row.value_low, row.value_high)
        value = Cell(words.figure(row.metric, row.value), f"{span}, of {row.value_n:,}")
        figures = value, words.figure(row.metric, row.overall_value), f"{row.n_all_rows:,}"
        rows.append([row.group, describe_metric(row.metric).title, *figures, _YES_OR_NO.get(row.fixable, "")])
    header: list[Cell | str] = ["Group", "Found for", Cell("Value", "95% interval"), "Overall", "All rows", "Fixable"]
    caption = "Values are of the confirming rows alone. Groups may overlap."
    if not LOSSES[audit.loss].is_binary:
        caption += f" The search for a high loss counts the largest {1 - LARGE_ERROR:.0%} as mistakes."
    return [Heading("Hidden groups"), Table(header, rows, caption, labels=2)]


def _provenance(audit: Audit) -> list[Block]:
    facts = audit.provenance
    cluster = {True: "copies of rows, or as given", False: "none"}.get(facts["cluster"], facts["cluster"])
    lines = {
        "command": facts.get("command"),
        "made": f"{facts['date']}, by rai {facts['version']}",
        "file SHA-256": facts.get("file_sha256"),
        "SHA-256 of what was measured": facts["data_sha256"],
        "model": facts.get("model"),
        **facts["columns"],
        "positive class": None if audit.positive is None else spell(audit.positive),
        "threshold": facts["threshold"],
        "miss cost": facts["miss_cost"],
        "clusters": cluster,
        "groups by": ", ".join(facts["groups"]),
        "reference groups": ", ".join(facts["reference"]),
        "columns searched": ", ".join(audit.searched_columns),
        "seed": facts["seed"],
    }
    text = "\n".join(f"{name}: {value}" for name, value in lines.items() if value not in (None, ""))
    return [Heading("How this was made"), Verbatim(text)]
