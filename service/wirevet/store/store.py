"""Writing to the store, and the health of all who write to it."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from wirevet.health.aggregator import HealthAggregator
from wirevet.health.evaluation import Contracts
from wirevet.health.muting import NO_MUTES
from wirevet.health.overview import SourceReadings
from wirevet.health.policy import Policy
from wirevet.health.sources import CLOCK_TOLERANCE_SECONDS, Source, earlier_by
from wirevet.model.health import Health
from wirevet.model.summary import SummaryUpdate
from wirevet.store import incidents
from wirevet.store.database import Database, marks
from wirevet.store.history import HistoryRows
from wirevet.store.layout import SOURCE_TABLES
from wirevet.store.mutes import read_mutes
from wirevet.store.receipts import Progress, digests_of
from wirevet.store.retention import FAIR_TABLES, HOUSEKEEPING, Retention, delete_some, prune
from wirevet.store.rows import Rows, RowWriter, dump
from wirevet.store.shares import Shares

_PROBE_BYTES = 1024 * 1024
_ROWS_A_PRUNING = 2000
_SHARE_A_PRUNING = 1 / 64  # of a table's room; commits wait while it is deleted

Recorded = Literal["recorded", "duplicate", "undecided", "unstorable"]
"""`undecided`: another writer is committing the same digest, so try again shortly.
`unstorable`: the database's encoding cannot hold the source or the release."""


class PendingWrite(NamedTuple):
    source: str
    at: float
    updates: list[SummaryUpdate]
    stream: str = ""
    """The key of the open stream that the updates are from."""
    batch: bytes | None = None
    """A digest from `receipts.py`. Of entries that have the same, only the first counts."""
    release: str = ""
    """The producer's own version, if it states one."""
    group: str = ""
    progress: Progress | None = None
    replaces: str = ""
    """The key of an earlier attempt at this stream."""
    broken_off: bool = False
    """The updates count only until the stream is sent again."""
    rows: Rows | None = None
    """Set by `Store.prepare`."""


class Store:
    """One writer's handle on the store: it commits updates, and knows the health of all writers.

    One thread at a time may call it. Any other may use `sources`, `readings` and `prepare`.
    """

    def __init__(
        self,
        database: Database,
        retention: Retention,
        policy: Policy,
        contracts: Contracts,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.database = database
        self.retention = retention
        self.policy = policy
        self.contracts = contracts
        self.created_at = clock()
        self.replica = secrets.token_hex(6)
        self.replaced_at: float | None = None
        """When this process found another store in the place of the one that it had used."""
        self.is_behind = False
        """There is more to delete than the last `tidy` had time for."""
        self.mutes = NO_MUTES
        """As of the last `refresh`."""
        self._clock = clock
        self._identity = 0
        self._shares = Shares(database)
        self._rows = RowWriter(database, self.replica)
        self._history = HistoryRows(database, self.replica)
        self._reader = HealthAggregator(contracts, policy)
        self._unpruned_rows = 0
        self._unpruned_share = 0.0

    @property
    def sources(self) -> dict[str, Source]:
        return self._shares.sources

    @property
    def version(self) -> object:
        """Another object whenever `sources` may have changed."""
        return self._shares.all

    @property
    def writers(self) -> list[str]:
        """This one's name, then those of the others that are thought to be running."""
        own, *others = self._shares.all
        return [own.writer, *(each.writer for each in others if not each.has_left)]

    def enforce(self, contracts: Contracts, policy: Policy) -> None:
        self._reader = HealthAggregator(contracts, policy, earlier=self.contracts)
        self.contracts, self.policy = contracts, policy

    def readings(self, now: float) -> dict[str, SourceReadings]:
        self._reader.sources = self.sources
        return self._reader.readings(now)

    def refresh(self) -> None:
        """Learn what the other writers have committed."""
        with self.database.transaction(write=False):
            self._shares.refresh(self._clock())
            self.mutes = read_mutes(self.database)

    def prepare(self, entry: PendingWrite) -> PendingWrite:
        """The work that grows with the size of the messages, which no transaction should hold."""
        if entry.rows:
            return entry
        rows = Rows(entry.source, entry.at, entry.release)
        rows.add(entry.updates, self.retention)
        if entry.batch:
            rows.add_receipt(entry.batch, entry.progress and dump(tuple(entry.progress)))
        return entry._replace(rows=rows)

    @contextmanager
    def changing(
        self, adopt: Iterable[str] = ()
    ) -> Iterator[tuple[HealthAggregator, list[tuple[str, Rows]]]]:
        """This writer's share of health, and a list for rows with the name that they count under.

        What the block does to the two, and to the database, is committed together or not at all.
        """
        additions: list[tuple[str, Rows]] = []
        try:
            with self.database.transaction(write=True):
                change = self._shares.begin(self._clock(), adopt)
                if not change.before.revision:
                    self._rows.reset()
                others = [each.sources for each in change.others]
                aggregator = HealthAggregator(self.contracts, self.policy, others=others)
                aggregator.sources = change.sources
                yield aggregator, additions
                change.sources = aggregator.sources
                self._shares.write(change)
                growth = self._rows.write(additions)
        except BaseException:
            self._shares.failed()
            self._rows.reset()
            raise
        self._shares.committed(change)
        self._unpruned_rows += sum(len(rows.inserts) for _, rows in additions)
        for (table, _), size in growth.items():
            self._unpruned_share += size / max(self.retention.room(table), 1)

    @contextmanager
    def alone(self, job: str) -> Iterator[bool]:
        """A write transaction for a job that one replica at a time should do.

        It gives False, at once, while another is at it. Do no network I/O in it: claim the work
        with a deadline in its rows, commit, and then do it.
        """
        with self.database.transaction(write=True):
            yield bool(self.database.try_lock(job))

    def record(self, entries: Sequence[PendingWrite]) -> list[Recorded]:
        """One commit for all."""
        entries = [self.prepare(each) for each in entries]
        storable = [self.database.can_hold(each.source + each.release) for each in entries]
        if self._unpruned_rows > _ROWS_A_PRUNING or self._unpruned_share > _SHARE_A_PRUNING:
            self._prune(self._clock())
        outcomes: list[Recorded] = []
        with self.changing() as (aggregator, additions):
            taken = self._taken([each.batch for each in entries if each.batch])
            for entry, is_storable in zip(entries, storable, strict=True):
                outcomes.append(taken.get(entry.batch, "recorded") if is_storable else "unstorable")
                if outcomes[-1] == "recorded":
                    assert entry.rows
                    additions.append((self._add_to_health(entry, aggregator), entry.rows))
                    if entry.batch:
                        taken[entry.batch] = "duplicate"
        return outcomes

    def record_history(self, health: Health, now: float) -> None:
        self._history.record(health, now)

    def tidy(self, now: float, is_open: Callable[[str], bool]) -> None:
        """Show that this writer lives, adopt the shares of lost ones, and delete what is old."""
        self._history.flush()
        self.refresh()
        with self.changing(adopt=self._shares.lost(now)) as (aggregator, _):
            counters: dict[str, int] = dict(self.database.run("SELECT name, value FROM counters"))
            self._settle(aggregator, is_open, now)
        if self._identity not in (0, counters["identity"]):
            self.replaced_at = now
        self._identity, self.created_at = counters["identity"], counters["created"]
        self._prune(now)

    def leave(self) -> None:
        """Lets another writer adopt this one's share at once."""
        self._history.flush()
        if self._shares.all[0].revision:
            with self.changing() as (aggregator, _):
                self._settle(aggregator, lambda _: False, self._clock())
                self._shares.leave()

    def probe(self) -> None:
        """Fail unless there is room for a good-sized batch; a small write proves nothing."""
        for rows in ([(self.replica, secrets.token_bytes(_PROBE_BYTES))], []):
            with self.alone("probe") as is_ours:  # then any other row was left by a failure
                where = "" if is_ours else f"WHERE replica = '{self.replica}'"
                self.database.run(f"DELETE FROM probes {where}")
                self.database.insert("probes", rows)

    def forget(self, source: str) -> bool:
        """False if nothing was known of it. It takes many short transactions."""
        database = self.database
        self.refresh()
        if not database.can_hold(source):
            return False
        known = self._shares.forget(source)
        selections = [(table, "source = ?", [source]) for table in FAIR_TABLES]
        for table, where, parameters in (
            *selections,
            ("receipts", "id BETWEEN ? AND ?", digests_of(source)),  # format 1 named no source
        ):
            while True:
                with database.transaction(write=True):
                    database.lock(HOUSEKEEPING)
                    deleted = delete_some(database, table, where, *parameters)
                if not deleted:
                    break
                known = True
        for table in SOURCE_TABLES:
            with database.transaction(write=True):
                known |= bool(database.change(f"DELETE FROM {table} WHERE source = ?", source))
        return incidents.forget(database, source, self._clock()) or known

    def _taken(self, digests: list[bytes]) -> dict[bytes | None, Recorded]:
        """Inserting a digest that a frozen writer has not yet committed would wait for that."""
        if not digests:
            return {}
        locked = self.database.try_lock(*(each.hex() for each in digests))
        taken: dict[bytes | None, Recorded] = {
            each: "undecided" for each in digests if each.hex() not in locked
        }
        sql = f"SELECT id FROM receipts WHERE id IN ({marks(digests)})"
        for (digest,) in self.database.run(sql, *digests):
            taken[digest] = "duplicate"
        return taken

    def _add_to_health(self, entry: PendingWrite, aggregator: HealthAggregator) -> str:
        now = self._clock()
        at = min(entry.at, now)
        if evaluation := self._reader.evaluations.get(entry.source):
            aggregator.note(entry.source, evaluation)  # newer data would blur when a level began
        if entry.replaces:
            aggregator.withdraw(entry.source, entry.replaces, at)
        if entry.progress and not entry.updates:
            return entry.source
        updates = [_not_after(each, now) for each in entry.updates]
        return aggregator.record(
            entry.source, updates, at, entry.stream, group=entry.group, broken_off=entry.broken_off
        )

    def _settle(
        self, aggregator: HealthAggregator, is_open: Callable[[str], bool], now: float
    ) -> None:
        for name, evaluation in self._reader.evaluations.items():
            aggregator.note(name, evaluation)
        aggregator.close_streams(is_open, now)
        aggregator.retire(now)

    def _prune(self, now: float) -> None:
        self.is_behind = False
        with self.alone(HOUSEKEEPING) as is_ours:
            if is_ours:
                most_rows = _ROWS_A_PRUNING + 2 * self._unpruned_rows
                self.is_behind = prune(self.database, self.retention, now, most_rows)
                self._unpruned_rows, self._unpruned_share = 0, 0


def _not_after(update: SummaryUpdate, now: float) -> SummaryUpdate:
    """A stream that began under a fast clock goes on dating its summaries by that."""
    seconds = max(update.delta.at, update.stream.at if update.stream else 0) - now
    if seconds <= CLOCK_TOLERANCE_SECONDS:
        return update
    delta, stream = earlier_by(update.delta, seconds), earlier_by(update.stream, seconds)
    return replace(update, delta=delta, stream=stream)
