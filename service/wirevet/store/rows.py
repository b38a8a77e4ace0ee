"""The rows that messages leave in the store: values, rejected messages, and counts."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from wirevet.model.records import PendingRecords, Rejection
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Finding
from wirevet.store.database import Database, Row
from wirevet.store.retention import Growth, Retention, footprint, note_growth
from wirevet.text.secrets import mask_secrets

STATUSES = ("accepted", "rejected", "ignored")
FINDING = "finding "
"""In `tallies`, what is counted is a status, or this and a code."""
OTHER_PATHS = b"*"

_MOST_PATHS = 20
_MOST_PATHS_A_WRITE = 500
_METADATA_BYTES = 4096
_PATH_CHARACTERS = 200
_INDEX = re.compile(r"/\d+(?=/|\Z)")
_NOT_TEXT = {int, float, bool, type(None)}
_COLUMNS = {
    "accepted": "accepted (at, source, size, release, contract, names, body)",
    "quarantine": "quarantine (at, source, size, release, contract, verdict, body)",
    "receipts": "receipts (at, source, size, id, progress)",
}
_ADD_TO_TALLY = """
    ON CONFLICT (hour, source, contract, what, path, version, release, replica) DO UPDATE SET
        count = tallies.count + excluded.count,
        at = CASE WHEN excluded.at > tallies.at THEN excluded.at ELSE tallies.at END,
        example = coalesce(excluded.example, tallies.example)"""


def dump(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # an integer beyond 64 bits
        return json.dumps(value).encode()


def serialise_values(records: PendingRecords) -> None:
    """Arrays and objects become JSON text now rather than later. What is stored is the same."""
    records.rows = [
        tuple(dump(each).decode() if type(each) in (list, dict) else each for each in row)
        for row in records.rows
    ]


def counted_path(path: str) -> str:
    """The elements of an array count under one path."""
    return mask_secrets(_INDEX.sub("/*", path)[:_PATH_CHARACTERS])


class Counted(NamedTuple):
    """What a row of `tallies` counts, for a source and its release in an hour."""

    contract: str
    what: str
    path: bytes = b""
    version: int = 0


@dataclass
class Rows:
    """What one source adds at one time, masked and serialised. Make it outside a transaction."""

    source: str
    at: float
    release: str = ""
    inserts: list[tuple[str, Row]] = field(default_factory=list)
    """Each with its table. A row starts with its time, its source and its footprint."""
    counts: list[tuple[Counted, int, bytes | None]] = field(default_factory=list)
    """Each with its number, and for a finding an example."""

    def add(self, updates: Iterable[SummaryUpdate], retention: Retention) -> None:
        for update in updates:
            contract, records = update.contract, update.records
            if not records:
                continue
            if records.rows:
                columns = b"[%b]" % b",".join(map(_dump_column, zip(*records.rows, strict=True)))
                if retention.fits("accepted", columns):
                    self._insert("accepted", contract, dump(records.names), columns)
            for rejection in records.rejections:
                record = _quarantined(rejection, records, update.stream is not None, retention)
                self._insert("quarantine", contract, *record)
            rejected = Counter(each.verdict.version or 0 for each in records.rejections)
            versions = {"accepted": records.versions, "rejected": rejected}
            for status in STATUSES:
                left = getattr(records.counts, status)
                for version, count in versions.get(status, {}).items():
                    if version:
                        self.count_status(contract, status, count, version)
                        left -= count
                self.count_status(contract, status, left)
            for count, finding in _first_paths(records.paths.values()):
                self.count_finding(contract, finding, count)

    def add_receipt(self, digest: bytes, progress: bytes | None) -> None:
        size = footprint(self.source, len(progress or b""))
        self.inserts.append(("receipts", (self.at, self.source, size, digest, progress)))

    def count_status(self, contract: str, status: str, count: int, version: int = 0) -> None:
        if count:
            self.counts.append((Counted(contract, status, version=version), count, None))

    def count_finding(self, contract: str, finding: Finding, count: int) -> None:
        path = counted_path(finding.path).encode(errors="replace")
        counted = Counted(contract, FINDING + finding.code, path)
        self.counts.append((counted, count, dump(finding.to_dict()) if count > 0 else None))

    def _insert(self, table: str, contract: str, about: bytes, body: bytes | None) -> None:
        size = footprint(self.source, len(about) + len(body or b""))
        row = (self.at, self.source, size, self.release, contract, about, body)
        self.inserts.append((table, row))


class RowWriter:
    """Writes one replica's rows, with one statement for each table in a commit."""

    def __init__(self, database: Database, replica: str) -> None:
        self._database = database
        self._replica = replica
        self._named: set[Row] = set()
        self._hour = 0
        self._paths: dict[tuple[str, str, str], set[bytes]] = {}

    def write(self, additions: Iterable[tuple[str, Rows]]) -> Growth:
        """Each addition comes with the name that its source counts under."""
        tables: dict[str, list[Row]] = {table: [] for table in _COLUMNS}
        tallies: dict[Row, tuple[int, float, bytes | None]] = {}
        growth = Growth()
        for name, rows in additions:
            for table, row in rows.inserts:
                tables[table].append(row)
                growth[table, rows.source] += row[2]
            hour = int(rows.at // 3600)
            for counted, count, example in rows.counts:
                key = (hour, name, *self._bounded(hour, name, counted), rows.release, self._replica)
                before = tallies.get(key, (0, 0, None))
                tallies[key] = before[0] + count, max(before[1], rows.at), example or before[2]
        for table, inserts in tables.items():
            self._database.insert(_COLUMNS[table], inserts)
        self._database.insert("tallies", [k + each for k, each in tallies.items()], _ADD_TO_TALLY)
        self._name_values({row[4:6] for row in tables["accepted"]} - self._named)
        note_growth(self._database, growth)
        return growth

    def reset(self) -> None:
        """When the store may lack what was written before."""
        self._named.clear()

    def _name_values(self, new: set[Row]) -> None:
        """So that a view knows its columns without reading its rows."""
        sql = "SELECT 1 FROM value_names WHERE contract = ? AND names = ?"
        self._database.insert("value_names", [r for r in new if not self._database.run(sql, *r)])
        self._named |= new

    def _bounded(self, hour: int, source: str, counted: Counted) -> Counted:
        """A producer chooses its keys, so only a code's first few paths in an hour get a row."""
        if not counted.path:
            return counted
        if hour != self._hour:
            self._hour, self._paths = hour, {}
        paths = self._paths.setdefault((source, counted.contract, counted.what), set())
        if len(paths) < _MOST_PATHS:
            paths.add(counted.path)
        return counted if counted.path in paths else counted._replace(path=OTHER_PATHS)


def _first_paths(counted: Iterable[tuple[int, Finding]]) -> list[tuple[int, Finding]]:
    """Bounds the work left for the transaction: a code's later paths count as one."""
    seen, first, others = Counter[str](), [], dict[str, tuple[int, Finding]]()
    for count, finding in counted:
        seen[finding.code] += 1
        if seen[finding.code] <= _MOST_PATHS_A_WRITE:
            first.append((count, finding))
        else:
            others[finding.code] = others.get(finding.code, (0,))[0] + count, finding
    return first + [(n, each._replace(path=OTHER_PATHS.decode())) for n, each in others.values()]


def _quarantined(
    rejection: Rejection, records: PendingRecords, in_stream: bool, retention: Retention
) -> tuple[bytes, bytes | None]:
    verdict, raw, metadata, is_redacted = rejection
    body, is_masked = None, False
    if raw is not None and retention.fits("quarantine", raw):
        text = raw.decode("latin-1")
        is_masked = (masked := mask_secrets(text)) != text
        body = masked.encode("latin-1") if is_masked else raw
    record = {
        "line": verdict.line,
        "version": verdict.version,
        "tallied_as": verdict.version or 0,  # absent in format 1, which did not count by version
        "findings": [finding.to_dict() for finding in verdict.findings],
        "in_stream": in_stream,
        "masked": is_masked,
        "table": None if is_redacted else records.table,
    }
    if is_redacted:
        record |= {"masked": True, "redacted": True}
    if metadata:
        record["metadata"] = _kept_metadata(metadata)
    return dump(record), body


def _kept_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Only what is short, since thousands of rejections may repeat one resource."""
    return {
        name: _masked_within(value)
        for name, value in metadata.items()
        if value is not None and _is_short(value)
    }


def _is_short(value: Any) -> bool:
    room, pending = _METADATA_BYTES, [value]
    while pending and room >= 0:
        value = pending.pop()
        room -= 8 + (len(value) if type(value) in (str, list, dict) else 0)
        if room >= 0 and type(value) in (list, dict):
            pending += [*value, *value.values()] if type(value) is dict else value
    return room >= 0


def _masked_within(value: Any) -> Any:
    if type(value) in _NOT_TEXT:
        return value
    text = dump(value).decode()
    return value if (masked := mask_secrets(text)) == text else json.loads(masked)


def _dump_column(column: tuple[Any, ...]) -> bytes:
    if type(column[0]) in _NOT_TEXT:  # searching the JSON is quicker than asking each for its type
        plain = dump(column)
        if plain.rfind(b"[") == 0 and b'"' not in plain and b"{" not in plain:
            return plain
    is_text = set(map(type, column)) <= {str, type(None)}
    if is_text and all(mask_secrets(each) == each for each in set(column) if each):
        return dump(column)
    return dump([_masked_value(each) for each in column])


def _masked_value(value: Any) -> Any:
    """An array or an object becomes JSON text, as it will be in SQL."""
    if type(value) in _NOT_TEXT:
        return value
    return mask_secrets(value if type(value) is str else dump(value).decode())
