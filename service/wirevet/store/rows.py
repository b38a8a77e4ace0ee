"""The rows that messages leave in the store: values, rejected messages, and counts."""

import json
from collections import Counter
from typing import Any

import orjson

from wirevet.model.records import PendingRecords, Rejection
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Finding
from wirevet.store.database import Database, Row
from wirevet.store.retention import Retention, append
from wirevet.text.secrets import mask_secrets

STATUSES = ("accepted", "rejected", "ignored")
FINDING = "finding "
"""In `tallies`, what is counted is a status, or this and a code."""

_NOT_TEXT = {int, float, bool, type(None)}
_ADD_TO_TALLY = """
    INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (hour, source, contract, what) DO UPDATE SET
        count = tallies.count + excluded.count,
        at = CASE WHEN excluded.at > tallies.at THEN excluded.at ELSE tallies.at END,
        example = coalesce(excluded.example, tallies.example)"""


def dump(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # an integer beyond 64 bits
        return json.dumps(value).encode()


class Records:
    """Gathers the rows of one commit."""

    def __init__(self, retention: Retention) -> None:
        self._retention = retention
        self._accepted: list[Row] = []
        self._quarantined: list[Row] = []
        self._counts: Counter[tuple[int, str, str, str]] = Counter()
        self._newest: dict[tuple[int, str, str, str], tuple[float, Finding | None]] = {}

    def add(self, source: str, counted_as: str, at: float, update: SummaryUpdate) -> None:
        contract, records = update.contract, update.records
        if not records:
            return
        if records.rows:
            columns = dump([_masked(column) for column in zip(*records.rows, strict=True)])
            if self._retention.fits("accepted", columns):
                names = dump(records.names)
                self._accepted.append((at, source, contract, names, columns))
        for rejection in records.rejections:
            record = self._quarantine_record(rejection, records, update.stream is not None)
            self._quarantined.append((at, source, contract, *record))
        for status in STATUSES:
            self.count(counted_as, contract, at, status, getattr(records.counts, status))
        for code, count in records.findings.items():
            self.count(counted_as, contract, at, FINDING + code, count, records.examples[code])

    def count(
        self,
        source: str,
        contract: str,
        at: float,
        what: str,
        count: int,
        example: Finding | None = None,
    ) -> None:
        if count:
            key = (int(at // 3600), source, contract, what)
            self._counts[key] += count
            self._newest[key] = at, example

    def write(self, database: Database) -> None:
        append(database, "accepted", self._accepted, self._retention)
        append(database, "quarantine", self._quarantined, self._retention)
        tallies = [
            (*key, self._counts[key], at, example and dump(example.to_dict()))
            for key, (at, example) in self._newest.items()
        ]
        database.run_many(_ADD_TO_TALLY, tallies)

    def _quarantine_record(
        self, rejection: Rejection, records: PendingRecords, in_stream: bool
    ) -> tuple[bytes, bytes | None]:
        verdict, raw = rejection
        is_whole = verdict.findings[-1].code != "too_large" or raw
        body = None
        if is_whole and self._retention.fits("quarantine", raw):
            body = mask_secrets(raw.decode("latin-1")).encode("latin-1")
        record = {
            "line": verdict.line,
            "version": verdict.version,
            "findings": [finding.to_dict() for finding in verdict.findings],
            "in_stream": in_stream,
            "masked": body is not None and body != raw,
            "table": records.table,
        }
        return dump(record), body


def _masked(column: tuple[Any, ...]) -> Any:
    types = set(map(type, column))
    if types <= _NOT_TEXT:
        return column
    if types == {str} and all(mask_secrets(each) == each for each in set(column)):
        return column
    return [_masked_value(each) for each in column]


def _masked_value(value: Any) -> Any:
    """An array or an object becomes JSON text, as it will be in SQL."""
    if type(value) in _NOT_TEXT:
        return value
    return mask_secrets(value if type(value) is str else dump(value).decode())
