"""`wirevet send`"""

import sys
from functools import partial

import click

from wirevet._settings import Settings
from wirevet.cli import inputs, options
from wirevet.cli.remote import connected
from wirevet.health.overview import Health, worst_of_each
from wirevet.reports.formats import FORMATS
from wirevet.reports.report import Report
from wirevet_client import Client, Verdict


@click.command("send")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.setting(
    "--server", metavar="HOST:PORT", default=options.DEFAULT_ADDRESS, help="The service."
)
@options.source
@options.contract
@options.output_format(FORMATS)
@options.fail_on
@click.option("--dry-run", is_flag=True, help="Check, but leave the service's health as it is.")
@options.config
def command(
    files: tuple[str, ...],
    server: str,
    source: str,
    contract: str | None,
    format: str,
    fail_on: str,
    dry_run: bool,
    settings: Settings,
) -> int:
    """Check files or stdin through a running service, which records their health.

    Input, output and exit codes are those of check. The banner is about this input alone.
    """
    names = inputs.resolve(files)
    report = FORMATS[format](sys.stdout)
    with connected(server, source) as client:
        healths = [_send_file(client, name, contract, report, dry_run=dry_run) for name in names]
    report.finish(worst_of_each(healths))
    return int(report.failed(fail_on))


def _send_file(
    client: Client, name: str, contract: str | None, report: Report, *, dry_run: bool
) -> Health:
    file = inputs.label(name)
    with client.stream(
        contract,
        dry_run=dry_run,
        all_verdicts=report.needs_all_verdicts,
        replay=True,
        on_verdict=partial(_pass_on, report, file),
    ) as stream:
        for piece in inputs.pieces(name, show_progress=report.leaves_terminal_free):
            stream.write(piece)
        result = stream.end()
    assert result.stream and result.health  # an ended stream has both
    report.stream(file, result.stream)
    return result.health


def _pass_on(report: Report, file: str, verdict: Verdict) -> None:
    report.messages(file, [verdict])
