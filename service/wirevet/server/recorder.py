"""The store's side of the event loop: one commit for all that waits, and recovery from failure."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar

import structlog

from wirevet.server.meter import Meter
from wirevet.server.refusals import RefusedError
from wirevet.store.database import Database, StoreError
from wirevet.store.store import PendingWrite, Recorded, Store

log = structlog.get_logger()

_STUCK_SECONDS = 10
_TIDY_SECONDS, _MOST_TIDY_SECONDS = 5, 10
_SOURCES_A_SECOND = 200  # tidying looks at each
_ALONE_REFRESH_SECONDS = 1
_FRESHNESS_WAIT_SECONDS = 0.25

_UNDECIDED_SECONDS = 0.05
_ENTRIES_A_COMMIT = 256  # each may take one of PostgreSQL's few thousand locks

_Waiting = tuple[PendingWrite, asyncio.Future[bool]]
_Result = TypeVar("_Result")


class Recorder:
    """Runs a `Store` in a thread, for callers on the event loop."""

    def __init__(
        self, store: Store, reader: Database, meter: Meter, on_change: Callable[[], None]
    ) -> None:
        """`reader` is a second connection, so that browsing never holds up a commit."""
        self.store = store
        self.open_streams: set[str] = set()
        self._reader = reader
        self._meter = meter
        self._on_change = on_change
        self._writing = ThreadPoolExecutor(1, "wirevet-store")
        self._reading = ThreadPoolExecutor(1, "wirevet-browse")
        self._waiting: list[_Waiting] = []
        self._preparing = ThreadPoolExecutor(1, "wirevet-prepare")
        self._spawned: set[asyncio.Task[Any]] = set()
        self._committing: asyncio.Task[None] | None = None
        self._refreshing: asyncio.Task[None] | None = None
        self._stream_numbers = count()
        self._failure: str | None = None
        self._busy_since: float | None = None
        self._tidied_at = self._refreshed_at = time.monotonic()

    @property
    def failure(self) -> str | None:
        """Why nothing can be recorded at present."""
        busy_since = self._busy_since
        if busy_since and time.monotonic() - busy_since > _STUCK_SECONDS:
            return str(self.store.database.error("it does not answer"))
        return self._failure

    def new_stream(self) -> str:
        self.open_streams.add(key := f"{self.store.replica}-{next(self._stream_numbers)}")
        return key

    def submit(self, entry: PendingWrite) -> asyncio.Future[bool]:
        """Resolves once the entry is durable: false for a retry. Cancelling undoes nothing."""
        done: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        done.add_done_callback(lambda each: each.cancelled() or each.exception())
        if failure := self.failure:
            done.set_exception(StoreError(failure))
        else:
            self._enqueue(entry, done)
        return done

    async def prepare(self, entry: PendingWrite) -> PendingWrite:
        """In a thread of its own, so that others' commits go on meanwhile."""
        return await asyncio.wrap_future(self._preparing.submit(self.store.prepare, entry))

    def spawn(self, work: Coroutine[None, None, _Result]) -> asyncio.Task[_Result]:
        """For work on its way to a commit: it outlives its caller, and `close` waits for it."""
        self._spawned.add(task := asyncio.create_task(work))
        task.add_done_callback(self._spawned.discard)
        task.add_done_callback(lambda each: each.cancelled() or each.exception())
        return task

    async def refresh(self) -> None:
        """Learn what other writers have committed, unless that would keep a reader waiting."""
        if self.failure or (self._committing and not self._committing.done()):
            return
        if not self._refreshing or self._refreshing.done():
            self._refreshing = asyncio.create_task(self.attempt(self.store.refresh))
        await asyncio.wait([self._refreshing], timeout=_FRESHNESS_WAIT_SECONDS)

    async def browse(self, read: Callable[[Database], _Result]) -> _Result:
        def twice() -> _Result:
            with suppress(StoreError):  # the connection may be from before a restart
                return read(self._reader)
            return read(self._reader)

        return await asyncio.get_running_loop().run_in_executor(self._reading, twice)

    async def maintain(self) -> None:
        """Call it every fraction of a second."""
        now, store = time.monotonic(), self.store
        rest = min(_TIDY_SECONDS + len(store.sources) / _SOURCES_A_SECOND, _MOST_TIDY_SECONDS)
        if self._failure:
            await self.attempt(self._recover)
            if not self._failure:
                log.info("store_recovered", store=self.store.database.label)
                self._on_change()
        elif store.is_behind or now - self._tidied_at > rest:
            await self.attempt(self._tidy)
        elif len(store.writers) > 1 or now - self._refreshed_at > _ALONE_REFRESH_SECONDS:
            self._refreshed_at = now
            await self.attempt(store.refresh)

    async def run(self, work: Callable[[], _Result]) -> _Result:
        """In the store's thread, between commits. While the store is down it fails at once."""
        if failure := self.failure:
            raise StoreError(failure)
        return await self._in_turn(work)

    async def attempt(self, work: Callable[[], object]) -> None:
        """For housekeeping, whose failure shows in health and nowhere else."""
        with suppress(StoreError):
            await self._in_turn(work)

    async def close(self) -> None:
        while self._spawned:
            await asyncio.wait(self._spawned)
        if self._committing:
            await self._committing
        self._preparing.shutdown()
        await self.attempt(self.store.leave)
        for thread, database in (
            (self._writing, self.store.database),
            (self._reading, self._reader),
        ):
            await asyncio.wrap_future(thread.submit(database.close))
            thread.shutdown()

    def _tidy(self) -> None:
        self.store.tidy(time.time(), self.open_streams.__contains__)
        self._tidied_at = time.monotonic()

    def _recover(self) -> None:
        self._tidy()
        self.store.probe()
        self._failure = None

    async def _enqueue_later(self, entry: PendingWrite, done: asyncio.Future[bool]) -> None:
        await asyncio.sleep(_UNDECIDED_SECONDS)
        self._enqueue(entry, done)

    def _enqueue(self, entry: PendingWrite, done: asyncio.Future[bool]) -> None:
        self._waiting.append((entry, done))
        if not self._committing or self._committing.done():
            self._committing = asyncio.create_task(self._commit_all())

    async def _commit_all(self) -> None:
        while group := self._waiting[:_ENTRIES_A_COMMIT]:
            del self._waiting[:_ENTRIES_A_COMMIT]
            try:
                outcomes = await self._in_turn(partial(self.store.record, [e for e, _ in group]))
            except Exception as error:
                if not isinstance(error, StoreError):
                    log.exception("commit_failed")
                for _, done in group:
                    _fail(done, error)
            else:
                for (entry, done), outcome in zip(group, outcomes, strict=True):
                    self._answer(entry, done, outcome)

    def _answer(self, entry: PendingWrite, done: asyncio.Future[bool], outcome: Recorded) -> None:
        if outcome == "recorded":
            self._meter.recorded(entry)
        if done.done():
            return
        if outcome == "undecided":
            self.spawn(self._enqueue_later(entry, done))
        elif outcome == "unstorable":
            problem = "the encoding of the service's database cannot hold this source or release"
            done.set_exception(RefusedError("INVALID_ARGUMENT", problem))
        else:
            done.set_result(outcome == "recorded")

    async def _in_turn(self, work: Callable[[], _Result]) -> _Result:
        def timed() -> _Result:
            self._busy_since = time.monotonic()
            try:
                return work()
            finally:
                self._busy_since = None

        before = self.store.version
        try:
            return await asyncio.get_running_loop().run_in_executor(self._writing, timed)
        except StoreError as error:
            if not self._failure:
                log.error("store_failed", reason=str(error))
            self._failure = str(error)
            self._on_change()
            raise
        finally:
            if self.store.version is not before:
                self._on_change()


def _fail(done: asyncio.Future[bool], error: Exception) -> None:
    if not done.done():
        done.set_exception(error)
