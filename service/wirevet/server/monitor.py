"""The current health of a running service."""

import asyncio
import time
from contextlib import suppress

from wirevet.contracts.catalog import Catalog
from wirevet.health.overview import SourceReadings, overview, presence
from wirevet.health.policy import RETIRE_AFTER_SECONDS, Policy
from wirevet.health.sink_files import Snapshot
from wirevet.model.health import Health
from wirevet.server.history import HistoryWriter
from wirevet.server.meter import Meter
from wirevet.server.own_health import OWN_SOURCE, OwnHealth
from wirevet.server.recorder import Recorder
from wirevet.store.database import Database
from wirevet.store.store import Store
from wirevet.text.times import timestamp


class Monitor:
    """Computes health from the store's sources and the service's own, and notifies subscribers."""

    def __init__(self, store: Store, reader: Database, catalog: Catalog, policy: Policy) -> None:
        self.meter = Meter()
        self.recorder = Recorder(store, reader, self.meter, self._wake)
        self.own = OwnHealth(self._wake)
        self.stopping = False
        self._history = HistoryWriter(self.recorder)
        self._changed = asyncio.Event()
        self._snapshot: Snapshot | None = None
        self._snapshot_at = 0.0
        self.enforce(catalog, policy)

    def enforce(self, catalog: Catalog, policy: Policy) -> None:
        """Open streams keep the contract that they began with."""
        self.catalog, self.policy = catalog, policy
        self.recorder.store.enforce(catalog.find, policy)
        self._wake()

    def snapshot(self) -> Snapshot:
        now = time.time()
        self._check_store(now)
        # Time alone changes health too: sources go absent, and retire.
        if self._snapshot is None or not 0 <= now - self._snapshot_at < 0.25:
            self._check_contracts(now)
            self._snapshot, self._snapshot_at = (
                self.describe(self.recorder.store.readings(now), now),
                now,
            )
        return self._snapshot

    async def health(self) -> Health:
        """With what other replicas have acknowledged by now."""
        await self.recorder.refresh()
        return self.snapshot().health

    def describe(self, sources: dict[str, SourceReadings], now: float) -> Snapshot:
        since = self.recorder.store.created_at
        own = {OWN_SOURCE: SourceReadings(now, self.own.readings)}
        health = overview(sources | own, presence(sources, self.policy, since, now))
        return Snapshot(health, sources, since)

    async def run(self) -> None:
        """Until `stop`."""
        while not self.stopping:
            await asyncio.sleep(0.25)
            await self.record_history()  # first, so that the shortest outage leaves a point
            await self.recorder.maintain()

    async def record_history(self) -> None:
        await self._history.record(self.snapshot().health)

    async def pause(self, at_least: float, at_most: float) -> None:
        """Wait for a change, or for the service to stop."""
        changed = self._changed
        await asyncio.sleep(at_least)
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self.stopping else at_most - at_least):
                await changed.wait()

    def stop(self) -> None:
        self.stopping = True
        self._wake()

    def _check_store(self, now: float) -> None:
        replaced_at = self.recorder.store.replaced_at
        if failure := self.recorder.failure:
            self.own.report("store_health", "red", failure)
        elif replaced_at and now - replaced_at <= RETIRE_AFTER_SECONDS:
            reason = f"the store was lost or replaced at {timestamp(replaced_at)}"
            self.own.report("store_health", "amber", f"{reason}; what it held no longer counts")
        else:
            self.own.clear("store_health")

    def _check_contracts(self, now: float) -> None:
        """Without its contract an indicator cannot be evaluated, so a red one would vanish."""
        missing = {
            contract
            for source in self.recorder.store.sources.values()
            for contract, track in source.tracks.items()
            if contract
            and contract not in self.catalog
            and now - 60 * max(track.everything, default=0) < RETIRE_AFTER_SECONDS
        }
        if missing:
            reason = f"no longer in force, but used in the last day: {', '.join(sorted(missing))}"
            self.own.report("contract_missing", "amber", reason)
        else:
            self.own.clear("contract_missing")

    def _wake(self) -> None:
        self._snapshot = None
        self._changed.set()
        self._changed = asyncio.Event()
