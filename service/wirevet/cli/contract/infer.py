"""`wirevet contract infer`"""

import re
import shlex
import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.authoring import writing
from wirevet.cli import options
from wirevet.cli.contract import new_options
from wirevet.cli.inputs import STDIN, Inputs
from wirevet.model.errors import WirevetError
from wirevet.reports.styling import plural
from wirevet.text.quoting import printable

_TABLE_NAME = re.compile(r"\.[ct]sv(\.gz)?$", re.IGNORECASE)
_TAKES_JSON = "infer takes JSON Lines or a JSON document, not CSV or text"


@click.command("infer", short_help="Write a starter contract from recorded traffic.")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@new_options.name("the first file's")
@new_options.out
@new_options.force
@options.max_message_bytes
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    name: str | None,
    out: Path | None,
    force: bool,
    max_message_bytes: int,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Write a starter contract from recorded JSON traffic, in files or on stdin.

    The contract accepts every message that it was inferred from. Lines that do not parse are
    reported and left out.
    """
    from wirevet.authoring.infer.starter import starter
    from wirevet.authoring.infer.survey import Survey
    from wirevet.contracts.loading.definition import FILE_NAME

    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise WirevetError("name a file to learn from, or pipe messages in")
    for file in filter(_TABLE_NAME.search, files):
        raise WirevetError(f"{printable(file)} is a table; {_TAKES_JSON}")
    inputs = Inputs(files, encoding, show_progress=True)
    stem = Path(files[0]).name.partition(".")[0] if files and files[0] != STDIN else ""
    name = name or writing.name_from(stem)
    out = out or Path("contracts", name)
    writing.refuse_to_hide(out, name)
    if not force:
        writing.refuse_to_overwrite(out, [FILE_NAME])

    survey = Survey()
    for file, pieces in inputs:
        survey.read(file, pieces, max_message_bytes)
    inputs.raise_failure()
    skipped = plural(survey.skipped, "unreadable line")
    if not survey.messages:
        only = f", only {skipped}; {_TAKES_JSON}" if survey.skipped else ""
        raise WirevetError(f"the input holds no message to learn from{only}")
    for file, line, finding in survey.first_skipped:
        print(f"wirevet: warning: {printable(file)}:{line}: {finding.message}", file=sys.stderr)

    contract = starter(survey, name)
    if not force:
        writing.refuse_to_overwrite(out, contract.files)
    writing.write_files(out, contract.files)
    left_out = f", leaving out {skipped}" if survey.skipped else ""
    print(f"Wrote {printable(str(out))} from {plural(survey.messages, 'message')}{left_out}.")
    for note in contract.notes:
        print(f"  {note}")
    check = ["wirevet", "check", "--contracts", str(out), "--contract", name, *files]
    print(f"\nLook it over, then run:\n  {printable(shlex.join(check))}")
    return 0
