"""The RPCs of wirevet.v1.ValidationService."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

import grpc

from wirevet.contracts.errors import UnknownContractError
from wirevet.engine.run import Ending
from wirevet.server import wire
from wirevet.server.calls import BatchCall, Limits, StreamCall
from wirevet.server.monitor import Monitor
from wirevet.server.refusals import RefusedError
from wirevet.store import browsing
from wirevet.store.database import StoreError
from wirevet_client._v1 import validation_pb2 as pb
from wirevet_client._v1.validation_pb2_grpc import ValidationServiceServicer

Context = Any  # grpc.aio.ServicerContext, whose generated type cannot be named at run time


class ValidationService(ValidationServiceServicer):
    def __init__(self, monitor: Monitor, limits: Limits) -> None:
        self._monitor = monitor
        self._limits = limits

    async def Validate(self, request: pb.ValidateRequest, context: Context) -> pb.ValidateResponse:
        async with _refusals(context):
            if request.HasField("end") and not request.whole_stream:
                raise RefusedError("INVALID_ARGUMENT", "end belongs to a batch marked whole_stream")
            call = BatchCall(wire.request(request), self._monitor, self._limits)
            messages = [*(each.encode() for each in request.messages), *request.raw_messages]
            ending = wire.ending(request.end) if request.whole_stream else None
            return wire.batch_response(await call.check(messages, request.batch_id, ending))

    async def ValidateStream(
        self, request_iterator: Any, context: Context
    ) -> AsyncIterator[pb.ValidateStreamResponse]:
        async with _refusals(context):
            step = await self._next_step(context)
            if isinstance(step, Ending):
                raise RefusedError("INVALID_ARGUMENT", "the stream held no step")
            timed = not step.start.replay
            call = StreamCall(wire.request(step.start), self._monitor, self._limits, timed=timed)
            try:
                if step.HasField("start"):
                    step = await self._next_step(context)
                while not isinstance(step, Ending) and not step.HasField("end"):
                    if step.HasField("start"):
                        raise RefusedError("INVALID_ARGUMENT", "start can only be the first step")
                    if step.HasField("stall"):
                        outcome = await call.stall(step.stall.silent_seconds)
                        yield wire.stream_response(outcome, call.received)
                    elif step.HasField("data"):
                        async for outcome in call.feed(step.data):
                            yield wire.stream_response(outcome, call.received)
                    step = await self._next_step(context)
                if isinstance(step, Ending) and self._monitor.stopping:
                    raise RefusedError("UNAVAILABLE", "the service is stopping")
                ending = step if isinstance(step, Ending) else _ending(step.end, call)
                yield wire.stream_response(await call.finish(ending), call.received)
            finally:
                call.close()

    async def GetHealth(
        self, request: pb.GetHealthRequest, context: Context
    ) -> pb.GetHealthResponse:
        return pb.GetHealthResponse(health=wire.health(await self._monitor.health()))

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

    async def GetHistory(
        self, request: pb.GetHistoryRequest, context: Context
    ) -> pb.GetHistoryResponse:
        since = time.time() - (request.seconds or browsing.DEFAULT_HISTORY_SECONDS)
        async with _refusals(context):
            await self._monitor.record_history()
            return wire.history(
                await self._monitor.recorder.browse(lambda each: browsing.history(each, since))
            )

    async def ListContracts(
        self, request: pb.ListContractsRequest, context: Context
    ) -> pb.ListContractsResponse:
        catalog = self._monitor.catalog
        return pb.ListContractsResponse(
            contracts=[wire.contract(catalog[name]) for name in catalog.names]
        )

    async def GetContract(
        self, request: pb.GetContractRequest, context: Context
    ) -> pb.GetContractResponse:
        async with _refusals(context):
            contract = self._monitor.catalog[request.name]
        return pb.GetContractResponse(
            contract=wire.contract(contract), files=contract.definition.files
        )

    async def _next_step(self, context: Context) -> pb.ValidateStreamRequest | Ending:
        try:
            async with asyncio.timeout(self._limits.idle_seconds):
                request = await context.read()
        except TimeoutError:
            return Ending("idle")
        # The requests also just stop when a client dies, so only `end` makes an ending good.
        return Ending("disconnected") if request is grpc.aio.EOF else request


def _ending(end: pb.StreamEnd, call: StreamCall) -> Ending:
    ending = call.timed(wire.ending(end))
    if end.HasField("total_bytes") and end.total_bytes != call.received:
        return replace(ending, ending="disconnected")
    return ending


@asynccontextmanager
async def _refusals(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except RefusedError as error:
        await context.abort(grpc.StatusCode[error.reason], str(error))
    except UnknownContractError as error:
        await context.abort(grpc.StatusCode.NOT_FOUND, str(error))
    except StoreError as error:
        await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
