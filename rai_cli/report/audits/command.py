"""The command that makes the repair which an audit tried."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from rai_cli.auditing.result import Audit
from rai_cli.groups.rules import spell
from rai_cli.metrics.catalogue import is_of_amounts

IN_PYTHON = "To repair it, fit rai_cli.Auto(start=model, groups=...) on these rows, and score that on new ones."


def has_fixable(audit: Audit) -> bool:
    return bool(audit.findings.fixable.eq(True).any() or audit.hidden.fixable.eq(True).any())


def repair_command(audit: Audit, folder: Path | None) -> str:
    """Empty if nothing is fixable, or the label or the model's outputs are in no column. `folder` is the audit's."""
    repair, facts = audit.repair, audit.provenance
    if repair is None or repair.start is None or "label" not in facts["columns"] or not has_fixable(audit):
        return ""
    groups, cluster, is_binary = repair.groups, facts["cluster"], repair.n_classes == 2
    typed = {
        "dataset.path": facts.get("file", "FILE"),
        "dataset.label": facts["columns"]["label"],
        "dataset.weight": facts["columns"].get("weight"),
        "dataset.cluster": None if cluster is True else cluster or "false",
        "dataset.audit": (folder or "AUDIT_FOLDER") if repair.has_hidden_groups else None,
        "positive": spell(audit.positive) if is_binary and spell(audit.positive) not in ("1", "True") else None,
    }
    values = {
        **{f"dataset.{name}": value for name, value in facts.get("reading", {}).items()},
        "dataset.drop": [*repair.dropped, *facts.get("unread", ())] or None,
        "groups.by": list(groups.by or ()),
        "groups.order": groups.order if groups.order > 1 else None,
        "groups.nested": groups.nested or None,
        **{f"groups.bins.{name}": list(edges) for name, edges in groups.bins.items()},
        "hypothesis": "linear" if is_of_amounts(audit.loss) else None,
        "loss": audit.loss if is_of_amounts(audit.loss) else None,
        "miss_cost": facts["miss_cost"] if is_binary else None,
        "algo": "auto",
        "algo.start": repair.start,
        "algo.threshold": repair.threshold,
    }
    words = [f"{key}={_typed(str(value))}" for key, value in typed.items() if value is not None]
    words += [f"{key}={_value(value)}" for key, value in values.items() if value is not None]
    words += [f"groups.rules.{name}={rule}" for name, rule in groups.rules.items()]
    return shlex.join(["rai-run", "dataset=table", *words])


def _typed(text: str) -> str:
    return f'"{text}"' if "," in text else text  # or else it would be a sweep


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_value, value))}]"
    if not isinstance(value, str):
        return repr(float(value)).removesuffix(".0") if not isinstance(value, bool) else "true"
    is_plain = re.fullmatch(r"[A-Za-z_][\w-]*", value, re.ASCII) and value.lower() not in (
        "null",
        "true",
        "false",
        "inf",
        "nan",
    )
    return value if is_plain else json.dumps(value, ensure_ascii=False)
