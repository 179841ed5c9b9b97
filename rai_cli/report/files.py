"""The tables that every run writes."""

from rai_cli.report.names import run_title
from rai_cli.storage import write_csv, write_text
from rai_cli.stored.results import Results


def write_tables(results: Results) -> None:
    folder = results.folder
    write_csv(folder / "errors.csv", results.errors)
    write_csv(folder / "summary.csv", results.summary)
    write_csv(folder / "overview.csv", results.overview)
    runs = list({str(job["labels"]): job["labels"] for job in results.jobs()}.values())
    titles = {str(labels): run_title(labels, runs) for labels in runs}
    described = [
        f"# {titles[str(job['labels'])]}, seed {job['seed']}\n{description}\n"
        for job in results.jobs()
        if (description := results.record(job).details["description"])
    ]
    if described:
        write_text(folder / "rules.txt", "\n".join(described))
