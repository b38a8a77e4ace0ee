"""`wirevet contract import-tele`"""

import json
import re
import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.text.quoting import printable


@click.command("import-tele", short_help="Write a contract from TELE records.")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.option("--out", type=options.PATH, metavar="DIR", required=True, help="The folder to write.")
@click.option(
    "--name",
    metavar="NAME",
    default="tele",
    show_default=True,
    help="The contract's name.",
)
@click.option(
    "--map",
    "maps",
    metavar="RECORD=PLACE",
    multiple=True,
    help="Add a line to the mapping, such as TELE-120=PPO_UPDATE_COMPLETED:data.entropy. "
    "Repeatable.",
)
@click.option(
    "--sample",
    "logs",
    metavar="LOG",
    multiple=True,
    help="An event log from which to suggest places. Repeatable.",
)
@click.option(
    "--accept", is_flag=True, help="Map each unmapped field to a sample's place of the same name."
)
@click.option("--force", is_flag=True, help="Overwrite a contract that was edited.")
@options.output_format(["text", "json"])
@options.max_message_bytes
@options.config
def command(
    paths: tuple[Path, ...],
    out: Path,
    name: str,
    maps: tuple[str, ...],
    logs: tuple[str, ...],
    accept: bool,
    force: bool,
    format: str,
    max_message_bytes: int,
    settings: Settings,
) -> int:
    """Write a contract from TELE records: Markdown files, or folders of them.

    The contract checks flat records keyed by field name, and events once the records are mapped
    to their places. Conditions that cannot be read are listed, never guessed.
    """
    from wirevet.authoring.tele import report
    from wirevet.authoring.tele.documents import read_records
    from wirevet.authoring.tele.folder import OutputFolder
    from wirevet.authoring.tele.importing import TeleImport
    from wirevet.authoring.tele.places import read_entry
    from wirevet.authoring.tele.suggestions import SampleLog

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]*", name):
        raise click.UsageError("--name takes a letter, and then letters, digits, . - and _")
    if accept and not logs:
        raise click.UsageError("--accept needs a --sample to take places from")
    folder = OutputFolder(out)
    records, skipped = read_records(paths)
    imported = TeleImport(records, folder.entries())
    imported.warnings += [f"skipped {file}, which is not a TELE record" for file in skipped]
    for text in maps:
        imported.map(read_entry(text, "--map"))
    if logs:
        inputs = Inputs(logs, show_progress=True)
        samples = [SampleLog(file, pieces, max_message_bytes) for file, pieces in inputs]
        inputs.raise_failure()
        imported.learn(samples, accept=accept)
    folder.write(imported.files(name), imported.mapping_lines(), force=force)

    for warning in imported.warnings:
        print(f"wirevet: warning: {printable(warning)}", file=sys.stderr)
    if format == "json":
        print(json.dumps(report.as_json(imported, folder, name), indent=2))
    else:
        print("\n".join(map(printable, report.as_text(imported, folder, name))))
    return 0
