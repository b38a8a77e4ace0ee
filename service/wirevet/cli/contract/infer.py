"""`wirevet contract infer`"""

import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import STDIN, Inputs
from wirevet.model.errors import WirevetError
from wirevet.reports.styling import plural
from wirevet.text.quoting import printable

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_TABLE_NAME = re.compile(r"\.[ct]sv(\.gz)?$", re.IGNORECASE)
_TAKES_JSON = "infer takes JSON Lines or a JSON document, not CSV or text"


def _checked_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not _NAME.fullmatch(name):
        raise click.BadParameter("use letters and digits, and after the first also . - and _")
    return name


@click.command("infer", short_help="Write a starter contract from recorded traffic.")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--name",
    metavar="NAME",
    callback=_checked_name,
    help="The contract's name.  [default: the first file's]",
)
@click.option(
    "--out",
    type=options.PATH,
    metavar="DIR",
    help="The folder to write.  [default: contracts/NAME]",
)
@click.option("--force", is_flag=True, help="Overwrite a contract that is there.")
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
    name = name or _name_from(files)
    out = out or Path("contracts", name)
    if not (out / FILE_NAME).exists() and any(out.glob(f"*/{FILE_NAME}")):
        raise WirevetError(
            f"a contract in {out} would hide those in its folders; use --out {out / name}"
        )
    if not force:
        _refuse_to_overwrite(out, [FILE_NAME])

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
        _refuse_to_overwrite(out, contract.files)
    _write(out, contract.files)
    left_out = f", leaving out {skipped}" if survey.skipped else ""
    print(f"Wrote {printable(str(out))} from {plural(survey.messages, 'message')}{left_out}.")
    for note in contract.notes:
        print(f"  {note}")
    check = ["wirevet", "check", "--contracts", str(out), "--contract", name, *files]
    print(f"\nLook it over, then run:\n  {printable(shlex.join(check))}")
    return 0


def _name_from(files: tuple[str, ...]) -> str:
    stem = Path(files[0]).name.partition(".")[0] if files and files[0] != STDIN else ""
    return re.sub(r"[^A-Za-z0-9_]+", "-", stem).strip("-_") or "messages"


def _refuse_to_overwrite(folder: Path, names: Iterable[str]) -> None:
    for path in (folder / name for name in names):
        if path.exists():
            raise WirevetError(f"{path} exists; choose another --out, or overwrite it with --force")


def _write(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
    except FileExistsError:
        raise WirevetError(f"cannot write to {folder}: it is not a folder") from None
    except OSError as error:
        raise WirevetError(f"cannot write to {folder}: {error.strerror}") from None
