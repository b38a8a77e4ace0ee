"""`wirevet study rank`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.study.extra import require_studies_extra
from wirevet.reports.json_formats import to_json


@click.command("rank", short_help="Rank the groups of a table, and test the winner.")
@click.argument("file")
@click.option(
    "--by",
    metavar="COL",
    multiple=True,
    help="The column that names the groups; several as A,B or repeated.  [default: configuration]",
)
@click.option(
    "--value",
    metavar="COL",
    help="The column to rank.  [default: overall_stability_score, or else wirevet's own score]",
)
@click.option("--per", metavar="COL", help="Divide each row's value by this column.")
@click.option("--lowest", is_flag=True, help="The lowest mean is the best.")
@click.option(
    "--require",
    metavar="COL[=TEXT]",
    multiple=True,
    help="Leave out rows where this cell is missing, or is not TEXT. Repeatable.",
)
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Write the rankings, plots and a report here."
)
@options.output_format(["text", "json"])
@options.encoding
@options.config
def command(
    file: str,
    by: tuple[str, ...],
    value: str | None,
    per: str | None,
    lowest: bool,
    require: tuple[str, ...],
    out: Path | None,
    format: str,
    encoding: str | None,
    settings: Settings,
) -> None:
    """Rank the groups of a table, and say whether the best is separated from the runner-up.

    FILE is any CSV or TSV table with a row for each run, or - for stdin. The defaults suit a
    heartbeat run file, and a log of ticks is first turned into one, as by `study runs`.

    Exits 0 with a ranking, separated or not, and 2 without one.
    """
    if per is not None and value is None:
        raise click.UsageError("--per needs --value, the column to divide")
    require_studies_extra()
    from wirevet.cli.study.tables import read_table
    from wirevet.studies.rank import heartbeat
    from wirevet.studies.rank.experiment import read_experiment
    from wirevet.studies.rank.export import as_object
    from wirevet.studies.rank.ranking import rank
    from wirevet.studies.rank.wording import as_text
    from wirevet.studies.runs.rows import TICKS, read_runs
    from wirevet.studies.table import parse_table

    catalog = settings.catalog(())
    table, contract = read_table(file, encoding, catalog), catalog[heartbeat.CONTRACT]
    if table.contract and table.contract.name == TICKS and not (value and table.find(value)):
        runs = read_runs([(file, [table.data])], catalog)
        for warning in runs.warnings:
            print(f"wirevet: warning: {warning}", file=sys.stderr)
        table = parse_table(f"the runs of {file}", runs.as_csv().encode(), catalog)
    ranking = rank(read_experiment(table, by, value, require, contract, per), lowest=lowest)
    written = []
    if out:
        from wirevet.studies.rank.files import write_files

        written = write_files(ranking, out, Path(file))
    print(to_json(as_object(ranking), indent=True) if format == "json" else as_text(ranking))
    if written:
        print(f"\nWrote to {out}: {', '.join(written)}", file=sys.stderr)
