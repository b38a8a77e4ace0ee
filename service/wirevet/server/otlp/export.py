"""One export request, whichever protocol brought it. It is answered once it is in the store."""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.inputs.otlp.records import Record
from wirevet.model.summary import SummaryUpdate
from wirevet.server.calls import BatchCall, Outcome, Request
from wirevet.server.otlp.splitting import ExportRequest, Producer, Splitter
from wirevet.server.refusals import Reason, RefusedError
from wirevet.server.sessions import AsyncSession
from wirevet.server.state import ServiceState
from wirevet.server.tokens import Grant
from wirevet.text.quoting import excerpt

_INLINE_BYTES = 1024 * 1024
_TURN_SECONDS = 0.005
_LISTED_PROBLEMS = 3


class ExportResult(NamedTuple):
    rejected: int = 0
    message: str = ""
    """Empty for a full success."""


class _Split(NamedTuple):
    batches: dict[Producer, list[Record]]
    warning: str
    digest: bytes


async def export(request: ExportRequest, grant: Grant, state: ServiceState) -> ExportResult:
    """A refusal comes before anything is recorded, unless the store fails.

    An exporter's retry has no id, but repeats the same bytes. So their digest is the receipt of
    each producer's batch, and a retry adds only the batches that are missing.
    """
    batches, warning, digest = await _split(request, state)
    calls, misnamed = await _admit(batches, grant, state)
    for call, records in calls:
        await call.check_records(records)
        if len(calls) > 1:
            await state.scheduler.next_turn()
    # Together, so that they share a commit.
    outcomes = await asyncio.gather(*(call.commit(request.signal, digest) for call, _ in calls))
    rejected = sum(each.counts.rejected for each in outcomes) + misnamed.rejected
    problems = [*filter(None, [warning, misnamed.message]), *_problems(outcomes)]
    return ExportResult(rejected, "; ".join(problems[:_LISTED_PROBLEMS]))


class _ProducerCall(BatchCall):
    """One producer's records in a request."""

    def __init__(self, producer: Producer, grant: Grant, state: ServiceState) -> None:
        super().__init__(Request(source=producer.source, release=producer.release), grant, state)
        self._producer = producer
        self._outcome: Outcome
        self._updates: list[SummaryUpdate]

    def _admit(self) -> None:
        """Deferred, or the first producers of a request would use up the rate of the later."""

    def require_rate(self) -> None:
        self._rate.admit(self._caller)

    async def check_records(self, records: Sequence[Record]) -> None:
        self._charge(len(records))
        seen = self._state.monitor.snapshot.sources.get(self.source)
        known = tuple(dict.fromkeys(each.contract for each in seen.readings)) if seen else ()
        self._options = replace(self._options, known_contracts=known, values=False)
        with closing(self._open_session(stream=False, format="otlp")) as session:
            verdicts = await session.check_messages(records)
            self._outcome = Outcome(session.counts, verdicts)
            self._updates = await session.take_updates()

    async def commit(self, signal: str, digest: bytes) -> Outcome:
        batch_id = f"otlp {signal} {self._producer!r}"
        return await self._record(self._outcome, self._updates, batch_id, [digest])


async def _admit(
    batches: dict[Producer, list[Record]], grant: Grant, state: ServiceState
) -> tuple[list[tuple[_ProducerCall, list[Record]]], ExportResult]:
    """A producer with an impossible name is rejected alone: a collector sends for many."""
    calls, misnamed = [], ExportResult()
    for producer, records in batches.items():
        try:
            call = _ProducerCall(producer, grant, state)
        except RefusedError as error:
            if error.reason != "INVALID_ARGUMENT" or len(batches) == 1:
                raise
            state.meter.refused(error, None)
            misnamed = ExportResult(misnamed.rejected + len(records), str(error))
        else:
            call.require_rate()
            calls.append((call, records))
        if len(batches) > 1:
            await state.scheduler.next_turn()
    return calls, misnamed


def _problems(outcomes: Sequence[Outcome]) -> list[str]:
    rejections = (x for each in outcomes for x in each.verdicts if x.status == "rejected")
    examples = {}
    for verdict in rejections:
        finding = max(
            verdict.findings, key=lambda each: (each.severity == "error", bool(each.path))
        )
        examples[verdict.contract, finding.code, finding.path] = finding.message
        if len(examples) == _LISTED_PROBLEMS:
            break
    return [
        excerpt(f"{contract or 'no contract'}: {code}{f' at {path}' if path else ''}: {text}", 400)
        for (contract, code, path), text in examples.items()
    ]


async def _split(request: ExportRequest, state: ServiceState) -> _Split:
    if len(request.body) > _INLINE_BYTES:
        with closing(AsyncSession(state, ContractSelector(None), Options(), stream=False)) as idle:
            result = await idle.in_worker(partial(_split_whole, request))
        if isinstance(result, _Split):
            return result
        raise RefusedError(*result)
    splitter, started = Splitter(request), time.monotonic()
    while splitter.step():
        if time.monotonic() - started > _TURN_SECONDS:
            await state.scheduler.next_turn()
            started = time.monotonic()
    return _Split(splitter.batches, splitter.warning, hashlib.sha256(request.body).digest())


def _split_whole(request: ExportRequest, _: object) -> _Split | tuple[Reason, str]:
    """In a worker process, from which an exception would come back as a fault of ours."""
    splitter = Splitter(request)
    try:
        while splitter.step():
            pass
    except RefusedError as error:
        return error.reason, str(error)
    return _Split(splitter.batches, splitter.warning, hashlib.sha256(request.body).digest())
