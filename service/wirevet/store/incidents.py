"""Incidents in the store. Any replica may change them, but only from their newest state."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from wirevet.health.incidents import Changes, closed, resolutions
from wirevet.health.policy import matches
from wirevet.model.incidents import Incident, TrackedIncident
from wirevet.store import outbox
from wirevet.store.codec import decode, encode
from wirevet.store.database import Database, marks
from wirevet.store.mutes import read_mutes

DEFAULT_CLOSED = 100

_LOCK = "incidents"


class IncidentFilter(NamedTuple):
    id: str = ""
    source: str = ""
    indicator: str = ""
    most_closed: int = DEFAULT_CLOSED


class Listing(NamedTuple):
    incidents: list[Incident]
    """The open ones, then the closed; of each, the newest first."""
    closed_omitted: int

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"incidents": [each.to_dict() for each in self.incidents]}


class OpenIncidents:
    """One replica's copy of the open incidents. One thread at a time may call it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows: dict[str, tuple[int, TrackedIncident]] = {}
        self.revision = -1

    @property
    def all(self) -> list[TrackedIncident]:
        return [each for _, each in self._rows.values()]

    def refresh(self) -> bool:
        """True if another writer has changed them. It decodes only the changed ones."""
        run = self._database.run
        with self._database.transaction(write=False):
            if (revision := _revision(self._database)) == self.revision:
                return False
            sql = "SELECT id, revision FROM incidents WHERE closed_at IS NULL"
            rows: dict[str, int] = dict(run(sql))
            kept = {id: row for id, row in self._rows.items() if rows.get(id) == row[0]}
            if stale := [rows[id] for id in rows.keys() - kept.keys()]:
                sql = "SELECT id, body FROM incidents WHERE closed_at IS NULL AND revision >= ?"
                kept |= {id: (rows[id], decode(body)) for id, body in run(sql, min(stale))}
        self._rows, self.revision = kept, revision
        return True

    def commit(self, changes: Changes) -> bool:
        """False, with nothing done, if another writer was faster."""
        database = self._database
        with database.transaction(write=True):
            if not database.try_lock(_LOCK) or _revision(database) != self.revision:
                return False
            revision = _write(database, changes)
        rows = self._rows | {each.incident.id: (revision, each) for each in changes.incidents}
        self._rows = {id: row for id, row in rows.items() if row[1].incident.closed_at is None}
        self.revision = revision
        return True


def add(database: Database, changes: Changes) -> bool:
    """Incidents that began outside the store. False, with nothing done, if the lock is taken."""
    with database.transaction(write=True):
        return bool(database.try_lock(_LOCK) and _write(database, changes))


def forget(database: Database, source: str, now: float) -> bool:
    """A receiver that has heard of an open incident hears that it is over."""
    with database.transaction(write=True):
        database.lock(_LOCK)
        sql = "SELECT body FROM incidents WHERE closed_at IS NULL AND source = ?"
        ended = [closed(decode(x), "forgotten", now) for (x,) in database.run(sql, _key(source))]
        _write(database, Changes([], [note for each in ended for note in resolutions(each)]))
        return bool(database.change("DELETE FROM incidents WHERE source = ?", _key(source)))


def prune(database: Database, oldest: float, most_closed: int) -> None:
    """Call it in a write transaction. Open incidents always stay."""
    sql = """SELECT closed_at FROM incidents WHERE closed_at > ?
             ORDER BY closed_at DESC LIMIT 1 OFFSET ?"""
    beyond = database.value(sql, oldest, most_closed)
    database.run("DELETE FROM incidents WHERE closed_at <= ?", beyond or oldest)


def listing(database: Database, wanted: IncidentFilter, now: float) -> Listing:
    if not re.fullmatch(r"[0-9a-f]*", wanted.id):
        return Listing([], 0)
    with database.transaction(write=False):
        among: dict[str, list[Any]] = {
            "id": [wanted.id] if wanted.id else [],
            "source": _keys(database, "source", wanted.source),
            "indicator": _keys(database, "indicator", wanted.indicator),
        }
        values = list(chain(*among.values()))
        where = "".join(f" AND {name} IN ({marks(each)})" for name, each in among.items() if each)
        open_rows = f"FROM incidents WHERE closed_at IS NULL{where}"
        closed_rows = f"FROM incidents WHERE closed_at IS NOT NULL{where}"
        mutes = read_mutes(database).at(now)
        still_open = _incidents(database.run(f"SELECT body {open_rows}", *values))
        sql = f"SELECT body {closed_rows} ORDER BY closed_at DESC, id LIMIT ?"
        past = _incidents(database.run(sql, *values, wanted.most_closed))
        omitted = database.value(f"SELECT count(*) {closed_rows}", *values) - len(past)
    still_open.sort(key=lambda each: (-each.opening.at, each.source, each.indicator, each.id))
    marked = [replace(x, muted=bool(mutes.covering(x.source, x.indicator))) for x in still_open]
    return Listing(marked + past, omitted)


def _keys(database: Database, column: str, pattern: str) -> list[bytes]:
    """The name itself, and those that it matches as a mute's pattern would."""
    if not re.search(r"[*?[,]", pattern):
        return [_key(pattern)] if pattern else []
    held = database.run(f"SELECT DISTINCT {column} FROM incidents")
    return [_key(pattern), *(key for (key,) in held if matches(key.decode(), pattern))]


def _incidents(rows: Collection[tuple[bytes]]) -> list[Incident]:
    return [decode(body).incident for (body,) in rows]


def _revision(database: Database) -> int:
    return int(database.value("SELECT value FROM counters WHERE name = 'incidents'") or 0)


def _write(database: Database, changes: Changes) -> int:
    revision = _revision(database) + 1
    database.insert(
        "counters",
        [("incidents", revision)],
        "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
    )
    database.insert(
        "incidents",
        [
            (x.id, _key(x.source), _key(x.indicator), x.closed_at, revision, encode(tracked))
            for tracked in changes.incidents
            for x in [tracked.incident]
        ],
        """ON CONFLICT (id) DO UPDATE SET closed_at = excluded.closed_at,
           revision = excluded.revision, body = excluded.body""",
    )
    outbox.add(database, changes.notifications)
    return revision


def _key(name: str) -> bytes:
    return name.encode(errors="replace")
