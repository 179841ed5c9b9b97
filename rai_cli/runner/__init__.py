"""The runner alone splits, times, scores and writes, so that no method grades itself."""

from rai_cli.runner.sweep import run
from rai_cli.stored.models import load_model, save_model
from rai_cli.stored.results import Results

__all__ = ["Results", "load_model", "run", "save_model"]
