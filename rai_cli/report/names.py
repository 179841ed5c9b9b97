"""What a run is called."""

from collections.abc import Mapping, Sequence
from typing import Any


def run_title(labels: Mapping[str, Any], among: Sequence[Mapping[str, Any]] = ()) -> str:
    """A run's name, or its algorithm, with the settings that set it apart from the others."""
    named = labels.get("name")
    peers = [other for other in among if (other.get("name") or None) == (named or None)]
    differs = {key for key in labels if len({str(other.get(key, "")) for other in peers}) > 1}
    settings = [
        str(value) if key in ("dataset", "hypothesis") else f"{key}={value}"
        for key, value in labels.items()
        if key in differs and value != "" and (named or key != "algo")
    ]
    return ", ".join([str(named or labels["algo"]), *settings])
