import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_an_installed_wheel_runs_in_an_unrelated_folder(tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "-t", site, wheel], check=True)
    (site / "rai_cli/conf/algo/erm.yaml").rename(site / "rai_cli/conf/algo/only_in_this_install.yaml")
    command = [site / "bin/rai-run", "algo=only_in_this_install", "dataset.rows=500", "save_model=false"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(site)})
    assert len(list(tmp_path.glob("results/*/errors.csv"))) == 1
    experiments = [{path.name for path in folder.glob("experiments/*.yaml")} for folder in (site / "rai_cli", ROOT)]
    assert experiments[0] == experiments[1]
