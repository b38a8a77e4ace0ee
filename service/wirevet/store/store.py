"""Writing to the store. Every writer sees the health that all the others have committed."""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from wirevet.health.aggregator import Contracts, HealthAggregator
from wirevet.health.policy import Policy
from wirevet.health.sources import Source
from wirevet.model.health import Health
from wirevet.model.summary import SummaryUpdate
from wirevet.store import source_parts
from wirevet.store.database import Database
from wirevet.store.retention import Retention, append, counter, prune, set_counter
from wirevet.store.rows import Records, dump

REPLICA_LOST_AFTER_SECONDS = 30

_PROBE_BYTES = 1024 * 1024
_SOURCE_TABLES = ("sources", "health", "accepted", "quarantine", "tallies", "history")


class PendingWrite(NamedTuple):
    source: str
    at: float
    updates: list[SummaryUpdate]
    stream: str = ""
    batch: bytes | None = None
    """From `batch_digest`. Of entries that have the same, only the first counts."""
    release: str = ""
    """The producer's own version, if it states one."""


def batch_digest(source: str, batch_id: str, content: bytes) -> bytes:
    """An id used again for other messages is no retry, and dropping them would be silent."""
    digest = hashlib.sha256(dump([source, batch_id]))
    digest.update(content)
    return _digest_prefix(source) + digest.digest()[:16]


def _digest_prefix(source: str) -> bytes:
    """Keeps a source's digests together, so that they can be forgotten with it."""
    return hashlib.sha256(source.encode()).digest()[:8]


class Store:
    """For one thread at a time. Any thread may read `sources`, which is replaced, never changed."""

    def __init__(
        self, database: Database, retention: Retention, policy: Policy, contracts: Contracts
    ) -> None:
        self.database = database
        self.retention = retention
        self.policy = policy
        self.contracts = contracts
        self.sources: dict[str, Source] = {}
        self.created_at = time.time()
        self.replica = secrets.token_hex(6)
        self.replaced_at: float | None = None
        """When this process found another store in the place of the one that it had used."""
        self._identity = 0
        self._revision: int | None = None
        self._revisions: dict[str, int] = {}

    def refresh(self) -> None:
        with self.database.transaction(write=False):
            self._catch_up()

    @contextmanager
    def changing(self) -> Iterator[tuple[HealthAggregator, Records]]:
        """What the block does to the two is committed together, or not at all."""
        database = self.database
        with database.transaction(write=True):
            self._catch_up()
            aggregator, records = (
                HealthAggregator(self.contracts, self.policy),
                Records(self.retention),
            )
            aggregator.sources = dict(self.sources)
            yield aggregator, records
            records.write(database)
            changed = [
                name
                for name in aggregator.sources.keys() | self.sources.keys()
                if aggregator.sources.get(name) is not self.sources.get(name)
            ]
            # Random, not counted up: a store restored from a backup must not look up to date.
            revision = secrets.randbits(62) + 1
            for name in changed:
                self._write_source(name, aggregator.sources.get(name), revision)
            if changed:
                set_counter(database, "revision", revision)
        if changed:
            self.sources, self._revision = aggregator.sources, revision
            revisions = self._revisions | dict.fromkeys(changed, revision)
            self._revisions = {name: revisions[name] for name in self.sources}

    def record(self, entries: Sequence[PendingWrite]) -> list[bool]:
        """One commit for all. False for an entry whose batch was recorded before."""
        fresh, digests = [], {}
        with self.changing() as (aggregator, records):
            for entry in entries:
                fresh.append(
                    not (entry.batch and (entry.batch in digests or self._has(entry.batch)))
                )
                if not fresh[-1]:
                    continue
                if entry.batch:
                    digests[entry.batch] = (entry.at, entry.batch)
                name = aggregator.record(entry.source, entry.updates, entry.at, entry.stream)
                for updates in entry.updates:
                    records.add(entry.source, name, entry.at, updates)
            append(self.database, "batches", list(digests.values()), self.retention)
        return fresh

    def record_history(self, health: Health, now: float) -> None:
        """A point a minute for each level, so that a short red is not lost to a later green."""
        rows = []
        for name, each in health.indicators.items():
            body = dump({key: getattr(each, key) for key in ("value", "display", "samples")})
            rows.append((int(now // 60), name, each.level, now, each.source, body))
        with self.database.transaction(write=True):
            self.database.run_many(
                """INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)
                   ON CONFLICT (minute, indicator, level) DO UPDATE
                   SET at = excluded.at, source = excluded.source, body = excluded.body""",
                rows,
            )

    def tidy(self, now: float, is_open: Callable[[str], bool]) -> None:
        """Say that this replica lives, and clear away what is old or has lost its replica."""
        database = self.database
        with self.changing() as (aggregator, _):
            if not counter(database, "created"):
                set_counter(database, "created", int(self.created_at))
            if not (identity := counter(database, "identity")):
                set_counter(database, "identity", identity := secrets.randbits(62) + 1)
            lost_before = now - REPLICA_LOST_AFTER_SECONDS
            database.run("DELETE FROM replicas WHERE at < ? OR name = ?", lost_before, self.replica)
            others = {name for (name,) in database.run("SELECT name FROM replicas")}
            database.run("INSERT INTO replicas VALUES (?, ?)", self.replica, now)
            aggregator.close_streams(
                lambda key: key.partition("-")[0] not in others and not is_open(key)
            )
            aggregator.retire(now)
            prune(database, self.retention, now)
        if self._identity not in (0, identity):
            self.replaced_at = now
        self._identity = identity

    def leave(self) -> None:
        with self.changing() as (aggregator, _):
            aggregator.close_streams(lambda key: key.startswith(self.replica))
            self.database.run("DELETE FROM replicas WHERE name = ?", self.replica)

    def probe(self) -> None:
        """Fail unless there is room for a good-sized batch; a small write proves nothing."""
        filler = secrets.token_bytes(_PROBE_BYTES)
        with self.database.transaction(write=True):
            self.database.run("DELETE FROM health WHERE source = ''")
            self.database.run("INSERT INTO health VALUES ('', 'probe', ?)", filler)
        with self.database.transaction(write=True):
            self.database.run("DELETE FROM health WHERE source = ''")

    def forget(self, source: str) -> bool:
        """False if nothing was known of it."""
        database = self.database
        with self.changing() as (aggregator, _):
            known = any(
                database.run(f"SELECT 1 FROM {table} WHERE source = ? LIMIT 1", source)
                for table in _SOURCE_TABLES
            )
            aggregator.sources.pop(source, None)
            for table in _SOURCE_TABLES:
                database.run(f"DELETE FROM {table} WHERE source = ?", source)
            first = _digest_prefix(source)
            last = first + b"\xff" * 16
            database.run("DELETE FROM batches WHERE digest BETWEEN ? AND ?", first, last)
        return known

    def _has(self, digest: bytes) -> bool:
        return bool(self.database.run("SELECT 1 FROM batches WHERE digest = ?", digest))

    def _catch_up(self) -> None:
        database = self.database
        if (revision := counter(database, "revision")) == self._revision:
            return
        rows = database.run("SELECT source, revision FROM sources ORDER BY source")
        revisions: dict[str, int] = dict(rows)
        sources = {
            name: self.sources[name]
            if name in self.sources and self._revisions.get(name) == each
            else source_parts.source_from(
                database.run("SELECT part, body FROM health WHERE source = ?", name)
            )
            for name, each in revisions.items()
        }
        self.created_at = counter(database, "created") or self.created_at
        self.sources, self._revisions, self._revision = sources, revisions, revision

    def _write_source(self, name: str, source: Source | None, revision: int) -> None:
        database, earlier = self.database, self.sources.get(name)
        old = source_parts.parts_of(earlier) if earlier else {}
        new = source_parts.parts_of(source) if source else {}
        database.run_many(
            "DELETE FROM health WHERE source = ? AND part = ?",
            [(name, part) for part in old.keys() - new.keys()],
        )
        database.run_many(
            """INSERT INTO health VALUES (?, ?, ?)
               ON CONFLICT (source, part) DO UPDATE SET body = excluded.body""",
            [
                (name, part, source_parts.encode(value))
                for part, value in new.items()
                if part not in old or old[part] is not value
            ],
        )
        if source is None:
            database.run("DELETE FROM sources WHERE source = ?", name)
        else:
            database.run(
                """INSERT INTO sources VALUES (?, ?)
                   ON CONFLICT (source) DO UPDATE SET revision = excluded.revision""",
                name,
                revision,
            )
