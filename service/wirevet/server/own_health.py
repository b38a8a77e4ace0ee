"""The indicators that report the service's own failures."""

import asyncio
import time
from collections.abc import Callable

import structlog

from wirevet.health.readings import Reading
from wirevet.model.health import Level

log = structlog.get_logger()

OWN_SOURCE = "(wirevet)"


class OwnHealth:
    """Holds a reading for each part of the service that is degraded.

    A part that works has no reading, since a running service must not turn health green.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._readings: dict[str, Reading] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    @property
    def readings(self) -> list[Reading]:
        return list(self._readings.values())

    def report(self, indicator: str, level: Level, reason: str, seconds: float = 0) -> None:
        """It shows until `clear`; or for `seconds`, if it is an event and not a state."""
        if timer := self._timers.pop(indicator, None):
            timer.cancel()
        if seconds:
            loop = asyncio.get_running_loop()
            self._timers[indicator] = loop.call_later(seconds, self.clear, indicator)
        held = self._readings.get(indicator)
        if held and (held.level, held.reason) == (level, reason):
            return
        log.warning("trouble", indicator=indicator, reason=reason)
        kind, now = (indicator, "binary", "lowest"), time.time()
        since = held.since if held and held.level == level else now
        self._readings[indicator] = Reading(*kind, 0, level, now, 1, reason, "failing", since=since)
        self._on_change()

    def clear(self, indicator: str) -> None:
        if self._readings.pop(indicator, None):
            self._on_change()
