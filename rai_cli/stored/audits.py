"""What an audit's folder holds, in any released format."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from rai_cli.errors import InputError
from rai_cli.stored.ownership import Ownership
from rai_cli.stored.versions import AUDIT_MARKER, check_format
from rai_cli.system.files import read_json

_FILES_OF_FORMAT_1 = ["errors.csv", "hidden.csv", "report.html", "report.md", "report.tex"]
_LOSS_AS_METRIC = {"zero_one": "error", "brier": "brier", "squared": "mse", "absolute": "mae"}
# Format 1 has no metrics.csv. These are the columns of its errors.csv that hold n and the limits.
_IN_ERRORS = {
    "error": ("n", "ci_low", "ci_high"),
    "fpr": ("fpr_n", "fpr_low", "fpr_high"),
    "fnr": ("fnr_n", "fnr_low", "fnr_high"),
    "bias": ("n", "bias_low", "bias_high"),
    "calibration_error": ("n", "calibration_low", "calibration_high"),
}


def read_facts(folder: Path) -> dict[str, Any]:
    if not (folder / AUDIT_MARKER).is_file():
        raise InputError(f"{folder} holds no audit. Name the folder that rai-audit wrote.")
    try:
        facts = read_json(folder / AUDIT_MARKER)
    except ValueError:
        facts = None
    check_format(facts, folder / AUDIT_MARKER)
    if "loss" not in facts:
        raise InputError(f"{folder / AUDIT_MARKER} was not written by rai, or is damaged.")
    return facts


def files_of_audit(folder: Path) -> Ownership:
    """Releases before 0.3.0 kept no checksums, so their files are known by name."""
    with suppress(InputError):
        read_facts(folder)
        return Ownership(folder, "audit", [AUDIT_MARKER, *_FILES_OF_FORMAT_1])
    return Ownership(folder, "audit")


def read_metrics(folder: Path, facts: dict[str, Any]) -> pd.DataFrame:
    """The rows of metrics.csv."""
    path = folder / ("errors.csv" if facts["format"] == 1 else "metrics.csv")
    try:
        table = pd.read_csv(path, dtype={"group": str}, keep_default_na=False, na_values="")
        table["group"] = table["group"].str.replace(r"^'(?=[-=+@\t\r])", "", regex=True)  # kept from being a formula
        if facts["format"] == 1:
            table = pd.concat(_of_errors(table, name, facts["loss"]) for name in _IN_ERRORS if name in table)
        return table.astype(dict.fromkeys(["value", "n", "ci_low", "ci_high"], float)).set_index(["metric", "group"])
    except (KeyError, ValueError):
        raise InputError(f"{path} is not as the audit wrote it. Restore it, or repeat that audit.") from None


def _of_errors(errors: pd.DataFrame, name: str, loss: str) -> pd.DataFrame:
    figures = errors[["group", name, *_IN_ERRORS[name]]].set_axis(["group", "value", "n", "ci_low", "ci_high"], axis=1)
    return figures.assign(metric=_LOSS_AS_METRIC[loss] if name == "error" else name)
