"""rai-run: fit an algorithm on a data set, and score it on every group."""

import argparse
import os
import textwrap
from pathlib import Path

import yaml

from rai_cli.cli.command import Arguments, command, new_parser
from rai_cli.config.library import CONFIG_GROUPS, Library
from rai_cli.system.startup import importing

_HELP = """\
choices:
{choices}

settings:
  seed=0 seeds=1    the first seed, and how many
  out=DIR           default: a new folder under results/. The same DIR resumes
  data_dir=DIR      default: $RAI_DATA_DIR, or else your cache folder
  download=false    forbid the network
  loss=NAME         zero_one, log, brier, squared or absolute
  miss_cost=6       a false negative costs six false positives; positive=CLASS names the class
  metrics=[auc]     more metrics for metrics.csv
  dataset.cluster=COLUMN, dataset.time=COLUMN
                    keep one person's rows together; test on the latest rows
  refit=true        save a model fitted on all rows, after the scoring
  n_jobs=-1         workers; or backend=dask scheduler=tcp://HOST:PORT
  GROUP.OPTION=X    such as algo.epsilon=0; --cfg lists those of your choices

examples:
  rai-run
  rai-run algo=prepend dataset=acs_ca seeds=10
  rai-run -m algo=erm,prepend seed=0,1,2 dataset=compas
  rai-run dataset=adult 'groups.by=[race,sex]' groups.order=2
  rai-run dataset=table dataset.path=scored.csv dataset.label=y algo=auto algo.start=score algo.threshold=0.2
"""


def _parser() -> argparse.ArgumentParser:
    lines = [
        textwrap.fill(f"  {group + '=':<13}{', '.join(Library().choices(group))}", 100, subsequent_indent=" " * 15)
        for group in (*CONFIG_GROUPS, "experiment")
    ]
    parser = new_parser(
        "rai-run",
        "Fit an algorithm on a data set, and score it on every group.",
        _HELP.format(choices="\n".join(lines)),
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over key=a,b,c, into one table")
    parser.add_argument("-c", "--cfg", action="store_true", help="print the config and stop")
    parser.add_argument("-cd", "--config-dir", type=Path, metavar="DIR", help="a folder of your own configs")
    return parser


@command
def main(arguments: Arguments) -> int:
    options = _parser().parse_intermixed_args(arguments)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # jobs use one thread, and idle ones spin while they wait
    overrides = [each for each in options.overrides if (each, options.cfg) != ("job", True)]  # Hydra's `--cfg job`
    with importing():
        from rai_cli.config.plan import make_plan

        plan = make_plan(overrides, options.multirun, options.config_dir)
    if options.cfg:
        print(yaml.safe_dump_all([run.config for run in plan.runs], sort_keys=False, allow_unicode=True), end="")
        return 0
    with importing():
        from rai_cli.runner.head_start import execute_with_head_start
    results = execute_with_head_start(plan)
    from rai_cli.report.terminal import show

    show(results)
    return 1 if results.jobs("failed") else 0
