"""What a run is called."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

Labels = Mapping[str, Any]


def run_titles(runs: Sequence[Labels]) -> list[str]:
    """Each run's name, or its algorithm, with the settings that set it apart from the others."""
    namesakes = defaultdict(list)
    for labels in runs:
        namesakes[labels.get("name") or None].append(labels)
    differing = {name: _differing(peers) for name, peers in namesakes.items()}
    return [run_title(labels, differing[labels.get("name") or None]) for labels in runs]


def run_title(labels: Labels, keys: Collection[str] = ()) -> str:
    named = labels.get("name")
    settings = [
        str(value) if key in ("dataset", "hypothesis") else f"{key}={value}"
        for key, value in labels.items()
        if key in keys and value != "" and (named or key != "algo")
    ]
    return ", ".join([str(named or labels["algo"]), *settings])


def _differing(runs: Sequence[Labels]) -> set[str]:
    keys = {key for labels in runs for key in labels}
    return {key for key in keys if len({str(labels.get(key, "")) for labels in runs}) > 1}
