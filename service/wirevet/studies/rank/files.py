"""What `--out` writes."""

from pathlib import Path

from wirevet.model.errors import WirevetError
from wirevet.studies.plotting import save
from wirevet.studies.rank.export import as_table
from wirevet.studies.rank.plots import NAMES, plots
from wirevet.studies.rank.ranking import Ranking
from wirevet.studies.rank.wording import as_markdown
from wirevet.studies.table import write_csv

RANKINGS = "stability_rankings.csv"
REPORT = "report.md"


def write_files(ranking: Ranking, folder: Path, source: Path) -> list[str]:
    """Returns the names of the files written."""
    if source.resolve() in [(folder / name).resolve() for name in (RANKINGS, REPORT)]:
        raise WirevetError(f"writing to {folder} would overwrite the input")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(folder / RANKINGS, *as_table(ranking))
        for name in NAMES:  # a plot of an earlier ranking must not pass for one of this
            (folder / name).unlink(missing_ok=True)
        titles = {}
        for name, title, figure in plots(ranking):
            save(figure, folder / name)
            titles[name] = title
        (folder / REPORT).write_text(as_markdown(ranking, titles), encoding="utf-8")
    except OSError as error:
        raise WirevetError(f"cannot write to {folder}: {error.strerror}") from None
    return [REPORT, RANKINGS, *titles]
