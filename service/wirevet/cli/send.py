"""`wirevet send`"""

from functools import partial

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.outputs import open_reports, report_option
from wirevet.cli.remote import connected
from wirevet.health.overview import worst_of_each
from wirevet.model.health import Health
from wirevet.reports.formats import FORMATS
from wirevet.reports.report import Report
from wirevet_client import Verdict


@click.command("send", short_help="Check files or stdin through a running service.")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.server(default=options.DEFAULT_ADDRESS, help="The service.")
@options.source
@options.release
@options.contract
@options.output_format(FORMATS)
@report_option
@options.fail_on
@click.option("--dry-run", is_flag=True, help="Check, but leave the service's health as it is.")
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    server: str,
    source: str,
    release: str | None,
    contract: str | None,
    format: str,
    reports: tuple[str, ...],
    fail_on: str,
    dry_run: bool,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Check files or stdin through a running service, which records their health.

    Input, output and exit codes are those of check. The contracts and overrides are the
    service's own. The banner is about this input alone.
    """
    inputs = Inputs(files, encoding)  # first, so that a mistyped name costs no earlier report
    report = open_reports(format, fail_on, reports, files)
    inputs.show_progress = report.leaves_terminal_free
    healths = []
    with connected(server, source, release) as client:
        for file, pieces in inputs:
            with client.stream(
                contract,
                dry_run=dry_run,
                all_verdicts=report.needs_all_verdicts,
                replay=True,
                on_verdict=partial(_pass_on, report, file),
            ) as stream:
                for piece in pieces:
                    stream.write(piece)
                result = stream.end(cut_off=bool(inputs.failure))
            assert result.stream and result.health  # an ended stream has both
            result.stream.findings += inputs.failure_findings()
            report.stream(file, result.stream)
            healths.append(Health.from_dict(result.health))
    report.finish(worst_of_each(healths))
    inputs.raise_failure()
    return int(report.failed)


def _pass_on(report: Report, file: str, verdict: Verdict) -> None:
    report.messages(file, [verdict])
