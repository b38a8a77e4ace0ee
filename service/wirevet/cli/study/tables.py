"""Reading the table that a study command names."""

import sys

from wirevet.cli.inputs import Inputs
from wirevet.contracts.catalog import Catalog
from wirevet.studies.table import StudyTable, parse_table


def read_table(file: str, encoding: str | None, catalog: Catalog | None = None) -> StudyTable:
    inputs = Inputs([file], encoding)
    data = b"".join(piece for _, pieces in inputs for piece in pieces)
    inputs.raise_failure()
    table = parse_table(file, data, catalog)
    for finding in table.findings:
        print(f"wirevet: {finding.severity}: {table.label}: {finding.message}", file=sys.stderr)
    return table
