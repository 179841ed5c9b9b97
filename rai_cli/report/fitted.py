"""The part of a report that shows what was learned, at each run's first seed."""

import numpy as np

from rai_cli.report.charts import Series, xy_chart
from rai_cli.report.document import Block, Figure, Foldout, Heading, Unit, Verbatim
from rai_cli.report.levels import MOST_RUNS
from rai_cli.report.runs import ScoredRun, Study

_MOST_LINES = 200
_MOST_POINTS = 400
_CURVES = {"upper": "worst case (upper bound)", "lower": "lower bound", "mean_loss": "average"}


def rules(study: Study) -> list[Block]:
    described = [run for run in study.runs[:MOST_RUNS] if run.first.details["description"]]
    folds: list[Block] = []
    for run in described:
        lines = run.first.details["description"].splitlines()
        more = [f"... {len(lines) - _MOST_LINES:,} more lines in rules.txt"] * (len(lines) > _MOST_LINES)
        folds.append(Foldout(_title(run), [Verbatim("\n".join(lines[:_MOST_LINES] + more))], open=len(described) <= 3))
    return [Heading("What was learned", 3), *folds] if folds else []


def convergence(study: Study) -> list[Block]:
    games = [run for run in study.runs[:MOST_RUNS] if is_game(run)]
    folds: list[Block] = [
        Foldout(_title(run), [convergence_chart(study, run)], open=len(games) <= 3 or run is games[0]) for run in games
    ]
    return [Heading("How the games converged", 3), *folds] if folds else []


def convergence_chart(study: Study, run: ScoredRun) -> Figure:
    trace = run.first.details["trace"]
    shown = np.unique(np.linspace(0, len(trace["upper"]) - 1, _MOST_POINTS).round().astype(int))
    series = [
        Series(name, np.take(trace[key], shown), x=shown + 1, style=style, hollow=key == "mean_loss")
        for style, (key, name) in enumerate(_CURVES.items())
    ]
    rows = "held-out folds of the training rows" if trace["folds"] else "the training rows"
    among = "the whole hypothesis class" if trace["certifies"] == "class" else "the members found"
    caption = (
        f"{_title(run)}: losses on {rows}, by round. No mixture of {among} has a worst case under the lower bound. "
        f"It stopped as {trace['stopped']}, and round {trace['kept_round']} was kept."
    )
    return Figure(xy_chart(series, Unit("round", digits=0), study.unit), caption)


def is_game(run: ScoredRun) -> bool:
    return run.first.details["trace"].keys() >= {*_CURVES, "folds", "certifies", "kept_round", "stopped"}


def _title(run: ScoredRun) -> str:
    return f"{run.title}, seed {run.jobs[0]['seed']}"
