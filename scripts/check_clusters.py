"""People repeated 3 to 15 times, with labels that are noise: how often is anything learned or found?"""

import argparse
import tempfile
import warnings
from itertools import product

import numpy as np
import pandas as pd

import rai_cli as rai

PEOPLE = 1_000


def repeated_people(seed: int, has_identifier: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.normal(size=(PEOPLE, 4)).round(3), columns=list("abcd"))
    people = people.assign(site=rng.choice(list("nesw"), PEOPLE), sex=rng.choice(["f", "m"], PEOPLE))
    people = people.assign(y=rng.integers(2, size=PEOPLE), said=rng.integers(2, size=PEOPLE))
    people = people.assign(patient_id=rng.permutation(PEOPLE)) if has_identifier else people
    return people.take(rng.permutation(np.arange(PEOPLE).repeat(rng.integers(3, 16, PEOPLE))))


def outcome(table: pd.DataFrame, independent: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        table.drop(columns="said").to_csv(path := f"{folder}/people.csv", index=False)
        run = ["dataset=table", f"dataset.path={path}", "dataset.label=y", *["dataset.cluster=false"] * independent]
        figures = {}
        for name, options in ("logistic", []), ("forest", ["hypothesis.n_estimators=10"]):
            results = rai.run(*run, f"hypothesis={name}", *options, f"out={folder}/{name}", "save_model=false")
            figures[f"{name}: test error"] = results.overview.error[0]
            figures[f"{name}: any rule"] = bool(results.record(results.jobs()[0]).details["trace"]["updates"])
    return figures | {
        "any hidden group": len(rai.audit(table, "y", "said", cluster=False if independent else None).hidden) > 0
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="data sets for each case")
    count = parser.parse_args().count
    warnings.simplefilter("ignore")
    found = {}
    for named, independent in product((True, False), (False, True)):
        if not (independent and named):
            seeds = range(named * count, named * count + count)
            case = "taken as independent" if independent else "an identifier" if named else "copies alone"
            found[case] = pd.DataFrame([outcome(repeated_people(seed, named), independent) for seed in seeds]).mean()
    print(pd.DataFrame(found).round(3))


if __name__ == "__main__":
    main()
