"""`wirevet convert`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import checking, options
from wirevet.cli.inputs import Inputs
from wirevet.engine.options import Options
from wirevet.reports.converted import ConvertedReport


@click.command("convert")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--to", type=options.Integer(min=0), metavar="N", required=True, help="The version to write."
)
@options.contract
@options.contracts
@options.accept_retired
@options.fail_on
@options.max_message_bytes
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    to: int,
    contract: str | None,
    contracts: tuple[Path, ...],
    accept_retired: bool,
    fail_on: str,
    max_message_bytes: int,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Rewrite messages in another version of their contract.

    It reads what check reads, and writes JSON Lines to stdout and findings to stderr. Other traffic
    passes unchanged. A message that is rejected, or cannot be converted, is left out.

    Exits 0 when clean, 1 when a message was left out or a finding reached --fail-on, and 2 when
    it could not do the job.
    """
    catalog = settings.catalog(contracts)
    if accept_retired:
        catalog = catalog.accepting_retired()
    selector = catalog.compile_own().choose(contract)
    selector.require_version(to)
    inputs = Inputs(files, encoding)
    report = ConvertedReport(sys.stdout.buffer, sys.stderr, fail_on)
    engine = Options(max_message_bytes, values=False, convert_to=to)
    for _ in checking.check_each(inputs, selector, engine, report):
        pass
    inputs.raise_failure()
    return int(report.failed)
