"""`wirevet study envelope`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.study.extra import require_studies_extra
from wirevet.cli.study.plans import chosen_plan, plan_options
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter
from wirevet.studies.envelope.plan import MINES_PLAN
from wirevet.text.quoting import printable

_ROWS, _COMPARISONS = "envelope.csv", "comparisons.csv"
_MAP, _REPORT = "cell-map.png", "report.md"


@click.command("envelope")
@click.argument("file")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=f"Write {_ROWS}, {_COMPARISONS}, {_MAP} and {_REPORT} here.",
)
@plan_options(MINES_PLAN)
@options.output_format(["text", "json"])
@options.encoding
@options.config
def command(
    file: str,
    out: Path | None,
    plan: Path | None,
    min_seeds: int | None,
    format: str,
    encoding: str | None,
    settings: Settings,
) -> None:
    """Find where a mode beats its baseline on matched seeds.

    FILE is a table with a row for each trial. Exits 0 whenever it reached a verdict, whether
    CONFIRM or NO_ENVELOPE, and 2 when it could not.
    """
    require_studies_extra()
    from wirevet.cli.study.tables import read_table
    from wirevet.studies.envelope import export, report, verdict

    chosen = chosen_plan(plan or MINES_PLAN, min_seeds)
    envelope = verdict.study(read_table(file, encoding, settings.catalog(())), chosen)
    if out:
        from wirevet.studies.envelope.cell_map import draw_map

        out.mkdir(parents=True, exist_ok=True)
        export.write_rows(envelope, out / _ROWS)
        export.write_comparisons(envelope, out / _COMPARISONS)
        draw_map(envelope, out / _MAP)
        (out / _REPORT).write_text(report.as_markdown(envelope, _MAP), encoding="utf-8")
    if format == "json":
        print(to_json(export.as_json(envelope), indent=True))
        return
    print(report.as_text(envelope, Painter(sys.stdout)))
    if out:
        print(f"Wrote {_ROWS}, {_COMPARISONS}, {_MAP} and {_REPORT} to {printable(str(out))}.")
