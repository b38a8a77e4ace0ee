"""`wirevet study events`"""

import math
import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.study.tables import write_output
from wirevet.model.errors import WirevetError
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import plural
from wirevet.studies.events import metrics, report
from wirevet.studies.events.trials import read_traces
from wirevet.studies.table import as_csv
from wirevet.text.quoting import printable, quote

_FILES = {"rates": "event-rates.csv", "matched": "event-deltas.csv", "sweeps": "sweeps.csv"}


def _thresholds(_: click.Context, __: click.Parameter, text: str) -> list[float]:
    try:
        numbers = sorted({float(each) for each in text.split(",")})
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise click.BadParameter(f"{quote(text)} is not a list of numbers, such as 0.5,1,2")
    return numbers


@click.command("events", short_help="Give the event rates of Mines traces, and sweep thresholds.")
@click.argument("traces")
@click.option(
    "--baseline",
    metavar="MODE",
    multiple=True,
    help="Compare with this mode. Repeatable.  [default: naive_pressure, random_reveal]",
)
@click.option(
    "--pressure",
    metavar="X,...",
    default="0.4,0.8,1.2,1.6,2",
    show_default=True,
    callback=_thresholds,
    help="The pressures to try as a warning threshold.",
)
@click.option(
    "--gradient",
    metavar="X,...",
    default="0.25,0.5,0.75,1",
    show_default=True,
    callback=_thresholds,
    help="The same for the gradient's magnitude.",
)
@click.option(
    "--out", type=options.PATH, metavar="DIR", help=f"Write {', '.join(_FILES.values())} here."
)
@options.output_format(["text", "json"])
@options.encoding
@options.config
def command(
    traces: str,
    baseline: tuple[str, ...],
    pressure: list[float],
    gradient: list[float],
    out: Path | None,
    format: str,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Give the event rates of Pressure Mines traces, and sweep the warning thresholds.

    Exits 1 if the traces have an error, whose trial is left out, and 2 if no trial is left.
    """
    inputs = Inputs([traces], encoding, show_progress=True)
    trials, left_out, error = read_traces(
        (piece for _, pieces in inputs for piece in pieces), settings.catalog(())
    )
    inputs.raise_failure()
    label = printable(traces)
    if not trials:
        raise WirevetError(f"{label} has no whole trial{f'; {printable(error)}' if error else ''}")
    modes = {trial.last["mode"] for trial in trials}
    if absent := [each for each in baseline if each not in modes]:
        raise WirevetError(f"{label} has no whole trial of {quote(absent[0])}")
    thresholds = {"pressure": pressure, "gradient": gradient}
    tables = {
        "rates": list(metrics.rates(trials)),
        "matched": list(metrics.matched(trials, baseline or ("naive_pressure", "random_reveal"))),
        "sweeps": list(metrics.sweeps(trials, thresholds)),
        "pooled_sweeps": list(metrics.sweep(trials, thresholds)),
    }
    for name, file in _FILES.items() if out else ():
        rows = tables[name]
        text = as_csv(list(rows[0]), ([*row.values()] for row in rows)) if rows else ""
        write_output(Path(out or "", file), text, [traces])
    whole = {"trials": len(trials), "left_out": left_out, **tables}
    print(to_json(whole, indent=True) if format == "json" else report.as_text(tables))
    if error:
        cost = f"{plural(len(left_out), 'trial')} left out; " if left_out else ""
        print(f"wirevet: warning: {label}: {cost}{printable(error)}", file=sys.stderr)
    return int(bool(error))
