"""Reading the store on behalf of everyone who has the page open."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import structlog

from wirevet.server.recorder import Recorder
from wirevet.store.database import Database, StoreError

log = structlog.get_logger()

Record = dict[str, Any]

_PATIENCE_SECONDS = 1
_REST_FACTOR, _LONGEST_REST_SECONDS = 20, 30
_SLOW_SECONDS = 10
_KEPT_SECONDS = 60
_MOST_KEPT, _MOST_WAITING = 32, 4


class Past(NamedTuple):
    found: Record | None
    """None until a first reading has succeeded."""
    problem: str = ""
    """Why `found` is missing or old."""


@dataclass
class _Shared:
    found: Record | None = None
    failure: str = ""
    task: asyncio.Task[None] | None = None
    began_at: float = 0
    due_at: float = 0

    @property
    def is_reading(self) -> bool:
        return bool(self.task and not self.task.done())


class PastReader:
    """Viewers of one view share a reading of the store, and rest between readings that are slow.

    Nobody waits long for one, so health is still shown while the store hangs.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._shared: dict[object, _Shared] = {}

    async def read(self, key: object, reading: Callable[[Database], Record]) -> Past:
        now = time.monotonic()
        self._forget(now)
        shared = self._shared[key] = self._shared.pop(key, _Shared())
        waiting = sum(each.is_reading for each in self._shared.values())
        if not shared.is_reading and now >= shared.due_at and waiting < _MOST_WAITING:
            shared.began_at, shared.task = now, asyncio.create_task(self._read(shared, reading))
            await asyncio.wait([shared.task], timeout=_PATIENCE_SECONDS)
        if now >= shared.due_at and shared.began_at and now - shared.began_at > _SLOW_SECONDS:
            return Past(shared.found, shared.failure or "the store is slow to answer")
        return Past(shared.found, shared.failure)

    async def _read(self, shared: _Shared, reading: Callable[[Database], Record]) -> None:
        def timed(database: Database) -> tuple[Record, float]:
            started = time.monotonic()
            return reading(database), time.monotonic() - started

        try:
            shared.found, seconds = await self._recorder.browse(timed)
        except StoreError as error:
            shared.failure = str(error)
        except Exception:
            log.exception("page_read_failed")
            shared.failure = "the store could not be read; the service's log says why"
            shared.due_at = shared.began_at + _LONGEST_REST_SECONDS
        else:
            shared.failure = ""
            shared.due_at = shared.began_at + min(_REST_FACTOR * seconds, _LONGEST_REST_SECONDS)

    def _forget(self, now: float) -> None:
        """The least recently wanted come first."""
        for key, each in list(self._shared.items()):
            is_old = now - each.began_at > _KEPT_SECONDS and not each.failure
            if not each.is_reading and (is_old or len(self._shared) > _MOST_KEPT):
                del self._shared[key]
