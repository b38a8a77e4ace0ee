"""`wirevet contract diff`"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.remote import connected
from wirevet.reports.styling import Painter
from wirevet.text.durations import parse_duration
from wirevet.text.quoting import printable

if TYPE_CHECKING:
    from wirevet.compat.rollout import Deployment

_REQUIRED = {"backward": ["backward"], "forward": ["forward"], "full": ["backward", "forward"]}


@click.command("diff", short_help="Prove a change compatible, or show what it breaks.")
@click.argument("olds", nargs=-1, metavar="[OLD]...")
@click.argument("new", type=options.PATH)
@click.option(
    "--require",
    type=click.Choice(list(_REQUIRED)),
    default="backward",
    show_default=True,
    help="The directions that must be compatible.",
)
@click.option("--strict", is_flag=True, help="Do not assume that only what is declared is sent.")
@click.option(
    "--against",
    metavar="FILE",
    multiple=True,
    help="Also replay this recorded traffic through both. Repeatable.",
)
@options.server(envvar=None, help="Also fail if NEW would refuse a version that is sent to this.")
@click.option(
    "--within",
    type=parse_duration,
    metavar="TIME",
    default="7d",
    show_default=True,
    help="With --server: how long a version counts as in use after it was last sent.",
)
@click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    default=10,
    show_default=True,
    help="For each direction of each contract; after it, the answer is unknown.",
)
@click.option("--formats", is_flag=True, help="In plain schemas, assert the format keyword.")
@options.references
@options.encoding
@options.output_format(["text", "json"])
def command(
    olds: tuple[str, ...],
    new: Path,
    require: str,
    strict: bool,
    against: tuple[str, ...],
    server: str | None,
    within: float,
    timeout: float,
    formats: bool,
    ref: dict[str, Path],
    encoding: str | None,
    format: str,
) -> int:
    """Prove that a change is compatible, or show a message that it breaks.

    OLD and NEW are two JSON Schemas or two folders of contracts. OLD may also be REV:PATH in git,
    just REV for NEW as it was then, A..B for every revision in that range, or the name of a
    built-in contract. NEW is compared with each OLD; with none, with the built-in contracts that
    it replaces. Backward means that NEW accepts all that OLD accepts; forward, the reverse.

    Exits 0 when the required directions are compatible, 1 when one is breaking or unknown, and 2
    when it could not do the job.
    """
    from wirevet.compat.comparison import compare
    from wirevet.compat.operands import read_operands
    from wirevet.compat.replay import replay
    from wirevet.compat.report import DiffReport
    from wirevet.contracts.schema.lint import schema_typos

    if server is None and options.is_flagged("within"):  # or the gate would pass unasked
        raise click.UsageError("--within goes with --server")
    inputs = Inputs(against, encoding, show_progress=True) if against else None
    with tempfile.TemporaryDirectory() as scratch:
        pairs = read_operands(olds, new, Path(scratch), formats=formats, references=ref)
        _, before, after = pairs[-1]
        if server is not None and not all(each.entry for each in (before | after).values()):
            raise click.UsageError("--server goes with contracts: a service knows no plain schema")
        deployment = None if server is None else _deployment(server, within)
        for label, sides in (*(each[:2] for each in pairs), (str(new), after)):
            for side in (each for each in sides.values() if not each.entry):
                for typo in schema_typos(side.versions[1].schema):
                    print(printable(f"wirevet: warning: {label}: {typo}"), file=sys.stderr)
        comparisons = compare(pairs, deployment, strict=strict, seconds=timeout)
        traffic = replay(before, after, inputs) if inputs else None
    if inputs:
        inputs.raise_failure()
    report = DiffReport(comparisons, _REQUIRED[require], strict, traffic, deployment)
    if format == "json":
        print(json.dumps(report.to_dict()))
    else:
        print(*report.lines(Painter(sys.stdout)), sep="\n")
    return int(bool(report.failures))


def _deployment(address: str, seconds: float) -> "Deployment":
    from wirevet.compat.rollout import Deployment

    if not address:  # an unset variable in CI must not switch the gate off
        raise click.UsageError("--server is empty")
    with connected(address) as client:
        return Deployment(client.versions(), seconds, time.time())
