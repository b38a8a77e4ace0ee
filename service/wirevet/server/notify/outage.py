"""Telling of the store's own failure, which cannot wait in the store."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count

import structlog

from wirevet.health.incidents import Changes, Review
from wirevet.model.incidents import Notification
from wirevet.server.monitor import Monitor
from wirevet.server.notify.delivery import DeliveryError, deliver
from wirevet.server.notify.sender import Sender, pause
from wirevet.server.notify.settings import Receiver
from wirevet.server.own_health import OWN_SOURCE
from wirevet.server.recorder import Recorder
from wirevet.store import incidents
from wirevet.store.database import StoreError
from wirevet.store.incidents import OpenIncidents

log = structlog.get_logger()

_LEAST_HOLD_SECONDS = 5
"""A database that restarts wakes nobody."""
_KEY = (OWN_SOURCE, "store_health")


class StoreOutage:
    """Keeps the incident in memory while the store is down, and then hands it over.

    Replicas cannot agree without the store, so each reports its own loss of it.
    """

    def __init__(
        self, recorder: Recorder, monitor: Monitor, sender: Sender, known: OpenIncidents
    ) -> None:
        self._recorder = recorder
        self._monitor = monitor
        self._sender = sender
        self._known = known
        self._held = Changes([], [])
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @property
    def is_handed_over(self) -> bool:
        return not (self._recorder.failure or self._held.incidents)

    async def run(self) -> None:
        while True:
            seen = self._monitor.snapshot
            if self._recorder.failure:
                self._review()
            elif self._held.incidents:
                await self._hand_over()
            await self._monitor.wait(seen, 1)

    def _review(self) -> None:
        snapshot, settings, now = self._monitor.snapshot, self._sender.settings, time.time()
        if _KEY not in snapshot.degraded:
            return
        if not self._held.incidents:  # a store that comes and goes is one incident
            self._held.incidents.extend(x for x in self._known.all if x.incident.key == _KEY)
        subscriptions = [
            replace(each.subscription, hold=max(each.subscription.hold, _LEAST_HOLD_SECONDS))
            for each in settings.receivers
        ]
        degraded, mutes = {_KEY: snapshot.degraded[_KEY]}, self._recorder.store.mutes.at(now)
        review = Review(now, snapshot.health, degraded, settings.hold, subscriptions, mutes)
        changes, unsent = review.changes(self._held.incidents), self._held.notifications
        self._held.incidents[:] = changes.incidents or self._held.incidents
        waiting = {each.receiver for each in unsent}
        unsent += [
            x for x in changes.notifications if not x.is_reminder or x.receiver not in waiting
        ]
        for receiver in settings.receivers:
            note = next((each for each in unsent if each.receiver == receiver.key), None)
            if note and (receiver.key not in self._tasks or self._tasks[receiver.key].done()):
                self._tasks[receiver.key] = asyncio.create_task(self._send(receiver, note))

    async def _send(self, receiver: Receiver, note: Notification) -> None:
        for failures in count(1):
            try:
                await deliver(receiver, [note], self._sender.settings.public_url)
            except DeliveryError as error:
                if failures == 1:
                    log.warning("notification_failed", receiver=receiver.name, reason=str(error))
                await asyncio.sleep(pause(failures))
            else:
                log.info(
                    "notified", receiver=receiver.name, type=note.event, incident=note.incident.id
                )
                self._held.notifications.remove(note)
                return

    async def _hand_over(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        with suppress(StoreError):
            database = self._recorder.store.database
            if await self._recorder.run(partial(incidents.add, database, self._held)):
                self._held = Changes([], [])
                self._sender.wake()
