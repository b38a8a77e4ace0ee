"""Keeping the store within its age and its size, at the cost of the sources that fill it.

A writer notes in `growth` what each commit adds, and so updates no row that another could hold.
Whoever has the housekeeping lock moves those notes into `usage`, and deletes by that.
"""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wirevet.store.database import Database, Row, marks

HOUSEKEEPING = "housekeeping"
"""The lock under which rows of the fair tables are changed or deleted."""

FAIR_TABLES = ("accepted", "quarantine", "receipts")
"""Each has `id`, `at`, `source` and `size`, and an index that starts with source and time."""
_PERIODIC_TABLES = {
    "tallies": ("hour", 3600),
    "history": ("minute", 60),
    "source_history": ("minute", 60),
}
"""Each has `at`, and a key that starts with this column, which counts periods of these seconds."""

# Of the size limit. What is left is for health, and for the database's own log.
_SHARES = {
    "accepted": 0.45,
    "quarantine": 0.25,
    "receipts": 0.08,
    "tallies": 0.04,
    "history": 0.04,
    "source_history": 0.02,
    "drift": 0.04,
}
_SUMMARY_ROW_BYTES = 500
_ROW_BYTES = 110
_PAGE_BYTES = 4096
_IDS_A_STATEMENT = 500
_LARGEST_SOURCES = 1000

Growth = Counter[tuple[str, str]]
"""Bytes by table and source."""


@dataclass(frozen=True)
class Retention:
    seconds: float
    size: int

    def room(self, table: str) -> int:
        return int(self.size * _SHARES[table])

    def fits(self, table: str, body: bytes) -> bool:
        """One row may not push out all the others."""
        return len(body) <= self.room(table) // 2


UNLIMITED = Retention(math.inf, 2**60)


def footprint(source: str, size: int) -> int:
    """With its indexes. A row can waste as much of its last page as it fills."""
    return _ROW_BYTES + 2 * len(source) + size + min(size, _PAGE_BYTES)


def footprint_sql(size: str) -> str:
    waste = f"CASE WHEN {size} < {_PAGE_BYTES} THEN {size} ELSE {_PAGE_BYTES} END"
    return f"{_ROW_BYTES} + 2 * length(source) + {size} + {waste}"


def note_growth(database: Database, growth: Growth) -> None:
    if growth:
        database.insert("growth (body)", [(json.dumps(list(growth.items())).encode(),)])


def prune(database: Database, retention: Retention, now: float, most_rows: int) -> bool:
    """Deletes up to `most_rows` from each fair table. True if there may be more to delete."""
    _take_in_growth(database)
    oldest, is_behind = now - retention.seconds, False
    for table in FAIR_TABLES:
        left = most_rows - _drop_old(database, table, oldest, most_rows)
        is_behind |= _drop_excess(database, table, retention.room(table), left) == left
    for table, (period, seconds) in _PERIODIC_TABLES.items():
        database.run(
            f"DELETE FROM {table} WHERE {period} <= ? AND at <= ?",
            *(int(max(oldest, 0) // seconds), oldest),
        )
        beyond = database.value(
            f"SELECT {period} FROM {table} ORDER BY {period} DESC LIMIT 1 OFFSET ?",
            retention.room(table) // _SUMMARY_ROW_BYTES,
        )
        if beyond is not None:  # replicas are still adding to the current period
            finished = int((now - 60) // seconds) - 1
            database.run(f"DELETE FROM {table} WHERE {period} <= ?", min(beyond, finished))
    return is_behind


def delete_some(database: Database, table: str, where: str, *parameters: Any) -> int:
    """Of a fair table, a bounded number of rows. Returns how many."""
    sql = f"SELECT id, source, size FROM {table} WHERE {where} LIMIT 5000"
    if rows := database.run(sql, *parameters):
        _take_in_growth(database)
    return _delete(database, table, rows)


def _take_in_growth(database: Database) -> None:
    """By id, not by range: a lower id may yet be committed."""
    notes, growth = database.run("SELECT id, body FROM growth"), Growth()
    for _, body in notes:
        for (table, source), size in json.loads(body):
            growth[table, source] += size
    _delete_ids(database, "growth", notes)
    _add_usage(database, growth)


def _add_usage(database: Database, growth: Growth) -> None:
    database.insert(
        "usage",
        [(*key, size) for key, size in growth.items()],
        "ON CONFLICT (kind, source) DO UPDATE SET size = usage.size + excluded.size",
    )
    emptied = [key for key, size in growth.items() if size < 0]
    database.run_many("DELETE FROM usage WHERE kind = ? AND source = ? AND size = 0", emptied)


def _drop_old(database: Database, table: str, oldest: float, most_rows: int) -> int:
    dropped = 0
    for (source,) in database.run(
        f"""SELECT source FROM usage
            WHERE kind = ? AND (SELECT min(at) FROM {table} WHERE source = usage.source) < ?
            LIMIT ?""",
        *(table, oldest, most_rows),
    ):
        ids = f"SELECT id FROM {table} WHERE source = ? AND at < ? ORDER BY at LIMIT ?"
        dropped += _delete_of(database, table, source, ids, oldest, most_rows - dropped)[0]
        if dropped == most_rows:
            break
    return dropped


def _drop_excess(database: Database, table: str, room: int, most_rows: int) -> int:
    """The largest sources lose their oldest rows, down to a common level."""
    excess = int(database.value("SELECT sum(size) FROM usage WHERE kind = ?", table) or 0) - room
    if excess <= 0:
        return 0
    largest = database.run(
        "SELECT source, size FROM usage WHERE kind = ? ORDER BY size DESC LIMIT ?",
        *(table, _LARGEST_SOURCES),
    )
    level, dropped = _level([size for _, size in largest], excess), 0
    order = "at" if table == "receipts" else "at, id"
    oldest_ids = f"""
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY at, id) - size AS size_before
            FROM (SELECT id, at, size FROM {table} WHERE source = ? ORDER BY {order} LIMIT ?) AS old
        ) AS summed WHERE size_before < ?"""
    for source, size in largest:
        wanted = min(size - level, excess)
        if wanted <= 0 or dropped == most_rows:
            break
        limit = min(most_rows - dropped, wanted // _ROW_BYTES + 1)
        with database.making_room():
            count, freed = _delete_of(database, table, source, oldest_ids, limit, wanted)
        dropped, excess = dropped + count, excess - freed
    return dropped


def _level(descending: list[int], excess: int) -> int:
    """The size to which the largest must be cut, to free `excess` between them."""
    held = 0
    for count, size in enumerate(descending, 1):
        held += size
        level = (held - excess) // count
        if count == len(descending) or level >= descending[count]:
            break
    return max(level, 0)


def _delete_of(
    database: Database, table: str, source: str, ids: str, *parameters: Any
) -> tuple[int, int]:
    """How many rows went, and their size. `ids` is a query whose first parameter is the source."""
    count, size = database.delete_sized(table, f"id IN ({ids})", source, *parameters)
    _add_usage(database, Growth({(table, source): -size} if count else {}))
    return count, size


def _delete(database: Database, table: str, rows: Sequence[Row]) -> int:
    freed = Growth()
    for _, source, size in rows:
        freed[table, source] -= size
    _delete_ids(database, table, rows)
    _add_usage(database, freed)
    return len(rows)


def _delete_ids(database: Database, table: str, rows: Sequence[Row]) -> None:
    for start in range(0, len(rows), _IDS_A_STATEMENT):
        ids = [row[0] for row in rows[start : start + _IDS_A_STATEMENT]]
        database.run(f"DELETE FROM {table} WHERE id IN ({marks(ids)})", *ids)
