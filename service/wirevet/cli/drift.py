"""`wirevet drift`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import STDIN, Inputs
from wirevet.cli.remote import connected
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.input_profile import InputProfile
from wirevet.health.drift.inputs import InputDrift, compare_inputs
from wirevet.model.errors import WirevetError
from wirevet.reports.drift import render_accepted, render_inputs, render_live
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter, plural
from wirevet.text.quoting import printable, quote


@click.command("drift", short_help="Show how a producer's messages have changed.")
@click.argument("files", nargs=-1, metavar="[OLD NEW]")
@options.server(help="Ask this service, in place of comparing files.")
@click.option(
    "--source", type=options.text, metavar="NAME", default="", help="Only this source's changes."
)
@click.option("--accept", is_flag=True, help="Make the changes part of the baseline.")
@click.option(
    "--path",
    type=options.text,
    metavar="POINTER",
    default="",
    help="With --accept: only this field's.",
)
@options.contract
@options.contracts
@options.output_format(["text", "json"])
@options.max_message_bytes
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    server: str | None,
    source: str,
    accept: bool,
    path: str,
    contract: str | None,
    contracts: tuple[Path, ...],
    format: str,
    max_message_bytes: int,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Show how a producer's messages have changed, between two files or in a service.

    It finds fields that come, go or change type, new values of tags, and numbers that shift.

    Exits 0 with no change or after --accept, 1 with any change, and 2 when it could not do the job.
    """
    if path and not accept:
        raise click.UsageError("--path goes with --accept")
    if not options.is_flagged("source"):  # wirevet.toml has the source to send as
        source = ""
    if not files:
        address = server or options.DEFAULT_ADDRESS
        return _accept(address, source, path, format) if accept else _live(address, source, format)
    asks_service = source or accept or options.is_flagged("server")
    if len(files) != 2 or files == (STDIN, STDIN) or asks_service:
        raise click.UsageError("name two files, OLD and NEW, or else ask a service with --server")
    selector = settings.catalog(contracts).compile_own().choose(contract)
    drift = _between(Inputs(files, encoding, show_progress=True), selector, max_message_bytes)
    if format == "json":
        record = {
            "changes": [each.to_dict() for each in drift.changes],
            "unconfirmed": [each.to_dict() for each in drift.unconfirmed],
            "contract": drift.contract or None,
            "messages": dict(zip(("old", "new"), drift.messages, strict=True)),
            "accepted_only": drift.accepted_only,
        }
        print(to_json(record, indent=True))
    else:
        print(render_inputs(drift, Painter(sys.stdout)))
    return int(bool(drift.changes))


def _live(address: str, source: str, format: str) -> int:
    with connected(address) as client:
        report = client.drift(source)
    is_json = format == "json"
    print(to_json(report, indent=True) if is_json else render_live(report, Painter(sys.stdout)))
    return int(bool(report["changes"]))


def _accept(address: str, source: str, path: str, format: str) -> int:
    with connected(address) as client:
        accepted = client.accept_drift(source, path)
    if path and not accepted:
        raise WirevetError(f"there is no change at {quote(path)}; `wirevet drift` lists them")
    if format == "json":
        print(to_json({"accepted": accepted}, indent=True))
    else:
        print(render_accepted(accepted, Painter(sys.stdout)))
    return 0


def _between(inputs: Inputs, selector: ContractSelector, max_bytes: int) -> InputDrift:
    profiles = []
    for file, pieces in inputs:
        profiles.append(profile := InputProfile(selector, pieces, max_bytes))
        inputs.raise_failure()
        if not profile.readable:
            why = "none can be read" if profile.whole.counts.messages else "it is empty"
            raise WirevetError(
                f"{file} has no message to compare: {why}; `wirevet check` says more"
            )
        if unreadable := profile.whole.counts.messages - profile.readable.total():
            left_out = f"{plural(unreadable, 'unreadable message')} left out"
            print(f"wirevet: warning: {printable(file)}: {left_out}", file=sys.stderr)
        # Under the old one's contract, even if the new one has changed past recognition.
        selector = ContractSelector(profile.contract)
    return compare_inputs(*profiles)
