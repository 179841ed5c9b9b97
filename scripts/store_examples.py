"""Write tests/stored/format-N.zip: small results and models of the present formats, for later releases to open."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from rai_cli import load_model, run
from rai_cli.datasets import demo, thresholds
from rai_cli.stored.models import MODEL_FORMAT

ARCHIVE = Path(__file__).resolve().parents[1] / "tests" / "stored" / f"format-{MODEL_FORMAT}"
LOANS = ["dataset=table", "dataset.path=loans.csv", "dataset.label=repaid", "groups.by=[work]", "algo.steps=20"]
ALGORITHMS = (
    "erm,group_erm,prepend,group_prepend,shaky_prepend,mgl_tree,sleeping_experts,constraint_game,multiaccuracy,"
    "multicalibration,rai_fw,adaboost,online_gdro,sgd_chi2,auto"
)


def main() -> None:
    if ARCHIVE.with_suffix(".zip").exists():
        sys.exit(f"{ARCHIVE}.zip stands for what a release wrote, and is never replaced.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        loans = demo.load(rows=1200).table.round(2)
        loans.assign(old=(loans.income > 0) * 1).to_csv("loans.csv", index=False)
        loans = loans.assign(old=(loans.income > 0) * 1)[:40]
        line = thresholds.load(rows=40).table[:40]
        sweeps = {
            "learners": (loans, [*LOANS, f"algo={ALGORITHMS}", "algo.also=[]"]),
            "searched": (loans, [*LOANS[:4], "groups=conjunctions,halfspaces,balls", "algo.start=old"]),
            "classes": (loans, [*LOANS[:4], "algo=erm", "hypothesis=stump,linear"]),
            "realizable": (line, ["dataset=thresholds_small", "algo=consistent_majority,realizable_erm,one_inclusion"]),
        }
        for name, (rows, overrides) in sweeps.items():
            results = run(*overrides, f"out={name}")
            assert not results.jobs("failed")
            models = {job["model"]: load_model(results.folder / job["model"]) for job in results.jobs()}
            rows.assign(**{path: model.predict(rows) for path, model in models.items()}).to_csv(f"{name}/new.csv")
            Path(name, "report.html").unlink()
        Path("loans.csv").unlink()
        shutil.make_archive(str(ARCHIVE), "zip")


if __name__ == "__main__":
    main()
