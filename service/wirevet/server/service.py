"""The RPCs of wirevet.v1.ValidationService."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import grpc
import structlog

from wirevet.contracts.catalog import Catalog, Choice
from wirevet.contracts.errors import UnknownContractError
from wirevet.engine.batch import BatchCheck, frames_of
from wirevet.engine.options import Options
from wirevet.engine.run import Ending
from wirevet.health.policy import DEFAULT_SOURCE, MAX_SOURCE_NAME
from wirevet.server import wire
from wirevet.server.calls import StreamCall, in_turns
from wirevet.server.monitor import Monitor
from wirevet_client._v1 import validation_pb2 as pb
from wirevet_client._v1.validation_pb2_grpc import ValidationServiceServicer

log = structlog.get_logger()

MAX_BATCH_MESSAGES = 10_000
MAX_BATCH_ID = 200

Context = Any  # grpc.aio.ServicerContext, whose generated type cannot be named at run time


@dataclass(frozen=True)
class Limits:
    max_message_bytes: int
    idle_seconds: float


class ValidationService(ValidationServiceServicer):
    def __init__(self, catalog: Catalog, monitor: Monitor, limits: Limits) -> None:
        self._catalog = catalog
        self._monitor = monitor
        self._limits = limits

    async def Validate(self, request: pb.ValidateRequest, context: Context) -> pb.ValidateResponse:
        choice, source, options = await self._settings(request, context)
        messages = [*(each.encode() for each in request.messages), *request.raw_messages]
        if len(messages) > MAX_BATCH_MESSAGES:
            problem = f"a batch holds at most {MAX_BATCH_MESSAGES} messages; use ValidateStream"
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, problem)
        if len(request.batch_id) > MAX_BATCH_ID:
            await _invalid(context, f"batch_id has at most {MAX_BATCH_ID} characters")
        if request.HasField("end") and not request.whole_stream:
            await _invalid(context, "end belongs to a batch marked whole_stream")
        frames = [
            frame
            for frame in frames_of(messages, options.max_bytes)
            if not (request.whole_stream and isinstance(frame[1], bytes) and not frame[1].strip())
        ]

        call = None
        if request.whole_stream or not frames:
            call = StreamCall(choice, options, source, self._monitor, record=False, timed=False)
        check = call.check if call else BatchCheck(choice, options)
        if call and (rows := call.check.table_frames(messages)) is not None:
            frames = rows
        response = pb.ValidateResponse()
        async for verdicts in in_turns(check, frames):
            response.verdicts.extend(map(wire.verdict, verdicts))
        if call:
            last, evidence = call.finish(wire.ending(request.end))
            response.verdicts.extend(last.verdicts)
            response.stream.CopyFrom(last.stream)
        else:
            evidence = check.evidence()
        response.counts.CopyFrom(wire.counts(check.counts))

        if not request.dry_run and (frames or request.whole_stream):
            # An id used again for other messages is no retry, and dropping them would be silent.
            batch = request.batch_id and (request.batch_id, zlib.crc32(b"\n".join(messages)))
            response.duplicate = not self._monitor.record_batch(source, batch, evidence)
            if check.counts.rejected:
                log.warning("messages_rejected", source=source, **check.counts.to_dict())
        return response

    async def ValidateStream(
        self, request_iterator: Any, context: Context
    ) -> AsyncIterator[pb.ValidateStreamResponse]:
        call = None
        # The requests also just stop when a client dies, so only `end` makes an ending good.
        ending = Ending("disconnected")
        try:
            while True:
                try:
                    async with asyncio.timeout(self._limits.idle_seconds):
                        request = await context.read()
                except TimeoutError:
                    ending = Ending("idle")
                    break
                if request is grpc.aio.EOF:
                    break
                step = request.WhichOneof("step")
                if call is None:
                    call = await self._start(request.start, context)
                elif step == "start":
                    await _invalid(context, "start can only be the first step")
                if step == "end":
                    ending = call.ending(request.end)
                    break
                if step == "stall":
                    yield call.stall(request.stall.silent_seconds)
                if step == "data":
                    async for response in call.feed(request.data):
                        yield response
            if call is None:
                await _invalid(context, "the stream held no step")
            else:
                yield call.finish(ending)[0]
        finally:
            if call and not call.ended:
                call.finish(ending)

    async def GetHealth(
        self, request: pb.GetHealthRequest, context: Context
    ) -> pb.GetHealthResponse:
        return pb.GetHealthResponse(health=wire.health(self._monitor.snapshot().health))

    async def WatchHealth(
        self, request: pb.WatchHealthRequest, context: Context
    ) -> AsyncIterator[pb.WatchHealthResponse]:
        sent = None
        while not self._monitor.stopping:
            if (health := self._monitor.snapshot().health) != sent:
                sent = health
                yield pb.WatchHealthResponse(health=wire.health(health))
            await self._monitor.pause(0.1, 1)
        await context.abort(grpc.StatusCode.UNAVAILABLE, "the service is stopping")

    async def ListContracts(
        self, request: pb.ListContractsRequest, context: Context
    ) -> pb.ListContractsResponse:
        catalog = self._catalog
        return pb.ListContractsResponse(
            contracts=[wire.contract(catalog[n]) for n in catalog.names]
        )

    async def GetContract(
        self, request: pb.GetContractRequest, context: Context
    ) -> pb.GetContractResponse:
        try:
            contract = self._catalog[request.name]
        except UnknownContractError as error:
            await context.abort(grpc.StatusCode.NOT_FOUND, str(error))
        return pb.GetContractResponse(
            contract=wire.contract(contract), files=contract.definition.files
        )

    async def _start(self, start: pb.StreamStart, context: Context) -> StreamCall:
        choice, source, options = await self._settings(start, context)
        return StreamCall(
            choice, options, source, self._monitor, record=not start.dry_run, timed=not start.replay
        )

    async def _settings(
        self, request: pb.ValidateRequest | pb.StreamStart, context: Context
    ) -> tuple[Choice, str, Options]:
        try:
            choice = self._catalog.choose(request.contract)
        except UnknownContractError as error:
            await context.abort(grpc.StatusCode.NOT_FOUND, str(error))
        if len(request.source) > MAX_SOURCE_NAME:
            await _invalid(context, f"a source's name has at most {MAX_SOURCE_NAME} characters")
        options = Options(self._limits.max_message_bytes, request.all_verdicts)
        return choice, request.source or DEFAULT_SOURCE, options


async def _invalid(context: Context, problem: str) -> None:
    await context.abort(grpc.StatusCode.INVALID_ARGUMENT, problem)
