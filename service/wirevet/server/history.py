"""Writing each indicator's history to the store."""

import time
from collections import deque
from dataclasses import replace
from functools import partial

from wirevet.model.health import Health
from wirevet.server.level_log import log_changes
from wirevet.server.recorder import Recorder

_MOST_UNWRITTEN = 1440


class HistoryWriter:
    """Records and logs health whenever it changes, and once a minute.

    Points are queued while the store is down, so that its outage shows in history afterwards.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._latest = Health()
        self._latest_at = 0.0
        self._unwritten: deque[tuple[Health, float]] = deque(maxlen=_MOST_UNWRITTEN)

    async def record(self, health: Health) -> None:
        now, recorder = time.time(), self._recorder
        if health != self._latest or now // 60 != self._latest_at // 60:
            log_changes(self._latest, health)
            gone = {
                name: replace(
                    each, value=None, level="unknown", display="gone", samples=0, source=""
                )
                for name, each in self._latest.indicators.items()
            }
            if indicators := {**gone, **health.indicators}:
                self._unwritten.append((replace(health, indicators=indicators), now))
            self._latest, self._latest_at = health, now
        while self._unwritten and not recorder.failure:
            point = self._unwritten.popleft()
            await recorder.attempt(partial(recorder.store.record_history, *point))
            if recorder.failure:
                self._unwritten.appendleft(point)
