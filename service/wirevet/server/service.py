"""The RPCs of wirevet.v1.ValidationService."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from itertools import chain
from typing import Any, NoReturn

import grpc

from wirevet.model.ending import Ending
from wirevet.model.errors import UnknownContractError
from wirevet.server import incident_wire, muting, replies, wire
from wirevet.server.calls import BatchCall, Outcome, StreamCall
from wirevet.server.limits import require_batch
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.tokens import EVERYTHING, Grant, bearer
from wirevet.store import browsing
from wirevet.store.database import StoreError
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceServicer

Context = Any  # grpc.aio.ServicerContext, whose generated type cannot be named at run time

_BYTES_COPIED_A_TURN = 2 * 1024 * 1024


class ValidationService(ValidationServiceServicer):
    def __init__(self, state: ServiceState) -> None:
        self._state = state
        self._limits, self._tokens = state.limits, state.tokens
        self._health_reply = replies.HealthReply()

    async def Validate(self, request: pb.ValidateRequest, context: Context) -> Any:
        try:  # cheaper than `refusing`, on the one path where that shows
            grant = self.grant(context)
            if request.HasField("end") and not request.whole_stream:
                raise RefusedError("INVALID_ARGUMENT", "end belongs to a batch marked whole_stream")
            call = BatchCall(wire.request(request), grant, self._state)
            require_batch(request.batch_id, len(request.messages) + len(request.raw_messages))
            messages = await self._messages(request)
            ending = wire.ending(request.end) if request.whole_stream else None
            outcome = await call.check(messages, request.batch_id, ending)
            limit = replies.batch_limit(request)
            return await replies.build(replies.encoded_batch_reply, outcome, limit)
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
                call = StreamCall(request, grant, self._state, timed=timed)
                with closing(call):
                    if step.HasField("start"):
                        step = await self._next_step(context)
                    before = 0
                    async for outcome in self._follow(call, step, context):
                        span, before = (before, call.received), call.received
                        for reply in await replies.build(replies.stream_replies, outcome, *span):
                            yield reply

    async def GetHealth(self, request: pb.GetHealthRequest, context: Context) -> Any:
        async with self.refusing(context):
            self.grant(context).require_read()
        return await self._health_reply.encoded(await self._state.monitor.health())

    async def WatchHealth(
        self, request: pb.WatchHealthRequest, context: Context
    ) -> AsyncIterator[Any]:
        monitor, sent = self._state.monitor, None
        async with self.refusing(context):
            self.grant(context).require_read()
            with self._limits.watchers:
                await monitor.update()
                while not self._state.stopping:
                    self.grant(context).require_read()  # it may have been withdrawn
                    seen = monitor.snapshot
                    if seen.health is not sent:
                        reply = await self._health_reply.encoded(sent := seen.health)
                        await self._state.scheduler.next_turn()  # all watchers wake at once
                        yield reply
                    await monitor.wait(seen, 1)
            raise RefusedError("UNAVAILABLE", "the service is stopping")

    async def GetHistory(
        self, request: pb.GetHistoryRequest, context: Context
    ) -> pb.GetHistoryResponse:
        since = time.time() - (request.seconds or browsing.DEFAULT_HISTORY_SECONDS)
        async with self.refusing(context):
            self.grant(context).require_read()
            await self._state.history.record((await self._state.monitor.update()).health)
            return await self._state.recorder.browse(
                lambda database: wire.history(browsing.history(database, since))
            )

    async def GetDrift(self, request: pb.GetDriftRequest, context: Context) -> pb.GetDriftResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
            report = await self._state.drift.report(request.source)
        return await asyncio.to_thread(wire.from_record, pb.GetDriftResponse(), report)

    async def AcceptDrift(
        self, request: pb.AcceptDriftRequest, context: Context
    ) -> pb.AcceptDriftResponse:
        async with self.refusing(context):
            self.grant(context).require_mute()
            accepted = await self._state.drift.accept(request.source, request.path)
        return await asyncio.to_thread(wire.from_record, pb.AcceptDriftResponse(), accepted)

    async def ListVersions(
        self, request: pb.ListVersionsRequest, context: Context
    ) -> pb.ListVersionsResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
            versions = await self._state.versions(request.contract)
        return await asyncio.to_thread(wire.from_record, pb.ListVersionsResponse(), versions)

    async def ListContracts(
        self, request: pb.ListContractsRequest, context: Context
    ) -> pb.ListContractsResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
        catalog = self._state.catalog
        return pb.ListContractsResponse(
            contracts=[wire.contract(catalog[name]) for name in catalog.names]
        )

    async def GetContract(
        self, request: pb.GetContractRequest, context: Context
    ) -> pb.GetContractResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
            contract = self._state.catalog[request.name]
        return pb.GetContractResponse(
            contract=wire.contract(contract), files=contract.definition.files
        )

    async def ListIncidents(
        self, request: pb.ListIncidentsRequest, context: Context
    ) -> pb.ListIncidentsResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
            listing = await self._state.incidents.listing(incident_wire.wanted(request))
        return await asyncio.to_thread(incident_wire.listing, listing)

    async def ListMutes(
        self, request: pb.ListMutesRequest, context: Context
    ) -> pb.ListMutesResponse:
        async with self.refusing(context):
            self.grant(context).require_read()
            mutes = await muting.in_force(self._state)
        return pb.ListMutesResponse(mutes=map(incident_wire.mute, mutes))

    async def Mute(self, request: pb.MuteRequest, context: Context) -> pb.MuteResponse:
        async with self.refusing(context):
            self.grant(context).require_mute()
            mute, warning = await muting.mute(
                self._state, request.source, request.indicator, request.seconds, request.reason
            )
        return pb.MuteResponse(mute=incident_wire.mute(mute), warning=warning)

    async def Unmute(self, request: pb.UnmuteRequest, context: Context) -> pb.UnmuteResponse:
        async with self.refusing(context):
            self.grant(context).require_mute()
            lifted = await muting.unmute(
                self._state, request.id, request.source, request.indicator, request.all
            )
        return pb.UnmuteResponse(mutes=map(incident_wire.mute, lifted))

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
        self._state.meter.refused(error, context.peer())
        wait = error.retry_after
        metadata = (("retry-after-ms", str(math.ceil(wait * 1000))),) if wait else ()
        await context.abort(grpc.StatusCode[error.reason], str(error), metadata)
        raise AssertionError("abort never returns")

    async def _messages(self, request: pb.ValidateRequest) -> list[bytes]:
        """Each is copied out of the request, which for a large batch takes several turns."""
        messages, size = [], 0
        for each in chain(map(str.encode, request.messages), request.raw_messages):
            messages.append(each)
            if (size := size + len(each)) > _BYTES_COPIED_A_TURN:
                size = 0
                await self._state.scheduler.next_turn()
        return messages

    async def _follow(
        self, call: StreamCall, step: pb.ValidateStreamRequest | Ending, context: Context
    ) -> AsyncIterator[Outcome]:
        while not isinstance(step, Ending) and not step.HasField("end"):
            call.authorize(self.grant(context))
            if step.HasField("start"):
                raise RefusedError("INVALID_ARGUMENT", "start can only be the first step")
            if step.HasField("stall"):
                yield await call.stall(step.stall.silent_seconds, one_shot=step.stall.one_shot)
            elif step.HasField("data"):
                async for outcome in call.feed(step.data):
                    yield outcome
            step = await self._next_step(context)
        if isinstance(step, Ending) and self._state.stopping:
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
