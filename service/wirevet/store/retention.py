"""Keeping the store within its age and its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wirevet.store.database import Database, Row

# Of the size limit. What is left is for health, and for the database's own log.
_SHARES = {"accepted": 0.45, "quarantine": 0.25, "batches": 0.08, "tallies": 0.04, "history": 0.04}
_SUMMARY_ROW_BYTES = 500
_PAGE_BYTES = 4096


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


def counter(database: Database, name: str) -> int:
    return int(database.value("SELECT value FROM counters WHERE name = ?", name) or 0)


def set_counter(database: Database, name: str, value: int) -> None:
    database.run(
        """INSERT INTO counters VALUES (?, ?)
           ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        name,
        value,
    )


def append(database: Database, table: str, rows: Sequence[Row], retention: Retention) -> None:
    """Give each row its id, and drop the oldest rows that no longer have room."""
    if not rows:
        return
    position, numbered = counter(database, table), []
    for row in rows:
        position += _footprint(row)
        numbered.append((position, *row))
    database.run(f"DELETE FROM {table} WHERE id < ?", position - retention.room(table))
    database.run_many(f"INSERT INTO {table} VALUES (?{', ?' * len(rows[0])})", numbered)
    set_counter(database, table, position)


def prune(database: Database, retention: Retention, now: float) -> None:
    oldest = now - retention.seconds
    for table in ("accepted", "quarantine", "batches"):
        # Ids follow time, so the search ends at the first row that may stay.
        first = database.value(f"SELECT id FROM {table} WHERE at >= ? ORDER BY id LIMIT 1", oldest)
        end = counter(database, table) + 1
        limit = max(first or end, end - 1 - retention.room(table))
        database.run(f"DELETE FROM {table} WHERE id < ?", limit)
    for table in ("tallies", "history"):
        room = retention.room(table) // _SUMMARY_ROW_BYTES
        beyond = database.value(f"SELECT at FROM {table} ORDER BY at DESC LIMIT 1 OFFSET ?", room)
        database.run(f"DELETE FROM {table} WHERE at <= ?", max(oldest, beyond or 0))


def _footprint(row: Sequence[Any]) -> int:
    """An upper bound: a row can waste as much of its last page as it fills."""
    size = sum(len(each) if isinstance(each, bytes | str) else 8 for each in row)
    return 64 + size + min(size, _PAGE_BYTES)
