"""Exporting the envelope as envelope.csv and as JSON."""

import math
from decimal import Decimal
from pathlib import Path
from typing import Any

from wirevet.studies.envelope.grading import GradedRow
from wirevet.studies.envelope.verdict import Envelope
from wirevet.studies.envelope.wording import notes
from wirevet.studies.table import write_csv
from wirevet.text.numbers import shortest


def record(
    envelope: Envelope, row: GradedRow, columns: dict[str, str] | None = None
) -> dict[str, Any]:
    """A row under these columns, or the plan's. One that the trials' table lacks is null."""
    trials = envelope.trials

    def value(source: str) -> Any:
        if source in row.results:
            return _rounded(row[source])
        return trials.column(source)[row.representative] if trials.find(source) else None

    sources = columns or envelope.plan.columns
    return {name: _whole(value(source)) for name, source in sources.items()}


def write_rows(envelope: Envelope, path: Path) -> None:
    rows = (list(map(_cell, record(envelope, row).values())) for row in envelope.rows)
    write_csv(path, list(envelope.plan.columns), rows)


def write_comparisons(envelope: Envelope, path: Path) -> None:
    rows = _comparisons(envelope)
    write_csv(path, list(rows[0]), (list(map(_cell, row.values())) for row in rows))


def _comparisons(envelope: Envelope) -> list[dict[str, Any]]:
    return [
        _identity(row) | {name: _whole(_rounded(x)) for name, x in each._asdict().items()}
        for row in envelope.rows
        for each in row.comparisons
    ]


def _identity(row: GradedRow) -> dict[str, Any]:
    return {"cell_id": row["cell_id"], "mode": row["mode"]}


def as_json(envelope: Envelope) -> dict[str, Any]:
    def first(rows: list[GradedRow]) -> dict[str, Any] | None:
        return record(envelope, rows[0]) if rows else None

    return {
        "verdict": envelope.verdict,
        "counts": {
            "trials": len(envelope.trials.table.lines),
            "cells": len(envelope.trials.labels),
            "envelope_rows": len(envelope.rows),
            "candidate_rows": len(envelope.candidates),
            "failure_rows": len(envelope.failures),
            "comparisons": len(envelope.comparisons),
        },
        "worst": first(envelope.failures),
        "best": first(envelope.candidates),
        "corrected": [
            _identity(row) | {"p": p, "adjusted_p": adjusted_p, "survives": survives}
            for row, p, adjusted_p, survives in map(envelope.correction, envelope.candidates)
        ],
        "uncitable": [
            _identity(row) | {"reasons": row.uncitable} for row in envelope.rows if row.uncitable
        ],
        "min_seeds": envelope.plan.min_seeds,
        "too_few_seeds": list(map(_identity, envelope.lacking_seeds)),
        "across": [
            each._asdict()
            | {"decides": envelope.plan.across[each.gate].decides}
            | {"held": [row["cell_id"] for row in each.held]}
            | {"missed": [row["cell_id"] for row in each.missed]}
            for each in envelope.across
        ],
        "retired": [each._asdict() for each in envelope.retired],
        "remarks": [_identity(x) | {"text": text} for x in envelope.rows for text in x.remarks],
        "comparisons": _comparisons(envelope),
        "unpaired": [each._asdict() for each in envelope.unpaired],
        "duplicates": [each._asdict() for each in envelope.trials.duplicates],
        "notes": list(notes(envelope)),
        "rows": [record(envelope, row) for row in envelope.rows],
    }


def _rounded(value: Any) -> Any:
    """To six decimals, with a half going up."""
    return math.floor(value * 1e6 + 0.5) / 1e6 if type(value) is float else value


def _whole(value: Any) -> Any:
    return (
        int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value
    )


def _cell(value: Any) -> object:
    if type(value) is bool:
        return "true" if value else "false"
    return Decimal(shortest(value)) if type(value) is float else value
