"""The current health of a running service."""

import asyncio
import time
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from wirevet.contracts.catalog import Catalog
from wirevet.health.muting import Mutes
from wirevet.health.overview import (
    IndicatorMemo,
    SourceReadings,
    degraded_readings,
    overview,
    presence,
    presence_deadlines,
)
from wirevet.health.policy import RETIRE_AFTER_SECONDS, Policy
from wirevet.health.readings import Reading
from wirevet.health.sink_files import Snapshot
from wirevet.model.health import Health
from wirevet.server.own_health import OWN_SOURCE, OwnHealth
from wirevet.server.recorder import Recorder
from wirevet.text.times import timestamp

_TICK_SECONDS = 0.25
_LEAST_REST_SECONDS = 0.1
_REST_FACTOR = 4


class _Inputs(NamedTuple):
    sources: dict[str, SourceReadings]
    own: list[Reading]
    presence: dict[str, Reading]
    mutes: Mutes
    since: float


def _describe(inputs: _Inputs, now: float, memo: IndicatorMemo) -> Snapshot:
    every = inputs.sources | {OWN_SOURCE: SourceReadings(now, inputs.own)}
    health = overview(every, inputs.presence, inputs.mutes, memo)
    degraded = degraded_readings(every, inputs.presence)
    return Snapshot(health, inputs.sources, inputs.since, degraded=degraded)


class Monitor:
    """Computes health from the store's sources and the service's own, and notifies subscribers.

    Health is computed once for all readers, in a thread, and only if something has changed.
    `snapshot` and its health stay the same objects until they differ, so `is` compares them.
    """

    def __init__(self, recorder: Recorder, catalog: Catalog, policy: Policy) -> None:
        self.own = OwnHealth(self.invalidate)
        self.snapshot = Snapshot(Health(), {}, recorder.store.created_at)
        self._recorder = recorder
        self._drift: dict[str, Reading] = {}
        self._stale = True
        self._timed_inputs: object = None
        self._described: _Inputs | None = None
        self._memo, self._throttled_memo = IndicatorMemo(), IndicatorMemo()
        self._deadlines: list[float] = []
        self._computing = asyncio.Lock()
        self._changed = asyncio.Event()
        self.use(catalog, policy)

    def use(self, catalog: Catalog, policy: Policy) -> None:
        self._catalog, self._policy = catalog, policy
        self.invalidate()

    def invalidate(self) -> None:
        self._stale = True

    def show_drift(self, readings: dict[str, Reading]) -> None:
        """By source."""
        if readings != self._drift:
            self._drift = readings
            self.invalidate()

    async def health(self) -> Health:
        """It counts all that has been acknowledged by now, by other replicas too."""
        await self._recorder.refresh()
        return (await self.update()).health

    async def update(self) -> Snapshot:
        # A caller that gives up must not leave the work half done for the others.
        return await asyncio.shield(self._update())

    async def run(self) -> None:
        """Keep `snapshot` current. With many sources it rests longer, to leave time for calls."""
        while True:
            started = time.monotonic()
            await self.update()
            rest = min(_REST_FACTOR * (time.monotonic() - started), 0.5)
            await asyncio.sleep(max(rest, _LEAST_REST_SECONDS if self._stale else _TICK_SECONDS))

    async def wait(self, seen: Snapshot | None, seconds: float) -> None:
        """Until `snapshot` is not the one seen, or `notify` is called, but at most so long."""
        if self.snapshot is seen:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def describe(self, sources: dict[str, SourceReadings], now: float) -> Snapshot:
        """The health that these readings amount to. Any thread may call it."""
        return _describe(self._inputs(sources, now), now, self._throttled_memo)

    def _inputs(self, sources: dict[str, SourceReadings], now: float) -> _Inputs:
        store = self._recorder.store
        expected = presence(sources, self._policy, store.created_at, now)
        return _Inputs(sources, self.own.readings, expected, store.mutes.at(now), store.created_at)

    async def _update(self) -> Snapshot:
        async with self._computing:
            now = time.time()
            self._check_store(now)
            # Time alone changes health too: sources go absent and retire, and mutes expire.
            mutes = self._recorder.store.mutes.at(now)
            timed_inputs = now // 60, bisect_left(self._deadlines, now), mutes
            if self._stale or timed_inputs != self._timed_inputs:
                self._check_contracts(now)
                self._stale = False
                snapshot = await asyncio.to_thread(self._compute, now)
                self._timed_inputs = now // 60, bisect_left(self._deadlines, now), mutes
                if snapshot is not self.snapshot:
                    self.snapshot = snapshot
                    self.notify()
            return self.snapshot

    def _compute(self, now: float) -> Snapshot:
        sources = self._recorder.store.readings(now)
        for name, reading in self._drift.items():
            if known := sources.get(name):
                sources[name] = known._replace(readings=[*known.readings, reading])
        inputs = self._inputs(sources, now)
        self._deadlines = presence_deadlines(sources, self._policy, inputs.since)
        if inputs == self._described:  # as after mere housekeeping
            return self.snapshot
        snapshot, self._described = _describe(inputs, now, self._memo), inputs
        if snapshot.health == self.snapshot.health:
            snapshot = replace(snapshot, health=self.snapshot.health)
        return self.snapshot if snapshot == self.snapshot else snapshot

    def _check_store(self, now: float) -> None:
        replaced_at = self._recorder.store.replaced_at
        if failure := self._recorder.failure:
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
            for source in self._recorder.store.sources.values()
            for contract, track in source.tracks.items()
            if contract
            and contract not in self._catalog
            and now - 60 * max(track.everything, default=0) < RETIRE_AFTER_SECONDS
        }
        if missing:
            reason = f"no longer in force, but used in the last day: {', '.join(sorted(missing))}"
            self.own.report("contract_missing", "amber", reason)
        else:
            self.own.clear("contract_missing")
