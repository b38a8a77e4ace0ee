"""Checking what arrives in one call, whichever protocol brought it.

Nothing is returned before it is in the store.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import structlog

from wirevet.contracts.requests import MAX_TOOLS_MIB, tools_fit
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.health.aggregator import health_of
from wirevet.health.policy import DEFAULT_SOURCE, MAX_SOURCE_NAME
from wirevet.model.ending import Ending
from wirevet.model.errors import UnknownContractError
from wirevet.model.health import Health
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Counts, StreamVerdict, Verdict
from wirevet.server.committing import commit
from wirevet.server.groups import GroupHealth
from wirevet.server.limits import MAX_BATCH_ID, require_batch
from wirevet.server.own_health import OWN_SOURCE
from wirevet.server.refusals import RefusedError
from wirevet.server.sessions import AsyncSession
from wirevet.server.state import ServiceState
from wirevet.server.stream_writer import StreamWriter
from wirevet.server.tokens import Grant
from wirevet.store.receipts import batch_digest
from wirevet.store.store import PendingWrite
from wirevet.text.quoting import is_printable

log = structlog.get_logger()

_INLINE_DIGEST_BYTES = 1024 * 1024


class Request(NamedTuple):
    contract: str = ""
    source: str = ""
    dry_run: bool = False
    all_verdicts: bool = False
    release: str = ""
    stream_id: str = ""
    group: str = ""
    group_state: bytes = b""
    tools: Mapping[str, bytes] = {}
    convert_to: int | None = None
    may_be_lone_message: bool = False


class Outcome(NamedTuple):
    counts: Counts
    """Of the whole call so far."""
    verdicts: list[Verdict]
    stream: StreamVerdict | None = None
    health: Health | None = None
    """That of this stream and those in its group's state, once it has ended."""
    duplicate: bool = False
    group_state: bytes = b""


class _Call:
    def __init__(self, request: Request, grant: Grant, state: ServiceState) -> None:
        self.source = request.source if request.source.strip() else DEFAULT_SOURCE
        if len(self.source) > MAX_SOURCE_NAME or "\0" in self.source or self.source == OWN_SOURCE:
            problem = f"at most {MAX_SOURCE_NAME} characters and no NUL, and is not {OWN_SOURCE}"
            raise RefusedError("INVALID_ARGUMENT", f"a source's name has {problem}")
        self._release = request.release.strip()
        if len(self._release) > MAX_SOURCE_NAME or not is_printable(self._release):
            problem = f"at most {MAX_SOURCE_NAME} characters, all of them printable"
            raise RefusedError("INVALID_ARGUMENT", f"a release has {problem}")
        if max(len(request.stream_id), len(request.group)) > MAX_BATCH_ID:
            problem = f"stream_id and group have at most {MAX_BATCH_ID} characters"
            raise RefusedError("INVALID_ARGUMENT", problem)
        if request.tools and not tools_fit(request.tools):
            raise RefusedError("INVALID_ARGUMENT", f"tools hold at most {MAX_TOOLS_MIB} MiB")
        self._group = request.group
        self._records = not request.dry_run
        self.authorize(grant)
        self._rate, self._caller = state.limits.rate, grant.holder or self.source
        self._paid = 0
        self._admit()
        try:
            self._selector: ContractSelector = state.catalog.choose(request.contract)
            if request.convert_to is not None and self._selector.contract:
                self._selector.contract.require_version(request.convert_to)
        except UnknownContractError as error:
            raise RefusedError("NOT_FOUND", str(error)) from None
        if self._records and (failure := state.recorder.failure):
            raise RefusedError("UNAVAILABLE", failure)
        self._state = state
        most_bytes = state.limits.max_message_bytes
        self._options = Options(
            most_bytes,
            request.all_verdicts,
            may_be_lone_message=request.may_be_lone_message,
            keeps=self._records,
            tools=request.tools,
            convert_to=request.convert_to,
        )

    def authorize(self, grant: Grant) -> None:
        """A stream asks again as it goes, since a right can be withdrawn."""
        if self._records:
            grant.require_write(self.source)

    def _admit(self) -> None:
        self._rate.admit(self._caller)
        self._charge(1)

    def _open_session(self, *, stream: bool = True, format: str | None = None) -> AsyncSession:
        state, sampling = self._state, None
        if self._records and state.policy.of(self.source).drift:
            sampling = partial(state.drift.share, self.source, self._release)
        return AsyncSession(
            state, self._selector, self._options, stream=stream, format=format, sampling=sampling
        )

    def _charge(self, messages: int) -> None:
        """The first was paid for on admission, so that an empty call is not free."""
        if unpaid := max(messages - self._paid, 0):
            self._rate.charge(self._caller, unpaid)
            self._paid = messages

    def _write(self, updates: list[SummaryUpdate], batch: bytes | None = None) -> PendingWrite:
        now = time.time()
        return PendingWrite(self.source, now, updates, "", batch, self._release, self._group)

    async def _commit(self, entry: PendingWrite) -> bool:
        is_fresh = await commit(self._state.recorder, entry)
        if is_fresh:
            self._state.drift.note(entry)
        return is_fresh


class BatchCall(_Call):
    """Counted whole or not at all."""

    async def check(
        self, messages: Sequence[bytes], batch_id: str = "", ending: Ending | None = None
    ) -> Outcome:
        """With an `ending`, the messages are a whole stream."""
        require_batch(batch_id, len(messages))
        self._charge(len(messages))
        is_stream = bool(ending or not messages)
        with closing(self._open_session(stream=is_stream)) as session:
            if is_stream:
                verdicts = await session.check_lines(messages)
                outcome, updates = await self._finish(session, verdicts, ending or Ending())
            else:
                verdicts = await session.check_messages(messages)
                outcome = Outcome(session.counts, verdicts)
                updates = await session.take_updates() if self._records else []
        if not self._records or not (messages or ending):
            return outcome
        return await self._record(outcome, updates, batch_id, messages)

    async def check_bytes(
        self, pieces: AsyncIterator[bytes], batch_id: str, *, stream: bool
    ) -> Outcome:
        """A whole stream, or messages that stand alone, as bytes that are cut anywhere."""
        content, size, verdicts = hashlib.sha256(), 0, []
        with closing(self._open_session(stream=stream)) as session:
            async for piece in pieces:
                content.update(piece)
                size += len(piece)
                async for turn in session.feed(piece):
                    verdicts += turn
                    require_batch(batch_id, session.counts.messages)
                require_batch(batch_id, size=size)
            outcome, updates = await self._finish(session, verdicts, Ending())
        require_batch(batch_id, session.counts.messages)
        self._charge(session.counts.messages)
        if not self._records:
            return outcome
        return await self._record(outcome, updates, batch_id, [content.digest()])

    async def _record(
        self,
        outcome: Outcome,
        updates: list[SummaryUpdate],
        batch_id: str,
        content: Sequence[bytes],
    ) -> Outcome:
        def digest() -> bytes | None:
            return batch_digest(self.source, batch_id, b"\n".join(content)) if batch_id else None

        is_large = sum(map(len, content)) > _INLINE_DIGEST_BYTES
        batch = await asyncio.to_thread(digest) if is_large else digest()
        fresh = await self._commit(self._write(updates, batch))
        if fresh and outcome.counts.rejected:
            log.warning("messages_rejected", source=self.source, **outcome.counts.to_dict())
        return outcome._replace(duplicate=not fresh)

    async def _finish(
        self, session: AsyncSession, verdicts: list[Verdict], ending: Ending
    ) -> tuple[Outcome, list[SummaryUpdate]]:
        rest, whole = await session.finish(ending)
        updates = await session.take_updates()
        health = health_of(
            self._selector.find, updates, time.time(), self.source, self._state.policy
        )
        return Outcome(session.counts, verdicts + rest, whole, health), updates


class StreamCall(_Call):
    """One run of a producer, counted as it comes. Call `close` whatever happens."""

    def __init__(self, request: Request, grant: Grant, state: ServiceState, *, timed: bool) -> None:
        super().__init__(request, grant, state)
        self.received = 0
        self._session = self._open_session()
        self._own = GroupHealth(self._selector.find, state.policy, self.source, request.group_state)
        self._started = time.monotonic() if timed else None
        self._first_chunk: float | None = None
        stream_id = request.stream_id if self._records else ""
        self._writer = StreamWriter(state.recorder, self._commit, self.source, stream_id)
        self._ending: asyncio.Task[None] | None = None
        self._last_outcome: Outcome

    async def feed(self, data: bytes) -> AsyncIterator[Outcome]:
        """An outcome for each commit, and at least one."""
        if data and not self.received:
            self._first_chunk = self._elapsed()
        await self._writer.open()
        for piece in self._writer.pieces(data) if data else [b""]:
            # Slowed, not refused: without an id, a stream that is sent again counts twice.
            if piece and (seconds := self._rate.wait(self._caller)):
                await asyncio.sleep(seconds)
            verdicts = [each async for turn in self._session.feed(piece) for each in turn]
            outcome = await self._acknowledge(verdicts)
            self.received += len(piece)
            yield outcome

    async def stall(self, seconds: float, *, one_shot: bool) -> Outcome:
        return await self._acknowledge(await self._session.stall(seconds, one_shot=one_shot))

    def timed(self, ending: Ending) -> Ending:
        """With the service's own timings, where the client gives none."""
        own = {"first_chunk_seconds": self._first_chunk, "duration_seconds": self._elapsed()}
        return replace(ending, **{k: v for k, v in own.items() if getattr(ending, k) is None})  # type: ignore[arg-type]

    async def finish(self, ending: Ending) -> Outcome:
        await self._writer.open()
        self._ending = self._state.recorder.spawn(self._end(ending))
        await asyncio.shield(self._ending)
        return self._last_outcome._replace(
            health=self._own.health(),
            duplicate=self._writer.is_duplicate,
            group_state=self._own.save() if self._group else b"",
        )

    def close(self) -> None:
        """A run that has not ended was cut off: by its producer, unless the service is at fault."""
        if self._records and not self._ending and not self._state.stopping:
            self._ending = self._state.recorder.spawn(self._end(Ending("disconnected")))
        if self._ending and not self._ending.done():
            self._ending.add_done_callback(lambda _: self.close())
        else:
            self._session.close()
            self._writer.close()

    async def _end(self, ending: Ending) -> None:
        """A task of its own, since the caller may go while the last message is checked."""
        verdicts, whole = await self._session.finish(ending)
        log.info(
            "stream_ended",
            source=self.source,
            contract=whole.contract,
            ending=ending.ending,
            findings=sorted({each.code for each in whole.findings}),
            **whole.counts.to_dict(),
        )
        self._last_outcome = (await self._acknowledge(verdicts, ending))._replace(stream=whole)

    async def _acknowledge(self, verdicts: list[Verdict], ending: Ending | None = None) -> Outcome:
        updates = await self._session.take_updates()
        self._charge(self._session.counts.messages)
        self._own.record(updates, time.time())
        if self._records and updates:
            await self._writer.write(self._write(updates), ending)
        else:
            await asyncio.sleep(0)
        return Outcome(replace(self._session.counts), verdicts)

    def _elapsed(self) -> float | None:
        return None if self._started is None else time.monotonic() - self._started
