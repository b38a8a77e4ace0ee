"""Reading the table that a study command names, and writing its output."""

import sys
from collections.abc import Iterable
from pathlib import Path

from wirevet.cli.inputs import Inputs
from wirevet.contracts.catalog import Catalog
from wirevet.model.errors import WirevetError
from wirevet.studies.table import StudyTable, parse_table
from wirevet.text.quoting import printable


def read_table(file: str, encoding: str | None, catalog: Catalog | None = None) -> StudyTable:
    inputs = Inputs([file], encoding)
    data = b"".join(piece for _, pieces in inputs for piece in pieces)
    inputs.raise_failure()
    table = parse_table(file, data, catalog)
    for finding in table.findings:
        print(f"wirevet: {finding.severity}: {table.label}: {finding.message}", file=sys.stderr)
    return table


def write_output(path: Path, text: str, inputs: Iterable[str]) -> None:
    if path.resolve() in [Path(each).resolve() for each in inputs]:
        raise WirevetError(f"writing {printable(str(path))} would overwrite an input")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        raise WirevetError(f"cannot write {printable(str(path))}: {error.strerror}") from None
