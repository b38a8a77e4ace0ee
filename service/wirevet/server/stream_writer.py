"""Recording one stream as it comes, and only once however often it is sent."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from wirevet.model.ending import Ending
from wirevet.model.records import PendingRecords
from wirevet.model.summary import Summary, SummaryUpdate
from wirevet.server.recorder import Recorder
from wirevet.server.refusals import RefusedError
from wirevet.store.database import StoreError
from wirevet.store.receipts import Progress, progress_of, stream_digest
from wirevet.store.store import PendingWrite

_PIECE_BYTES = 1024 * 1024
_PIECE_LINES = 4000
_PIECE_VALUES = 64 * 1024  # each can be a finding to store
_SAMPLING_STEP = 17

Commit = Callable[[PendingWrite], Awaitable[bool]]


def estimated_values(data: bytes, start: int = 0, end: int | None = None) -> int:
    """From the commas in a sample of the bytes. Counting all would slow a stream down."""
    return _SAMPLING_STEP * data[start:end:_SAMPLING_STEP].count(b",")


def _line_ends(data: bytes) -> int:
    return len(data) - len(data.replace(b"\n", b""))  # several times as fast as `count`


def cut(data: bytes, boundary: int = 0) -> Iterator[bytes]:
    """Pieces that are small enough for one commit, of which none spans `boundary`."""
    start = 0
    while start < len(data):
        end = min(start + _PIECE_BYTES, boundary if start < boundary else len(data))
        while (
            _line_ends(data[start:end]) > _PIECE_LINES
            or estimated_values(data, start, end) > _PIECE_VALUES
        ):
            end = (start + end) // 2
        yield data[start:end]
        start = end


class StreamWriter:
    """Commits a stream's updates in their order.

    A stream with an id leaves its progress in every commit. When it is sent again, it is validated
    from its first byte, as its rules need, but recorded only from where the last attempt stopped.
    For that, the caller must `write` the updates of each of the `pieces` before it takes the next.
    """

    def __init__(self, recorder: Recorder, commit: Commit, source: str, stream_id: str) -> None:
        self.key = recorder.new_stream()
        self._recorder = recorder
        self._commit = commit
        self._source = source
        self._id = stream_id
        self._size = 0
        self._checksum = hashlib.sha256()
        self._earlier = self._progress = Progress()
        self._last: asyncio.Task[None] | None = None
        self._opening = self._in_order(self._take_over) if stream_id else None

    @property
    def is_duplicate(self) -> bool:
        """An earlier attempt recorded the whole stream."""
        return self._earlier.ended

    async def open(self) -> None:
        """Await it before `pieces`. An earlier attempt at the stream can then record no more."""
        if self._opening:
            await asyncio.shield(self._opening)

    def pieces(self, data: bytes) -> Iterator[bytes]:
        for piece in cut(data, self._earlier.size - self._size):
            self._size += len(piece)
            if self._id:
                self._checksum.update(piece)
                self._require_same(is_whole=False)
            yield piece

    def write(self, entry: PendingWrite, ending: Ending | None = None) -> Awaitable[None]:
        """The commit goes on whether or not it is awaited. After a failure, all later ones fail."""
        entry = entry._replace(stream=self.key)
        is_whole = ending is not None and ending.ending == "finished"
        if self._id:
            if is_whole:
                self._require_same(is_whole=True)
            reached = Progress(0, "", self._size, self._checksum.hexdigest(), is_whole)
            entry = entry._replace(progress=reached, broken_off=bool(ending) and not is_whole)
        return asyncio.shield(self._in_order(lambda: self._write(entry)))

    def close(self) -> None:
        if self._last and not self._last.done():
            self._last.add_done_callback(lambda _: self._recorder.open_streams.discard(self.key))
        else:
            self._recorder.open_streams.discard(self.key)

    def _in_order(self, step: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def run(previous: asyncio.Task[None] | None) -> None:
            if previous:
                await previous
            await step()

        self._last = self._recorder.spawn(run(self._last))
        return self._last

    async def _take_over(self) -> None:
        while True:
            try:
                found = await self._recorder.browse(
                    lambda database: progress_of(database, self._source, self._id)
                )
            except StoreError as error:
                raise RefusedError("UNAVAILABLE", str(error)) from None
            self._earlier = self._progress = found
            claim = PendingWrite(self._source, time.time(), [], replaces=found.key)
            if found.ended or await self._commit_step(claim):
                return

    async def _write(self, entry: PendingWrite) -> None:
        entry = self._what_is_new(entry)
        if not self._id or self.is_duplicate:
            if entry.updates:
                await self._commit(entry)
        elif entry.updates and not await self._commit_step(entry):
            raise RefusedError("INVALID_ARGUMENT", "a later call has taken over this stream_id")

    async def _commit_step(self, entry: PendingWrite) -> bool:
        step = self._progress.step + 1
        self._progress = (entry.progress or self._progress)._replace(step=step, key=self.key)
        digest = stream_digest(self._source, self._id, step)
        return await self._commit(entry._replace(batch=digest, progress=self._progress))

    def _what_is_new(self, entry: PendingWrite) -> PendingWrite:
        if not (reached := entry.progress):
            return entry
        if self.is_duplicate:  # only its group has yet to hear of it
            updates = list(map(_uncounted, entry.updates if reached.ended and entry.group else []))
        elif entry.broken_off:
            updates = list(map(_findings_only, entry.updates))
        elif self._earlier.size and reached.size <= self._earlier.size and not reached.ended:
            updates = list(map(_uncounted, entry.updates))
        else:
            return entry
        return entry._replace(updates=updates, progress=None)

    def _require_same(self, *, is_whole: bool) -> None:
        """Passing over other data as a repeat would lose it in silence."""
        earlier = self._earlier
        if (
            (self._size == earlier.size and self._checksum.hexdigest() != earlier.checksum)
            or (self._size < earlier.size and is_whole)
            or (self._size > earlier.size and earlier.ended)
        ):
            problem = f"this stream_id was used for {earlier.size:,} bytes of other data"
            raise RefusedError("INVALID_ARGUMENT", f"{problem}; give each stream its own")


def _uncounted(update: SummaryUpdate) -> SummaryUpdate:
    return replace(update, delta=Summary(), records=None)


def _findings_only(update: SummaryUpdate) -> SummaryUpdate:
    """A message that the break cut in two will come again, whole."""
    held = update.records
    return replace(
        update, records=held and PendingRecords(findings=held.findings, paths=held.paths)
    )
