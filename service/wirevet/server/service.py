"""The RPCs of wirevet.v1.ValidationService."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from typing import Any, NoReturn

import grpc

from wirevet.model.ending import Ending
from wirevet.model.errors import UnknownContractError
from wirevet.server import wire
from wirevet.server.calls import BatchCall, Outcome, StreamCall
from wirevet.server.limits import Limits
from wirevet.server.monitor import Monitor
from wirevet.server.refusals import RefusedError
from wirevet.server.tokens import EVERYTHING, Grant, Tokens, bearer
from wirevet.store import browsing
from wirevet.store.database import StoreError
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceServicer

Context = Any  # grpc.aio.ServicerContext, whose generated type cannot be named at run time


class ValidationService(ValidationServiceServicer):
    def __init__(self, monitor: Monitor, limits: Limits, tokens: Tokens) -> None:
        self._monitor = monitor
        self._limits = limits
        self._tokens = tokens

    async def Validate(self, request: pb.ValidateRequest, context: Context) -> pb.ValidateResponse:
        try:  # cheaper than `refusing`, on the one path where that shows
            grant = self.grant(context)
            if request.HasField("end") and not request.whole_stream:
                raise RefusedError("INVALID_ARGUMENT", "end belongs to a batch marked whole_stream")
            call = BatchCall(wire.request(request), grant, self._monitor, self._limits)
            messages = [*map(str.encode, request.messages), *request.raw_messages]
            ending = wire.ending(request.end) if request.whole_stream else None
            return wire.batch_response(await call.check(messages, request.batch_id, ending))
        except RefusedError as error:
            await self._refuse(context, error)

    async def ValidateStream(
        self, request_iterator: Any, context: Context
    ) -> AsyncIterator[pb.ValidateStreamResponse]:
        async with self.refusing(context):
            grant = self.grant(context)
            with self._limits.streams:
                step = await self._next_step(context)
                if isinstance(step, Ending):
                    raise RefusedError("INVALID_ARGUMENT", "the stream held no step")
                request, timed = wire.request(step.start), not step.start.replay
                call = StreamCall(request, grant, self._monitor, self._limits, timed=timed)
                with closing(call):
                    if step.HasField("start"):
                        step = await self._next_step(context)
                    async for outcome in self._follow(call, step, context):
                        yield wire.stream_response(outcome, call.received)

    async def GetHealth(
        self, request: pb.GetHealthRequest, context: Context
    ) -> pb.GetHealthResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
        return pb.GetHealthResponse(health=wire.health(await self._monitor.health()))

    async def WatchHealth(
        self, request: pb.WatchHealthRequest, context: Context
    ) -> AsyncIterator[pb.WatchHealthResponse]:
        sent = None
        async with self.refusing(context):
            self.grant(context).require_read()
            with self._limits.watchers:
                while not self._monitor.stopping:
                    self.grant(context).require_read()  # it may have been withdrawn
                    if (health := self._monitor.snapshot().health) != sent:
                        sent = health
                        yield pb.WatchHealthResponse(health=wire.health(health))
                    await self._monitor.pause(0.1, 1)
            raise RefusedError("UNAVAILABLE", "the service is stopping")

    async def GetHistory(
        self, request: pb.GetHistoryRequest, context: Context
    ) -> pb.GetHistoryResponse:
        since = time.time() - (request.seconds or browsing.DEFAULT_HISTORY_SECONDS)
        async with self.refusing(context):
            self.grant(context).require_read()
            await self._monitor.record_history()
            return wire.history(
                await self._monitor.recorder.browse(lambda each: browsing.history(each, since))
            )

    async def ListContracts(
        self, request: pb.ListContractsRequest, context: Context
    ) -> pb.ListContractsResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
        catalog = self._monitor.catalog
        return pb.ListContractsResponse(
            contracts=[wire.contract(catalog[name]) for name in catalog.names]
        )

    async def GetContract(
        self, request: pb.GetContractRequest, context: Context
    ) -> pb.GetContractResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
            contract = self._monitor.catalog[request.name]
        return pb.GetContractResponse(
            contract=wire.contract(contract), files=contract.definition.files
        )

    def grant(self, context: Context) -> Grant:
        if not self._tokens.required:
            return EVERYTHING
        metadata = dict(context.invocation_metadata())
        return self._tokens.grant(bearer(metadata.get("authorization", "")))

    @asynccontextmanager
    async def refusing(self, context: Context) -> AsyncIterator[None]:
        try:
            yield
        except RefusedError as error:
            await self._refuse(context, error)
        except UnknownContractError as error:
            await self._refuse(context, RefusedError("NOT_FOUND", str(error)))
        except StoreError as error:
            await self._refuse(context, RefusedError("UNAVAILABLE", str(error)))

    async def _refuse(self, context: Context, error: RefusedError) -> NoReturn:
        self._monitor.meter.refused(error, context.peer())
        wait = error.retry_after
        metadata = (("retry-after-ms", str(math.ceil(wait * 1000))),) if wait else ()
        await context.abort(grpc.StatusCode[error.reason], str(error), metadata)
        raise AssertionError("abort never returns")

    async def _follow(
        self, call: StreamCall, step: pb.ValidateStreamRequest | Ending, context: Context
    ) -> AsyncIterator[Outcome]:
        while not isinstance(step, Ending) and not step.HasField("end"):
            call.authorize(self.grant(context))
            if step.HasField("start"):
                raise RefusedError("INVALID_ARGUMENT", "start can only be the first step")
            if step.HasField("stall"):
                yield await call.stall(step.stall.silent_seconds)
            elif step.HasField("data"):
                async for outcome in call.feed(step.data):
                    yield outcome
            step = await self._next_step(context)
        if isinstance(step, Ending) and self._monitor.stopping:
            raise RefusedError("UNAVAILABLE", "the service is stopping")
        yield await call.finish(step if isinstance(step, Ending) else _ending(step.end, call))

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
