"""The part of a report that shows what was learned, at each run's first seed."""

import numpy as np

from rai_cli.report.charts import Series, xy_chart
from rai_cli.report.document import Block, Figure, Fold, Heading, Listing, Unit
from rai_cli.report.levels import MOST_RUNS
from rai_cli.report.runs import Run, Study

_MOST_LINES = 200
_MOST_POINTS = 400


def rules(study: Study) -> list[Block]:
    described = [run for run in study.runs[:MOST_RUNS] if run.first.details["description"]]
    folds: list[Block] = []
    for run in described:
        lines = run.first.details["description"].splitlines()
        more = [f"... {len(lines) - _MOST_LINES:,} more lines in rules.txt"] * (len(lines) > _MOST_LINES)
        folds.append(Fold(_title(run), [Listing("\n".join(lines[:_MOST_LINES] + more))], open=len(described) <= 3))
    return [Heading("What was learned", 3), *folds] if folds else []


def convergence(study: Study) -> list[Block]:
    games = [run for run in study.runs[:MOST_RUNS] if _rounds(run)]
    folds: list[Block] = [
        Fold(_title(run), [convergence_chart(study, run)], open=len(games) <= 3 or run is games[0]) for run in games
    ]
    return [Heading("How the games converged", 3), *folds] if folds else []


def convergence_chart(study: Study, run: Run) -> Figure:
    rounds = _rounds(run)
    shown = np.unique(np.linspace(0, len(rounds) - 1, _MOST_POINTS).round().astype(int))
    curves = {"upper": "the ensemble's risk", "lower": "lower bound", "mean_loss": "its average loss"}
    series = [
        Series(name, [rounds[each].get(key, np.nan) for each in shown], x=shown + 1, style=style, hollow=style == 2)
        for style, (key, name) in enumerate(curves.items())
    ]
    caption = "The worst-case loss on the training rows, by round. The game's value lies between the two solid lines."
    return Figure(xy_chart(series, Unit("round", digits=0), study.unit), caption)


def _rounds(run: Run) -> list[dict[str, float]]:
    rounds = run.first.details["trace"].get("rounds")
    return rounds if isinstance(rounds, list) and rounds and "upper" in rounds[0] else []


def _title(run: Run) -> str:
    return f"{run.title}, seed {run.jobs[0]['seed']}"
