"""The runner alone splits, times, scores and writes, so that no method grades itself."""

from rai_cli.datasets.columns import read_table
from rai_cli.report.audit import save_audit
from rai_cli.runner.sweep import run
from rai_cli.stored.models import load_model, save_model
from rai_cli.stored.results import Results

__all__ = ["Results", "load_model", "read_table", "run", "save_audit", "save_model"]
