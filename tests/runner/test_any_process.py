"""`run` in processes that have done other things first, and the command in a pipe."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra

import rai_cli

SMALL = "dataset.rows=300", "algo=erm"
AFTER_OPENMP = """
import lightgbm, numpy, rai_cli
lightgbm.LGBMClassifier(n_jobs=2, verbosity=-1).fit(numpy.eye(99), numpy.arange(99) % 2)
for hypothesis in ["hypothesis=lightgbm.LGBMClassifier", "hypothesis.n_jobs=2"], ["hypothesis=boosted"]:
    assert len(rai_cli.run("dataset.rows=300", "algo=erm", "seeds=2", "groups.by=[]", *hypothesis).jobs()) == 2
"""


def test_after_openmp(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    subprocess.run([sys.executable, "-c", AFTER_OPENMP], check=True, timeout=120)


def test_from_threads():
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda at: rai_cli.run(*SMALL, "seeds=2", f"out={at}").errors, range(4)))
    assert all(table.equals(tables[0]) for table in tables)


def test_inside_a_hydra_app_which_keeps_its_own_configs(tmp_path):
    (tmp_path / "theirs.yaml").write_text("a: 1")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert rai_cli.run(*SMALL).jobs()
        assert hydra.compose("theirs").a == 1
    assert not GlobalHydra.instance().is_initialized()


def test_a_reader_who_leaves_changes_no_exit_code(loans):
    audit = (
        "rai-audit",
        "loans.csv",
        "--label",
        "default",
        "--score",
        "risk",
        "--no-avoidable",
        "--fail-if",
        "error>0.01",
    )
    for (name, *arguments), code in (("rai-run", *SMALL), 0), (audit, 3):
        command = [Path(sys.executable).with_name(name), *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", code)
