"""The service's health: that of all sources in the store and its own, and whom a change wakes."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from functools import partial

import structlog

from wirevet.contracts.catalog import Catalog
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import Health, SourceReadings, overview, presence, timestamp
from wirevet.health.policy import RETIRE_AFTER_SECONDS, Policy
from wirevet.health.readings import Reading
from wirevet.health.sink import Stored
from wirevet.model.health import Level
from wirevet.server.meter import Meter
from wirevet.server.recorder import Recorder
from wirevet.store.database import Database
from wirevet.store.store import Store

log = structlog.get_logger()

OWN_SOURCE = "(wirevet)"

_MOST_UNWRITTEN = 1440
_GONE = {"level": "unknown", "value": None, "display": "gone", "samples": 0, "source": ""}


class Monitor:
    def __init__(self, store: Store, reader: Database, catalog: Catalog, policy: Policy) -> None:
        self.meter = Meter()
        self.recorder = Recorder(store, reader, self.meter, self._wake)
        self.stopping = False
        self._changed = asyncio.Event()
        self._snapshot: Stored | None = None
        self._snapshot_at = 0.0
        self._troubles: dict[str, Reading] = {}
        self._in_history: Health | None = None
        self._in_history_at = 0.0
        self._unwritten: deque[tuple[Health, float]] = deque(maxlen=_MOST_UNWRITTEN)
        self.enforce(catalog, policy)

    def enforce(self, catalog: Catalog, policy: Policy) -> None:
        """Open streams keep the contract that they began with."""
        store = self.recorder.store
        self.catalog = catalog
        self.policy = store.policy = policy
        store.contracts = catalog.find
        self._aggregator = HealthAggregator(store.contracts, policy)
        self._wake()

    def set_trouble(self, indicator: str, level: Level, reason: str | None) -> None:
        """The service's own indicators speak only of trouble: being up is not health."""
        held = self._troubles.get(indicator)
        if reason == (held and held.reason):
            return
        self._troubles.pop(indicator, None)
        if reason:
            log.warning("trouble", indicator=indicator, reason=reason)
            kind = (indicator, "binary", "lowest")
            self._troubles[indicator] = Reading(*kind, 0, level, time.time(), 1, reason, "failing")
        self._wake()

    def snapshot(self) -> Stored:
        now = time.time()
        self._notice_store_trouble(now)
        # Time alone changes health too: sources go absent, and retire.
        if self._snapshot is None or not 0 <= now - self._snapshot_at < 0.25:
            self._aggregator.sources = self.recorder.store.sources
            self._notice_missing_contracts(now)
            self._snapshot, self._snapshot_at = (
                self.describe(self._aggregator.readings(now), now),
                now,
            )
        return self._snapshot

    async def health(self) -> Health:
        """With what other replicas have acknowledged by now."""
        await self.recorder.refresh()
        return self.snapshot().health

    def describe(self, figures: dict[str, SourceReadings], now: float) -> Stored:
        since = self.recorder.store.created_at
        own = {OWN_SOURCE: SourceReadings(now, list(self._troubles.values()))}
        health = overview(figures | own, presence(figures, self.policy, since, now))
        return Stored(health, figures, since, None)

    async def run(self) -> None:
        """Until `stop`."""
        while not self.stopping:
            await asyncio.sleep(0.25)
            await self.record_history()  # first, so that the shortest outage leaves a point
            await self.recorder.maintain()

    async def record_history(self) -> None:
        """Points wait while the store is away, so that its own outage shows afterwards."""
        health, now, before = self.snapshot().health, time.time(), self._in_history
        if health != before or now // 60 != self._in_history_at // 60:
            self._in_history, self._in_history_at = health, now
            gone = dict.fromkeys(before["indicators"] if before else (), _GONE)
            if indicators := gone | health["indicators"]:
                self._unwritten.append((health | {"indicators": indicators}, now))
        while self._unwritten and not self.recorder.failure:
            point = self._unwritten.popleft()
            await self.recorder.attempt(partial(self.recorder.store.record_history, *point))
            if self.recorder.failure:
                self._unwritten.appendleft(point)

    async def pause(self, at_least: float, at_most: float) -> None:
        """Wait for new evidence, or for the service to stop."""
        changed = self._changed
        await asyncio.sleep(at_least)
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self.stopping else at_most - at_least):
                await changed.wait()

    def stop(self) -> None:
        self.stopping = True
        self._wake()

    def _notice_store_trouble(self, now: float) -> None:
        failure, replaced_at = self.recorder.failure, self.recorder.store.replaced_at
        if failure or not replaced_at or now - replaced_at > RETIRE_AFTER_SECONDS:
            self.set_trouble("store_health", "red", failure)
        else:
            reason = f"the store was lost or replaced at {timestamp(replaced_at)}"
            self.set_trouble("store_health", "amber", f"{reason}; what it held no longer counts")

    def _notice_missing_contracts(self, now: float) -> None:
        """Their indicators cannot be evaluated, and a red among them would vanish."""
        missing = {
            contract
            for source in self._aggregator.sources.values()
            for contract, track in source.tracks.items()
            if contract
            and contract not in self.catalog
            and now - 60 * max(track.everything, default=0) < RETIRE_AFTER_SECONDS
        }
        reason = f"no longer in force, but used in the last day: {', '.join(sorted(missing))}"
        self.set_trouble("contract_missing", "amber", reason if missing else None)

    def _wake(self) -> None:
        self._snapshot = None
        self._changed.set()
        self._changed = asyncio.Event()
