"""`wirevet drift`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import STDIN, Inputs
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.input_profile import InputProfile
from wirevet.health.drift.inputs import InputDrift, compare_inputs
from wirevet.model.errors import WirevetError
from wirevet.reports.drift import render_inputs
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter


@click.command("drift", short_help="Show how a producer's messages have changed.")
@click.argument("files", nargs=-1, metavar="OLD NEW")
@options.contract
@options.contracts
@options.output_format(["text", "json"])
@options.max_message_bytes
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    contract: str | None,
    contracts: tuple[Path, ...],
    format: str,
    max_message_bytes: int,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Show how a producer's messages have changed between two files.

    It finds fields that come, go or change type, new values of tags, and numbers that shift.

    Exits 0 with no change, 1 with any, and 2 when it could not do the job.
    """
    if len(files) != 2 or files == (STDIN, STDIN):
        raise click.UsageError("name two files, OLD and NEW")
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
        # Under the old one's contract, even if the new one has changed past recognition.
        selector = ContractSelector(profile.contract)
    return compare_inputs(*profiles)
