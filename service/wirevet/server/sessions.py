"""Driving the engine from the event loop, without keeping other calls waiting."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import methodcaller
from typing import Any

from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.sampling import Sampler
from wirevet.engine.session import Session
from wirevet.inputs.frames import Frame, Payload
from wirevet.model.ending import Ending
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Counts, Finding, StreamVerdict, Verdict
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.stream_writer import estimated_values
from wirevet.server.workers import Done, Job, Worker, WorkerLostError, run_job
from wirevet.store.rows import serialise_values

_TURN_SECONDS = 0.005
_SLOW_SECONDS = 0.05
_READ_BYTES = 16 * 1024
_LEAST_SLICE_BYTES, _MOST_SLICE_BYTES = 4 * 1024, 128 * 1024
_MOST_SLICE_MESSAGES, _MOST_SLICE_VALUES = 1000, 6000
_HEAVY_BYTES = 256 * 1024
_HEAVY_VALUES = 4000
_LOSS_SHOWN_SECONDS = 15 * 60


class AsyncSession:
    """An engine session that takes a few milliseconds of the event loop at a time.

    Light messages are checked in slices, whose size follows the time that the last one took. A
    heavy message cannot be sliced, so it goes to a worker process, as does whatever follows a
    slice that proved slow. The results are the same either way. Call `close` whatever happens.
    """

    def __init__(
        self,
        state: ServiceState,
        selector: ContractSelector,
        options: Options,
        *,
        stream: bool,
        format: str | None = None,
        sampling: Callable[[int], float] | None = None,
    ) -> None:
        """`sampling` is told how many messages are next, and gives the share to profile."""
        options = replace(options, sampler=Sampler()) if sampling else options
        self._sampling = sampling or (lambda _: 0.0)
        self.counts = Counts()
        self._state = state
        self._selector = selector
        self._session: Session | None = Session(selector, options, format=format, stream=stream)
        """None while a worker has it."""
        self._worker: Worker | None = None
        self._remote_job: asyncio.Task[Done] | None = None
        self._turn_seconds = 0.0
        self._slice_bytes = _LEAST_SLICE_BYTES
        self._is_slow = False
        self._unframed_bytes = 0

    async def feed(self, data: bytes) -> AsyncIterator[list[Verdict]]:
        """Check bytes that are cut anywhere."""
        frames: list[Frame] = []
        for start in range(0, len(data), _READ_BYTES):
            piece = data[start : start + _READ_BYTES]
            undecided = self._session.undecided_bytes if self._session else 0
            heavy = undecided > _HEAVY_BYTES and b"\n" in piece
            found = (await self._run(methodcaller("read", piece), heavy=heavy)).result
            frames += found
            self._unframed_bytes = 0 if found else self._unframed_bytes + len(piece)
        async for verdicts in self._check(frames):
            yield verdicts

    async def check_messages(self, messages: Sequence[bytes | Payload | Finding]) -> list[Verdict]:
        frames = (await self._run(methodcaller("read_messages", messages))).result
        return [each async for verdicts in self._check(frames) for each in verdicts]

    async def check_lines(self, lines: Sequence[bytes]) -> list[Verdict]:
        """A whole input, whose lines cannot be read in slices."""
        if sum(map(len, lines)) > _HEAVY_BYTES or _holds_heavy(lines):
            job = partial(_check_lines, lines, time.time(), self._sampling(len(lines)))
            return list((await self._run(job, heavy=True)).result)
        frames = (await self._run(methodcaller("read_lines", lines))).result
        return [each async for verdicts in self._check(frames) for each in verdicts]

    async def stall(self, seconds: float, *, one_shot: bool) -> list[Verdict]:
        job = methodcaller("stall", seconds, time.time(), one_shot=one_shot)
        return list((await self._run(job)).result[0])

    async def finish(self, ending: Ending) -> tuple[list[Verdict], StreamVerdict]:
        """The last message may lack its line end, and so be checked only now."""
        job = methodcaller("finish", ending, time.time())
        verdicts, whole = (await self._run(job, heavy=self._unframed_bytes > _READ_BYTES)).result
        return verdicts, whole

    async def take_updates(self) -> list[SummaryUpdate]:
        job = Session.take_updates if self._session else _take_serialised_updates
        updates: list[SummaryUpdate] = (await self._run(job)).result
        return updates

    async def in_worker(self, job: Job) -> Any:
        """For other heavy work on a call's behalf."""
        return (await self._run(job, heavy=True)).result

    def close(self) -> None:
        if self._remote_job:
            self._remote_job.cancel()
        if self._worker:
            self._worker.close()

    async def _check(self, frames: Sequence[Frame]) -> AsyncIterator[list[Verdict]]:
        contents = [each if type(each) is bytes else _raw(each) for _, each in frames]
        ends = [0, *accumulate(map(len, contents))]
        start, sampled = 0, self._sampling(len(frames)) if frames else None
        while start < len(frames):
            end = max(bisect_right(ends, ends[start] + self._slice_bytes) - 1, start + 1)
            while end > start + 1 and _could_be_slow(contents[start:end]):
                end = (start + end) // 2
            if heavy := self._is_slow or _holds_heavy(contents[start:end]):
                end = len(frames)
            job = methodcaller("check", frames[start:end], time.time(), sampled)
            done = await self._run(job, heavy=heavy)
            self._is_slow = done.seconds > _SLOW_SECONDS
            fitting = (ends[end] - ends[start]) * _TURN_SECONDS / max(done.seconds, 1e-6)
            self._slice_bytes = int(min(max(fitting, _LEAST_SLICE_BYTES), _MOST_SLICE_BYTES))
            start = end
            yield done.result

    async def _run(self, job: Job, *, heavy: bool = False) -> Done:
        if self._remote_job:  # its caller was cancelled, or it failed
            await asyncio.shield(self._remote_job)
        if self._turn_seconds > _TURN_SECONDS:
            self._turn_seconds = 0
            await self._state.scheduler.next_turn()
        if self._session and not heavy:
            done = run_job(job, self._session)
            self._turn_seconds += done.seconds
        else:
            # Shielded, so that a stream whose caller has gone can still be ended and recorded.
            self._remote_job = asyncio.create_task(self._run_in_worker(job, heavy))
            self._remote_job.add_done_callback(lambda each: each.cancelled() or each.exception())
            done = await asyncio.shield(self._remote_job)
        self.counts, self._remote_job = done.counts, None
        return done

    async def _run_in_worker(self, job: Job, heavy: bool) -> Done:
        scheduler = self._state.scheduler
        try:
            async with scheduler.busy if heavy else nullcontext():
                if self._session:
                    self._worker = Worker(scheduler, self._session, self._selector)
                    self._session = None
                assert self._worker
                done, self._session = await self._worker.run(job)
        except WorkerLostError as error:
            raise self._report_loss(error) from None
        if self._session:
            self._worker.close()
        return done

    def _report_loss(self, error: WorkerLostError) -> RefusedError:
        """Nobody knows what those messages were like, so health must not stay green."""
        problem = f"a process that checks large messages {error}"
        reason = f"messages went unchecked: {problem}"
        self._state.monitor.own.report("worker_health", "amber", reason, _LOSS_SHOWN_SECONDS)
        return RefusedError("RESOURCE_EXHAUSTED", f"{problem}; its messages are not recorded")


def _check_lines(lines: Sequence[bytes], now: float, sampled: float, session: Session) -> Any:
    return session.check(session.read_lines(lines), now, sampled)


def _take_serialised_updates(session: Session) -> list[SummaryUpdate]:
    """In a worker. Building and freeing a large value's objects would stall the service."""
    updates = session.take_updates()
    for records in filter(None, (each.records for each in updates)):
        serialise_values(records)
    return updates


def _raw(content: bytes | Payload | Finding) -> bytes:
    return content.raw if type(content) is Payload else b""


def _could_be_slow(contents: Sequence[bytes]) -> bool:
    """However quick the last slice was, every value in this one may be a fault to explain."""
    values = estimated_values(b"".join(contents))
    return len(contents) > _MOST_SLICE_MESSAGES or values > _MOST_SLICE_VALUES


def _holds_heavy(contents: Sequence[bytes]) -> bool:
    return max(map(len, contents), default=0) > _HEAVY_VALUES and any(map(_is_heavy, contents))


def _is_heavy(content: bytes) -> bool:
    """The cost of a message follows its number of values; a long string is cheap."""
    if len(content) <= _HEAVY_VALUES:
        return False
    return (
        len(content) > _HEAVY_BYTES or sum(map(content.count, (b",", b"[", b"{"))) > _HEAVY_VALUES
    )
