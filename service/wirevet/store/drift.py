"""Drift in the store: a row for each source and contract, which any replica may advance.

A replica reads a row, compares its samples outside any transaction, and writes the row back only if
its revision is still the same. So no replica waits for another's comparisons.
"""

import secrets
import zlib
from typing import Any, NamedTuple

import orjson

from wirevet.health.drift.releases import Releases
from wirevet.health.drift.status import ReleaseStatus
from wirevet.health.drift.tracking import Tracker
from wirevet.model.drift import Change
from wirevet.store.database import Database
from wirevet.store.retention import Retention

LOCK = "drift"
"""Hold it to call `save` and `prune`."""


class Key(NamedTuple):
    source: str
    contract: str


class DriftRow(NamedTuple):
    revision: int = 0
    """0 if there is no row. Random, since a forgotten source can come back."""
    at: float = 0
    status: bytes = b""
    body: bytes = b""

    def releases(self) -> Releases:
        saved = orjson.loads(zlib.decompress(self.body)) if self.body else []
        return Releases({each["release"]: Tracker.from_json(each) for each in saved})

    @classmethod
    def of(cls, key: Key, releases: Releases) -> "DriftRow":
        trackers = releases.trackers.values()
        return cls(
            1 + secrets.randbits(62),
            max((each.seen for each in trackers), default=0),
            orjson.dumps(releases.statuses(*key)),
            zlib.compress(orjson.dumps([each.to_json() for each in trackers]), 1),
        )


Statuses = dict[Key, tuple[int, list[ReleaseStatus]]]
"""Each with its row's revision."""

_WHERE = "WHERE source = ? AND contract = ?"


def load(database: Database, key: Key) -> DriftRow:
    with database.transaction(write=False):
        rows = database.run(f"SELECT revision, at, status, body FROM drift {_WHERE}", *key)
    return DriftRow(*rows[0]) if rows else DriftRow()


def save(database: Database, key: Key, revision: int, row: DriftRow) -> bool:
    """False if the stored row is no longer of that revision."""
    if not revision:
        sql = "INSERT INTO drift VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        return bool(database.change(sql, *key, *row))
    sql = f"UPDATE drift SET revision = ?, at = ?, status = ?, body = ? {_WHERE} AND revision = ?"
    return bool(database.change(sql, *row, *key, revision))


def statuses(database: Database, known: Statuses) -> Statuses:
    """Reads only those that have changed."""
    found: Statuses = {}
    with database.transaction(write=False):
        for source, contract, revision in database.run(
            "SELECT source, contract, revision FROM drift"
        ):
            key = Key(source, contract)
            if key in known and known[key][0] == revision:
                found[key] = known[key]
            else:
                saved = orjson.loads(database.value(f"SELECT status FROM drift {_WHERE}", *key))
                found[key] = revision, list(map(_status, saved))
    return found


def prune(database: Database, retention: Retention, now: float) -> list[Key]:
    """Returns those that went for lack of room: the ones that have been silent longest."""
    database.run("DELETE FROM drift WHERE at < ?", max(now - retention.seconds, 0))
    room, excess = retention.room("drift"), []
    for source, contract, size in database.run(
        "SELECT source, contract, length(status) + length(body) FROM drift ORDER BY at DESC"
    ):
        if size > room:
            excess.append(Key(source, contract))
        else:
            room -= size
    database.run_many(f"DELETE FROM drift {_WHERE}", excess)
    return excess


def _status(saved: dict[str, Any]) -> ReleaseStatus:
    changes = [(Change(**change), at) for change, at in saved.pop("changes")]
    return ReleaseStatus(**saved, changes=changes)
