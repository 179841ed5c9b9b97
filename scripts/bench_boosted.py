"""`hypothesis=boosted`, whole process: beside a plain LightGBM script, in a game, and on a very wide table.

TOOLS holds that script (plain_boosted.py).
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from measuring import Cost, measure, tool

BOOSTED = "hypothesis=boosted"
CENSUS = {
    "California income": ("income", "income_ca_2018_sample.csv.gz", "income_gt_50k"),
    "Massachusetts employment": ("employment", "employment_ma_2015_2018.csv.gz", "employed"),
}


def run(*overrides: str) -> tuple[Cost, float]:
    """With its test error."""
    with tempfile.TemporaryDirectory() as out:
        cost = measure([tool("rai-run"), *overrides, f"out={out}"])
        return cost, pd.read_csv(f"{out}/overview.csv").error[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(f"Medians of {options.rounds} rounds")
    with tempfile.TemporaryDirectory() as folder:
        for name, (task, file, label) in CENSUS.items():
            path, times = options.data_dir / "acs" / file, []
            for _ in range(options.rounds):
                plain = measure(
                    [sys.executable, options.tools / "plain_boosted.py", path, label, f"{folder}/plain.csv"]
                )
                ours, error = run(
                    BOOSTED, "dataset=acs", f"dataset.task={task}", f"dataset.path={path}", f"dataset.label={label}"
                )
                times.append((ours.seconds, plain.seconds))
            (mine, theirs), their_error = np.median(times, axis=0), pd.read_csv(f"{folder}/plain.csv").error[0]
            print(
                f"{name}: {mine:.1f} s against {theirs:.1f} s, {theirs / mine:.2f}x; error {error:.4f} against "
                f"{their_error:.4f}"
            )

        games = [
            run(BOOSTED, "algo=rai_fw", "risk=group", "dataset=adult", f"data_dir={options.data_dir}") for _ in times
        ]
        print(f"rai_fw risk=group on Adult: {median(cost.seconds for cost, _ in games):.1f} s")

        rng = np.random.default_rng(0)
        codes = rng.integers(1_000, size=(20_000, 50))
        wide = pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("c")
        wide.assign(y=codes[:, 0] % 2 + rng.normal(size=len(codes)) > 0.5).to_csv(f"{folder}/wide.csv", index=False)
        for choice in BOOSTED, "hypothesis=forest", "algo=auto":
            cost, _ = run("dataset=table", f"dataset.path={folder}/wide.csv", "dataset.label=y", choice)
            print(
                f"20,000 rows, 50 columns of 1,000 categories, {choice}: {cost.seconds:.0f} s, {cost.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
