"""`wirevet check`"""

import sys
import time
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import inputs, options
from wirevet.contracts.catalog import Choice
from wirevet.contracts.compiler import contract_for_schema
from wirevet.contracts.schema import Schema
from wirevet.engine.run import Ending
from wirevet.engine.stream import Options, StreamCheck
from wirevet.health.ledger import Ledger
from wirevet.health.overview import SourceFigures, overview
from wirevet.health.sink import Sink
from wirevet.reports.formats import FORMATS
from wirevet.reports.report import Report


@click.command("check")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.contract
@options.contracts
@options.setting(
    "--schema",
    type=options.PATH,
    metavar="FILE",
    help="A plain JSON Schema, in place of a contract.",
)
@options.output_format(FORMATS)
@options.fail_on
@options.setting(
    "--sink", type=options.PATH, metavar="PATH", help="Also write the health to this Markdown file."
)
@options.source
@options.max_message_bytes
@options.config
def command(
    files: tuple[str, ...],
    contract: str | None,
    contracts: tuple[Path, ...],
    schema: Path | None,
    format: str,
    fail_on: str,
    sink: Path | None,
    source: str,
    max_message_bytes: int,
    settings: Settings,
) -> int:
    """Check files or stdin, with no server.

    Each file is one stream: JSON Lines or a JSON document, gzipped or not.

    Exits 0 when clean, 1 when a message was rejected or a finding reached --fail-on, and 2 when
    it could not do the job.
    """
    plain = schema if options.prefer("schema", "contract") == "schema" else None
    if plain:
        choice = Choice(contract_for_schema(Schema.from_file(plain)))
    else:
        choice = settings.catalog(contracts).compile_own().choose(contract)
    names = inputs.resolve(files)
    report = FORMATS[format](sys.stdout)
    engine = Options(max_message_bytes, report.needs_all_verdicts, split_arrays=not plain)
    ledger = Ledger(settings.policy, whole_input=True)
    for name in names:
        check = StreamCheck(choice, engine)
        _check_file(name, check, report)
        ledger.record(source, check.evidence(), time.time())

    now = time.time()
    figures = ledger.figures(now)
    try:
        report.finish(overview(figures))
    finally:  # a closed pipe must not cost the doctor its news
        if sink:
            Sink(sink).update(
                source, figures.get(source, SourceFigures(now, [])), settings.policy, now
            )
    return int(report.failed(fail_on))


def _check_file(name: str, check: StreamCheck, report: Report) -> None:
    file, failure = inputs.label(name), None
    try:
        for piece in inputs.pieces(name, show_progress=report.leaves_terminal_free):
            report.messages(file, check.feed(piece, time.time()))
    except inputs.UnreadableInputError as error:
        if not check.counts.messages:
            raise
        failure = error  # what was read is still worth reporting
    verdicts, whole = check.finish(Ending("disconnected" if failure else "finished"), time.time())
    report.messages(file, verdicts)
    report.stream(file, whole)
    if failure:
        raise failure
