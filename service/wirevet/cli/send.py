"""`wirevet send`"""

import secrets
import sys
from collections.abc import Iterable
from functools import partial

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.outputs import open_reports, report_option
from wirevet.cli.remote import connected
from wirevet.cli.send_ids import SendId
from wirevet.model.health import Health
from wirevet.reports.formats import FORMATS
from wirevet.reports.report import Report
from wirevet.text.quoting import printable
from wirevet_client import ClientError, Result, Stream, Verdict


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
@click.option(
    "--stream-id",
    metavar="ID",
    help="Count this input once, however often it is sent under this id.",
)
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
    stream_id: str | None,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Check files or stdin through a running service, which records their health.

    Input, output and exit codes are those of check. The contracts and overrides are the
    service's own. The banner is about this input alone.

    If a send of files breaks off, run it again: what was recorded is not counted twice. For a
    pipe, that needs --stream-id.
    """
    inputs = Inputs(files, encoding)  # first, so a mistyped name does not empty an old report
    report = open_reports(format, fail_on, reports, files)
    inputs.show_progress = report.leaves_terminal_free
    group, repeats = secrets.token_hex(16), []
    result: Result | None = None
    own_id = SendId(() if dry_run or stream_id else files, source, release, contract, encoding)
    with connected(server, source, release) as client, own_id:
        send_id = stream_id or own_id.value
        for number, (file, pieces) in enumerate(inputs, 1):
            with client.stream(
                contract,
                dry_run=dry_run,
                all_verdicts=report.needs_all_verdicts,
                replay=True,
                on_verdict=partial(_pass_on, report, file),
                stream_id=f"{send_id}/{number}" if send_id and number > 1 else send_id,
                group=group,
                group_state=result.group_state if result else b"",
            ) as stream:
                result = _send(stream, pieces, inputs, own_id)
            assert result.stream  # an ended stream has one
            result.stream.findings += inputs.failure_findings()
            report.stream(file, result.stream)
            repeats += [file] * result.duplicate
        if not inputs.failure:
            own_id.discard()
    assert result and result.health
    report.finish(Health.from_dict(result.health))
    for file in repeats:
        print(f"wirevet: {printable(file)} was recorded before, and counts once", file=sys.stderr)
    inputs.raise_failure()
    return int(report.failed)


def _send(stream: Stream, pieces: Iterable[bytes], inputs: Inputs, own_id: SendId) -> Result:
    try:
        for piece in pieces:
            stream.write(piece)
        return stream.end(cut_off=bool(inputs.failure))
    except ClientError as error:
        if error.code == "INVALID_ARGUMENT":  # the same id would be refused again
            own_id.discard()
        raise


def _pass_on(report: Report, file: str, verdict: Verdict) -> None:
    report.messages(file, [verdict])
