"""`wirevet contract init`"""

import re
import shlex
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.authoring import writing
from wirevet.authoring.init import Mode, model_schema, starter_from
from wirevet.cli import options
from wirevet.cli.contract import new_options
from wirevet.contracts.schema.references import References, read_json
from wirevet.contracts.schema.validate import Schema
from wirevet.text.quoting import printable

_MODEL = re.compile(r".+:[\w.]+")


@click.command("init", short_help="Start a contract from a JSON Schema or a Pydantic model.")
@click.argument("source", metavar="SCHEMA_FILE|MODULE:CLASS")
@new_options.name("the file's or the class's")
@new_options.out
@new_options.force
@click.option(
    "--mode",
    type=click.Choice(["validation", "serialization"]),
    default="validation",
    show_default=True,
    help="For a model: whether the contract is for what it reads, or for what it writes.",
)
@options.references
@options.config
def command(
    source: str,
    name: str | None,
    out: Path | None,
    force: bool,
    mode: Mode,
    ref: References,
    settings: Settings,
) -> None:
    """Start a contract from a JSON Schema, or from a Pydantic model such as app.events:Order.

    A model's module is imported from the current folder or the environment. It can also be named
    by its file, as in app/events.py:Order.
    """
    path, notes = Path(source), list[str]()
    if path.suffix == ".py":
        raise click.UsageError(f"name the model too, as in {printable(source)}:Order")
    if path.exists() or not _MODEL.fullmatch(source):
        written, stem = read_json(path), path.name.partition(".")[0]
        schema = Schema.from_file(path, references=ref)
    else:
        (written, notes), stem = model_schema(source, mode), source.rpartition(":")[2].lower()
        schema = Schema(written, label=source)
    name = name or writing.name_from(stem)
    out = out or Path("contracts", name)
    contract = starter_from(schema, written, name)
    writing.refuse_to_hide(out, name)
    if not force:
        writing.refuse_to_overwrite(out, reversed(contract.files))
    writing.write_files(out, contract.files)
    print(f"Wrote {printable(str(out))}.")
    for note in notes + contract.notes:
        print(f"  {note}")
    check = shlex.join(["wirevet", "check", "--contracts", str(out), "--contract", name])
    print(f"\nLook it over, then run:\n  {printable(check)} FILE")
