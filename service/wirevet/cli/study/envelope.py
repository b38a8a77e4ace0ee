"""`wirevet study envelope`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.study.extra import require_studies_extra
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter
from wirevet.studies.envelope.plan import MINES_PLAN, read_plan
from wirevet.text.quoting import printable

_ROWS, _MAP, _REPORT = "envelope.csv", "cell-map.png", "report.md"


def _show_plan(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        print(MINES_PLAN.read_text(encoding="utf-8"), end="")
        context.exit()


@click.command("envelope")
@click.argument("file")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=f"Write {_ROWS}, {_MAP} and {_REPORT} here.",
)
@click.option(
    "--plan",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The modes, gates and columns, in TOML. Default: those of Pressure Mines.",
)
@click.option(
    "--show-plan",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_plan,
    help="Print the default plan, to start your own from, and exit.",
)
@options.output_format(["text", "json"])
@options.encoding
@options.config
def command(
    file: str,
    out: Path | None,
    plan: Path | None,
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

    chosen = read_plan(plan or MINES_PLAN)
    envelope = verdict.study(read_table(file, encoding, settings.catalog(())), chosen)
    if out:
        from wirevet.studies.envelope.cell_map import draw_map

        out.mkdir(parents=True, exist_ok=True)
        export.write_rows(envelope, out / _ROWS)
        draw_map(envelope, out / _MAP)
        (out / _REPORT).write_text(report.as_markdown(envelope, _MAP), encoding="utf-8")
    if format == "json":
        print(to_json(export.as_json(envelope), indent=True))
        return
    print(report.as_text(envelope, Painter(sys.stdout)))
    if out:
        print(f"Wrote {_ROWS}, {_MAP} and {_REPORT} to {printable(str(out))}.")
