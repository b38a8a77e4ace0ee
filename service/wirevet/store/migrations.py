"""From an empty database to today's format, one format at a time."""

import re
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from wirevet.health.sources import EmptyRun, Ended, Source, Track
from wirevet.store import layout
from wirevet.store.codec import decode
from wirevet.store.database import Database
from wirevet.store.receipts import digests_of
from wirevet.store.retention import FAIR_TABLES, footprint_sql
from wirevet.store.rows import OTHER_PATHS
from wirevet.store.shares import Share, write_sources

_FORMAT_1 = "format1"
"""The writer, and the replica, to which all that format 1 held is ascribed."""
_REBUILT = ("accepted", "quarantine", "tallies", "history")


def _create(database: Database, statements: Iterable[str]) -> None:
    for statement in statements:
        database.run(statement.format(**database.TYPES))


def _to_format_1(database: Database) -> None:
    _create(database, layout.FORMAT_1)


def _to_format_2(database: Database) -> None:
    for table in _REBUILT:
        database.run(f"ALTER TABLE {table} RENAME TO old_{table}")
    # `pg_restore --clean` of a backup in format 1 leaves the tables that only format 2 has.
    for table in re.findall(r"CREATE TABLE (\w+)", " ".join(layout.FORMAT_2)):
        database.run(f"DROP TABLE IF EXISTS {table}")
    _create(database, layout.FORMAT_2)
    _move_health(database)
    _move_batches(database)
    _move_messages(database, "quarantine", "verdict")
    _move_messages(database, "accepted", "names")
    database.run("INSERT INTO value_names SELECT DISTINCT contract, names FROM accepted")
    database.run(
        """INSERT INTO tallies
           SELECT hour, source, contract, what, ?, 0, '', ?, count, at, example FROM old_tallies""",
        *(OTHER_PATHS, _FORMAT_1),
    )
    database.run(
        "INSERT INTO history SELECT minute, indicator, level, ?, at, source, body FROM old_history",
        _FORMAT_1,
    )
    for table in ("old_tallies", "old_history", "health", "sources", "replicas"):
        database.run(f"DROP TABLE {table}")
    for table in FAIR_TABLES:
        database.run(
            f"INSERT INTO usage SELECT '{table}', source, sum(size) FROM {table} GROUP BY source"
        )
    database.run("DELETE FROM counters WHERE name NOT IN ('created', 'identity')")
    counters = [("created", int(time.time())), ("identity", secrets.randbits(62) + 1)]
    database.insert("counters", counters, "ON CONFLICT (name) DO NOTHING")


MIGRATIONS: list[Callable[[Database], None]] = [_to_format_1, _to_format_2]


def _move_health(database: Database) -> None:
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, part, body in database.run("SELECT * FROM health WHERE source != ''"):
        parts[name][part] = decode(body)
    if parts:
        database.run("INSERT INTO writers VALUES (?, 1, 1)", _FORMAT_1)
        sources = {name: _format_1_source(each) for name, each in parts.items()}
        write_sources(database, Share(_FORMAT_1), sources)


def _format_1_source(parts: dict[str, Any]) -> Source:
    source = Source(parts.pop("seen"), empty_run=EmptyRun(parts.pop("empty_run")))
    source.judged_at = source.last_seen
    for part, value in sorted(parts.items()):
        kind, name, *key = part.split("/")
        if kind == "ended":
            source.ended[name] = Ended(value.at or 0, value)
            continue
        track = source.tracks.setdefault(name, Track())
        if key:
            getattr(track, kind)[key[0] if kind == "open_streams" else int(key[0])] = value
    return source


def _move_batches(database: Database) -> None:
    """Format 1 knew a batch's source only by the start of its digest."""
    copy = f"""INSERT INTO receipts (id, at, source, size)
               SELECT digest, at, source, {footprint_sql("0")}
               FROM (SELECT digest, at, CAST(? AS TEXT) AS source FROM batches) AS named"""
    for (name,) in database.run("SELECT source FROM old_tallies UNION SELECT source FROM sources"):
        database.run(f"{copy} WHERE digest BETWEEN ? AND ?", name, *digests_of(name))
    database.run(f"{copy} WHERE NOT EXISTS (SELECT 1 FROM receipts WHERE id = digest)", "")
    database.run("DROP TABLE batches")


def _move_messages(database: Database, table: str, about: str) -> None:
    size = footprint_sql(f"(length({about}) + coalesce(length(body), 0))")
    database.run(
        f"""INSERT INTO {table} (id, at, source, size, contract, {about}, body)
            SELECT id, at, source, {size}, contract, {about}, body FROM old_{table}"""
    )
    database.run(f"DROP TABLE old_{table}")
    database.continue_ids(table)
