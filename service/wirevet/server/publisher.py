"""Keeping the sink true while the service runs, and marking it stale when the service stops."""

import asyncio
import math
import time
from dataclasses import replace

import structlog

from wirevet.contracts.compiled import Throttle
from wirevet.health.sink_files import SinkError, SinkFiles, Snapshot
from wirevet.health.throttling import PublishGate
from wirevet.model.health import Health
from wirevet.server.monitor import Monitor

log = structlog.get_logger()


class Publisher:
    """Writes the monitor's health to the sink when it changes, and before the sink expires."""

    def __init__(self, sink: SinkFiles, monitor: Monitor, expiry: float) -> None:
        self._sink = sink
        self._monitor = monitor
        self._gate = PublishGate(self._throttle)
        self._expiry = expiry
        self._published: Health | None = None
        self._published_at = 0.0
        self._failure: str | None = None

    async def publish(self) -> None:
        now, snapshot = time.time(), self._monitor.snapshot()
        if (admitted := self._gate.admit(snapshot.sources, now)) != snapshot.sources:
            snapshot = self._monitor.describe(admitted, now)
        if (
            snapshot.health != self._published
            or not 0 <= now - self._published_at < self._expiry / 3
        ):
            # The file holds whole seconds, and rounding down would expire it early.
            await self._write(replace(snapshot, expires_at=math.ceil(now + self._expiry)), now)
        elif await asyncio.to_thread(self._sink.restore_block):
            log.info("sink_block_restored", sink=str(self._sink.path))

    async def run(self) -> None:
        """Until the monitor stops. A sink that fails is logged and tried again."""
        while not self._monitor.stopping:
            await self._monitor.pause(0.2, min(1, self._expiry / 3))
            try:
                await self.publish()
            except SinkError as error:
                if str(error) != self._failure:
                    log.error("sink_write_failed", reason=str(error))
                self._failure = str(error)
            else:
                if self._failure:
                    log.info("sink_recovered", sink=str(self._sink.path))
                self._failure = None

    async def close(self) -> None:
        now, snapshot = time.time(), self._monitor.snapshot()
        health = snapshot.health.as_unknown("The service has stopped.")
        try:
            await self._write(replace(snapshot, health=health, expires_at=now), now)
        except SinkError as error:
            log.error("sink_write_failed", reason=str(error))

    def _throttle(self, contract: str) -> Throttle | None:
        catalog = self._monitor.catalog
        return catalog[contract].throttles.get("publish") if contract in catalog else None

    async def _write(self, snapshot: Snapshot, now: float) -> None:
        await asyncio.to_thread(self._sink.write, snapshot, now)
        if not self._published or self._published.level != snapshot.health.level:
            log.info("health_changed", health=snapshot.health.level)
        self._published, self._published_at = snapshot.health, now
