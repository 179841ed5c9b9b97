"""The main benchmark: ten seeds of the employment experiment, whole process, beside a careful plain script.

TOOLS holds that script (plain_prepend.py) and the writer of its input (make_census_file.py).
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from measuring import Cost, measure, tool

SEEDS = 10
LARGE_GROUP = 1_000


def largest_difference(ours: Path, plain: Path) -> float:
    """Between the two programs' mean test errors, over the large groups."""
    theirs = pd.read_csv(plain).query("algo == 'prepend'").groupby("group")[["n", "error"]].mean()
    errors = pd.read_csv(ours).query("split == 'test'").groupby("group").error.mean()
    return float((errors - theirs.error)[theirs.n >= LARGE_GROUP].abs().max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (options.tools / "plain_prepend.py").is_file():
        sys.exit(f"There is no plain_prepend.py in {options.tools}.")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        census = work / "census.csv"
        subprocess.run([sys.executable, options.tools / "make_census_file.py", census], check=True)
        measure([tool("rai-run"), f"out={work / 'compile'}"])
        plain = [sys.executable, options.tools / "plain_prepend.py", census, str(SEEDS), work / "plain.csv"]
        ours = [tool("rai-run"), "algo=prepend", "algo.epsilon=0", "dataset=acs", f"dataset.path={census}"]
        costs: dict[str, list[Cost]] = {"plain script": [], "rai-run, cold cache": [], "rai-run, warm cache": []}
        for turn in range(options.rounds):
            costs["plain script"].append(measure(plain))
            for cache in ("cold", "warm"):  # a new `out` each time, so every model is fitted afresh
                command = [*ours, f"seeds={SEEDS}", f"out={work / f'{cache}{turn}'}"]
                costs[f"rai-run, {cache} cache"].append(measure(command, RAI_CACHE_DIR=str(work / f"cache{turn}")))
        difference = largest_difference(work / "warm0" / "errors.csv", work / "plain.csv")
    baseline = median(cost.seconds for cost in costs["plain script"])
    print(f"Medians of {options.rounds} rounds")
    for name, runs in costs.items():
        seconds, megabytes = median(run.seconds for run in runs), median(run.megabytes for run in runs)
        print(f"{name:22}{seconds:7.2f} s {baseline / seconds:6.1f}x {megabytes:7.0f} MB")
    print(f"Largest difference in mean test error, groups of {LARGE_GROUP:,} test rows or more: {difference:.4f}")


if __name__ == "__main__":
    main()
