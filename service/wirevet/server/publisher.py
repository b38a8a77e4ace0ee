"""Keeping the sink current while the service runs, and marking it unknown when it stops."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import structlog

from wirevet.contracts.compiled import Throttle
from wirevet.health.sink_files import SinkError, SinkFiles, Snapshot
from wirevet.health.throttling import PublishGate
from wirevet.model.health import Health
from wirevet.server.state import ServiceState

log = structlog.get_logger()

_LEAST_REST_SECONDS = 0.2
_STUCK_SECONDS = 10


class Publisher:
    """Writes the monitor's health to the sink when it changes, and before the sink expires.

    All of that happens in one thread of its own, so a slow disk delays no call.
    """

    def __init__(self, sink: SinkFiles, state: ServiceState, expiry: float) -> None:
        self._sink = sink
        self._state = state
        self._monitor = state.monitor
        self._gate = PublishGate(self._throttle)
        self._expiry = expiry
        self._thread = ThreadPoolExecutor(1, "wirevet-sink")
        self._offered: Snapshot | None = None
        self._admitted = state.monitor.snapshot
        """The snapshot last offered, less what its contracts' throttles hold back."""
        self._published: Health | None = None
        self._published_at = 0.0
        self._failure: str | None = None

    async def publish(self) -> None:
        job = asyncio.wrap_future(self._thread.submit(self._publish, self._monitor.snapshot))
        await asyncio.wait([job], timeout=_STUCK_SECONDS)
        if not job.done():
            self._failed(f"cannot write the sink {self._sink.path}: its disk does not answer")
        await job

    async def run(self) -> None:
        """A sink that fails shows in health, and is tried again."""
        while True:
            await self._monitor.wait(self._offered, min(1, self._expiry / 4))
            started = time.monotonic()
            try:
                await self.publish()
            except SinkError as error:
                self._failed(str(error))
            else:
                if self._failure:
                    log.info("sink_recovered", sink=str(self._sink.path))
                    self._monitor.own.clear("sink_health")
                self._failure = None
            await asyncio.sleep(max(_LEAST_REST_SECONDS, min(time.monotonic() - started, 0.5)))

    async def close(self) -> None:
        """Call it once `run` is cancelled."""
        now, snapshot = time.time(), self._monitor.snapshot
        health = snapshot.health.as_unknown("The service has stopped.")
        last = replace(snapshot, health=health, expires_at=now)
        try:
            await asyncio.wrap_future(self._thread.submit(self._write, last, now))
        except SinkError as error:
            log.error("sink_write_failed", reason=str(error))

    def _failed(self, reason: str) -> None:
        if reason != self._failure:
            log.error("sink_write_failed", reason=reason)
            self._monitor.own.report("sink_health", "amber", reason)
        self._failure = reason

    def _publish(self, offered: Snapshot) -> None:
        now = time.time()
        if offered is not self._offered or self._admitted is not offered:
            sources = self._gate.admit(offered.sources, now)
            is_whole = sources == offered.sources
            self._admitted = offered if is_whole else self._monitor.describe(sources, now)
            self._offered = offered
        snapshot = self._admitted
        is_fresh = 0 <= now - self._published_at < self._expiry / 3
        is_same = snapshot.health is self._published or snapshot.health == self._published
        if not (is_fresh and is_same and self._sink.is_intact()):
            # The file holds whole seconds, and rounding down would expire it early.
            self._write(replace(snapshot, expires_at=math.ceil(now + self._expiry)), now)
        elif self._sink.restore_block():
            log.info("sink_block_restored", sink=str(self._sink.path))

    def _write(self, snapshot: Snapshot, now: float) -> None:
        self._sink.write(snapshot, now)
        if not self._published or self._published.level != snapshot.health.level:
            log.info("health_changed", health=snapshot.health.level)
        self._published, self._published_at = snapshot.health, now

    def _throttle(self, contract: str) -> Throttle | None:
        catalog = self._state.catalog
        return catalog[contract].throttles.get("publish") if contract in catalog else None
