"""Delivering what waits in the store's outbox, and the ping."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial

import structlog

from wirevet.server.notify.delivery import DeliveryError, deliver, send_ping
from wirevet.server.notify.settings import NotifySettings, Receiver
from wirevet.server.own_health import OwnHealth
from wirevet.server.recorder import Recorder
from wirevet.store import outbox
from wirevet.store.database import StoreError
from wirevet.store.outbox import Backlog, Claimed
from wirevet.text.times import timestamp

log = structlog.get_logger()

_POLL_SECONDS = 1
_IDLE_POLL_SECONDS = 5
"""With nothing waiting, it looks only for what a replica that has died left behind."""
_FAILING_SECONDS = 15
_CLAIM_MARGIN_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 30
_LONGEST_RETRY_AFTER_SECONDS = 300
_GRACE_SECONDS = 1.5
_FAILED_PINGS = 3
_AT_ONCE = {"webhook": 8, "slack": 1, "command": 1, "alertmanager": 100}


class Sender:
    """Each receiver has a task of its own, so one that hangs delays no other."""

    def __init__(self, recorder: Recorder, own: OwnHealth) -> None:
        self.settings = NotifySettings()
        self._recorder = recorder
        self._database = recorder.store.database
        self._own = own
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._attempts: set[asyncio.Task[None]] = set()
        self._queued = asyncio.Event()
        self._is_closing = False

    def wake(self) -> None:
        self._queued.set()

    async def run(self) -> None:
        while True:
            self._queued.clear()
            is_idle = False
            with suppress(StoreError):
                is_idle = not await self._poll()
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_POLL_SECONDS if is_idle else _POLL_SECONDS):
                    await self._queued.wait()

    async def keep_pinging(self) -> None:
        """Not while the store is down: a service that records nothing is as good as dead."""
        failures, pinged, pinged_at = 0, None, 0.0
        while True:
            ping, now = self.settings.ping, time.monotonic()
            if not ping:
                self._own.clear("ping_health")
            elif not self._recorder.failure and (ping != pinged or now - pinged_at >= ping.every):
                pinged, pinged_at = ping, now
                try:
                    await send_ping(ping)
                except DeliveryError as error:
                    failures += 1
                    pinged_at -= ping.every - pause(failures)  # a lost one would raise an alarm
                    if failures >= _FAILED_PINGS:
                        self._own.report("ping_health", "amber", f"{ping.name} fails: {error}")
                else:
                    failures = 0
                    self._own.clear("ping_health")
            await asyncio.sleep(_POLL_SECONDS)

    async def close(self) -> None:
        """Call it once `run` is cancelled. What is on its way gets a moment to arrive."""
        self._is_closing = True
        if self._attempts:
            await asyncio.wait(self._attempts, timeout=_GRACE_SECONDS)
        for attempt in self._attempts:
            attempt.cancel()
        await asyncio.gather(*self._tasks.values())

    async def _poll(self) -> bool:
        """Whether anything is waiting."""
        for key in [key for key, task in self._tasks.items() if task.done()]:
            self._tasks.pop(key).result()
        receivers, now, backlogs = self.settings.receivers, time.time(), {}
        if receivers:
            backlogs = await self._recorder.run(partial(outbox.backlogs, self._database, now))
        waiting = [(each, backlogs[each.key]) for each in receivers if each.key in backlogs]
        for receiver, backlog in waiting:
            if backlog.is_due and receiver.key not in self._tasks:
                self._tasks[receiver.key] = asyncio.create_task(self._drain(receiver))
        self._report(waiting, now)
        return bool(waiting)

    def _report(self, waiting: Sequence[tuple[Receiver, Backlog]], now: float) -> None:
        reasons = [
            f"{receiver.name} has failed since {timestamp(since)}: {backlog.error}"
            for receiver, backlog in waiting
            if (since := backlog.failing_since) and now - since >= _FAILING_SECONDS
        ]
        if reasons:
            self._own.report("notification_health", "amber", "; ".join(reasons))
        else:
            self._own.clear("notification_health")

    async def _drain(self, receiver: Receiver) -> None:
        """Until nothing is due, or an attempt fails."""
        with suppress(StoreError):
            while receiver in self.settings.receivers and not self._is_closing:
                claimed = await self._recorder.run(partial(self._claim, receiver))
                if not claimed or not await self._send(receiver, claimed):
                    return

    def _claim(self, receiver: Receiver) -> list[Claimed]:
        now = time.time()
        until = now + receiver.timeout + _CLAIM_MARGIN_SECONDS
        return outbox.claim(self._database, receiver.key, _AT_ONCE[receiver.kind], now, until)

    async def _send(self, receiver: Receiver, claimed: list[Claimed]) -> bool:
        started = time.time()
        groups = [claimed] if receiver.kind == "alertmanager" else [[each] for each in claimed]
        errors = await asyncio.gather(*(self._attempt(receiver, each) for each in groups))
        delivered, failed = [], []
        for group, error in zip(groups, errors, strict=True):
            for row, failures, note in group:
                about = {
                    "receiver": receiver.name,
                    "type": note.event,
                    "incident": note.incident.id,
                }
                if error is None:
                    delivered.append(row)
                    if not note.is_reminder:
                        log.info("notified", **about)
                    continue
                wait = max(
                    pause(failures + 1), min(error.retry_after, _LONGEST_RETRY_AFTER_SECONDS)
                )
                failed.append((row, str(error), time.time() + wait))
                if not failures:
                    log.warning("notification_failed", **about, reason=str(error))
        await self._settle(partial(outbox.settle, self._database, delivered, failed, started))
        if asked := max((each.retry_after for each in errors if each), default=0):
            await self._rest(min(asked, _LONGEST_RETRY_AFTER_SECONDS))
        return not failed

    async def _attempt(self, receiver: Receiver, group: list[Claimed]) -> DeliveryError | None:
        notes = [each.notification for each in group]
        attempt = await self._until_closing(deliver(receiver, notes, self.settings.public_url))
        error = DeliveryError("the service stopped") if attempt.cancelled() else attempt.exception()
        if error is None or isinstance(error, DeliveryError):
            return error
        log.error("notification_failed", receiver=receiver.name, exc_info=error)
        return DeliveryError(f"wirevet could not send it ({type(error).__name__})")

    async def _settle(self, write: Callable[[], None]) -> None:
        """If the store is down just now, giving up would have it sent again."""
        while True:
            with suppress(StoreError):
                return await self._recorder.run(write)
            if self._is_closing:
                return None
            await self._rest(0.25)

    async def _rest(self, seconds: float) -> None:
        await self._until_closing(asyncio.sleep(seconds))

    async def _until_closing(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._attempts.add(task := asyncio.create_task(work))
        if self._is_closing:
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, task.cancel)
        await asyncio.wait([task])
        self._attempts.discard(task)
        return task


def pause(failures: int) -> float:
    """Before the next attempt."""
    return min(1 << min(failures - 1, 10), _LONGEST_PAUSE_SECONDS)
