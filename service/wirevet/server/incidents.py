"""Keeping the store's incidents in step with a running service's health."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

import structlog

from wirevet.health.incidents import Changes, Review
from wirevet.health.muting import NO_MUTES
from wirevet.server.monitor import Monitor
from wirevet.server.notify.outage import StoreOutage
from wirevet.server.notify.sender import Sender
from wirevet.server.recorder import Recorder
from wirevet.store import incidents, mutes, outbox
from wirevet.store.database import StoreError
from wirevet.store.incidents import IncidentFilter, Listing, OpenIncidents

log = structlog.get_logger()

_POLL_SECONDS = 5
_LEAST_REST_SECONDS = 0.2
_PRUNE_SECONDS = 60
_STORE_BYTES_AN_INCIDENT = 200_000
"""Closed incidents get about a hundredth of the store."""


class IncidentTracker:
    """Every replica runs one. Of two that see the same change, one commits it."""

    def __init__(self, recorder: Recorder, monitor: Monitor) -> None:
        self.sender = Sender(recorder, monitor.own)
        self._recorder = recorder
        self._monitor = monitor
        self._open = OpenIncidents(recorder.store.database)
        self._outage = StoreOutage(recorder, monitor, self.sender, self._open)
        self._reviewing = asyncio.Lock()
        self._reviewed: object = None
        self._reviewed_at = 0.0
        self._next_due = math.inf
        self._polled_at = -math.inf
        self._mutes = NO_MUTES

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for duty in (self._follow, self._outage.run, self.sender.run, self.sender.keep_pinging):
                group.create_task(duty())

    async def listing(self, wanted: IncidentFilter) -> Listing:
        """It counts all that has been acknowledged by now."""
        await self._monitor.health()
        with suppress(TimeoutError):  # the store may hang
            await asyncio.wait_for(asyncio.shield(self._catch_up()), 2)
        return await self._recorder.browse(
            partial(incidents.listing, wanted=wanted, now=time.time())
        )

    def _prune(self) -> None:
        store, now = self._recorder.store, time.time()
        with store.alone("prune incidents") as is_ours:
            if is_ours:
                most_closed = store.retention.size // _STORE_BYTES_AN_INCIDENT
                incidents.prune(store.database, now - store.retention.seconds, most_closed)
                mutes.prune(store.database, now)
                if dropped := outbox.prune(store.database, now):
                    log.error("notifications_given_up", count=dropped)

    async def _follow(self) -> None:
        pruned_at = -math.inf
        while True:
            seen, started = self._monitor.snapshot, time.monotonic()
            await self._catch_up()
            if started - pruned_at > _PRUNE_SECONDS:
                await self._recorder.attempt(self._prune)
                pruned_at = started
            await asyncio.sleep(max(_LEAST_REST_SECONDS, min(4 * (time.monotonic() - started), 1)))
            await self._monitor.wait(seen, 1)

    async def _catch_up(self) -> None:
        async with self._reviewing:
            with suppress(StoreError):
                for _ in range(3):
                    if not self._outage.is_handed_over:
                        self._polled_at = -math.inf
                    elif await self._is_due() and not await self._review():
                        await asyncio.sleep(0.02)
                        continue
                    break

    def _inputs(self) -> object:
        """All but the time that a review goes by."""
        store, settings = self._recorder.store, self.sender.settings
        seen = self._monitor.snapshot.degraded, store.mutes.at(time.time())
        return self._open.revision, settings, store.writers, seen

    def _is_current(self) -> bool:
        return (
            self._reviewed == self._inputs() and self._reviewed_at <= time.time() < self._next_due
        )

    async def _is_due(self) -> bool:
        """While nothing changes here, the store is read only now and then."""
        if self._is_current() and time.monotonic() - self._polled_at < _POLL_SECONDS:
            return False
        recorder, self._polled_at = self._recorder, time.monotonic()
        was_down = "store_health" in self._monitor.snapshot.health.indicators
        if await recorder.run(self._open.refresh) or was_down:
            await recorder.run(recorder.store.refresh)  # or old health would undo another's change
            await self._monitor.update()
        return not self._is_current()

    async def _review(self) -> bool:
        """False if another replica was faster."""
        store, snapshot, settings = (
            self._recorder.store,
            self._monitor.snapshot,
            self.sender.settings,
        )
        inputs, now, before = self._inputs(), time.time(), self._open.all
        review = Review(
            now=now,
            health=snapshot.health,
            degraded=snapshot.degraded,
            hold=settings.hold,
            subscriptions=[each.subscription for each in settings.receivers],
            mutes=store.mutes.at(now),
            replica=store.writers[0],
            peers=store.writers[1:],
        )
        changes = await asyncio.to_thread(review.changes, before)
        if not changes.incidents:
            self._reviewed, self._reviewed_at, self._next_due = inputs, now, review.next_due
        elif await self._recorder.run(partial(self._open.commit, changes)):
            _log(changes, {each.incident.id for each in before})
        else:
            self._polled_at = -math.inf
            return False
        if changes.notifications or review.mutes is not self._mutes:
            self._mutes = review.mutes
            self.sender.wake()
        return True


def _log(changes: Changes, known: set[str]) -> None:
    for incident in (each.incident for each in changes.incidents):
        about = {"id": incident.id, "source": incident.source, "indicator": incident.indicator}
        if incident.resolution:
            log.info("incident_closed", **about, resolution=incident.resolution)
        elif incident.id not in known:
            log.info("incident_opened", **about, health=incident.level)
