"""`wirevet study runs`"""

import os
import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.study.tables import read_table, write_output
from wirevet.reports.styling import plural
from wirevet.studies.runs.rows import read_runs
from wirevet.text.quoting import printable


@click.command("runs", short_help="Turn logs of heartbeat ticks into a row for each run.")
@click.argument("files", metavar="[TICKS]...", nargs=-1)
@click.option(
    "--configuration",
    metavar="NAME",
    help="For ticks that name none.  [default: the file's name up to run-N, or else its folder's]",
)
@click.option(
    "--matrix", metavar="FILE", help="A table with a run_id column, whose cells join each run."
)
@click.option("--out", type=options.PATH, metavar="FILE", help="Write here, not to stdout.")
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    configuration: str | None,
    matrix: str | None,
    out: Path | None,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Turn logs of heartbeat ticks into a CSV run file, for `check` and `study rank`.

    Runs and their warm-up are found as `check` finds them. Columns that ticks cannot give are
    empty. Exits 1 if some ticks were rejected or a log gave no run, and 2 without any run.
    """
    # Overlapping globs name a log twice, and runs that count twice would narrow every interval.
    first_names = {os.path.realpath(each): each for each in reversed(files)}
    files = tuple(dict.fromkeys(first_names[os.path.realpath(each)] for each in files))
    inputs = Inputs(files, encoding, show_progress=True)
    table = read_table(matrix, encoding) if matrix else None
    runs = read_runs(inputs, settings.catalog(()), configuration, table)
    inputs.raise_failure()
    if out:
        write_output(out, runs.as_csv(), [*files, *filter(None, [matrix])])
        print(f"Wrote {plural(len(runs.rows), 'run')} to {printable(str(out))}.")
    else:
        print(runs.as_csv(), end="")
    for warning in runs.warnings:
        print(f"wirevet: warning: {warning}", file=sys.stderr)
    return int(runs.has_errors)
