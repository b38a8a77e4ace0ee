"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import grpc

from . import _errors, _incidents, _wire
from ._async_connection import AsyncConnection, first_reply
from ._async_stream import AsyncStream, in_running_loop
from ._background import CLOSE_SECONDS
from ._base_client import BaseClient
from ._results import ContractInfo, Result
from .v1 import validation_pb2 as pb
from .verdicts import Verdict

if TYPE_CHECKING:
    from .v1.validation_pb2_grpc import ValidationServiceAsyncStub


class AsyncClient(BaseClient):
    """`Client` for asyncio. It belongs to the event loop that first uses it."""

    @cached_property
    def _aio(self) -> AsyncConnection:
        return AsyncConnection(self._connection)

    async def validate(
        self,
        message: object,
        contract: str | None = None,
        *,
        dry_run: bool = False,
        convert_to: int | None = None,
    ) -> Verdict:
        """Checks one message: JSON text as bytes or str, or a value to serialise."""
        result = await self.validate_batch(
            [message], contract, dry_run=dry_run, all_verdicts=True, convert_to=convert_to
        )
        return _wire.only_verdict(result, self.address)

    async def validate_batch(
        self,
        messages: Iterable[object],
        contract: str | None = None,
        *,
        whole_stream: bool = False,
        dry_run: bool = False,
        all_verdicts: bool = False,
        batch_id: str | None = None,
        convert_to: int | None = None,
    ) -> Result:
        """Checks up to 10,000 messages in one call. With a `batch_id`, a retry counts once.

        With `convert_to`, each verdict has its message in that version, as `converted`.
        """
        request = _wire.batch_request(
            messages,
            contract=self._contract_name(contract),
            source=self.source,
            release=self.release,
            whole_stream=whole_stream,
            dry_run=dry_run,
            all_verdicts=all_verdicts,
            batch_id=batch_id,
            convert_to=convert_to,
        )
        return _wire.read_batch(await self._aio.call(lambda stub: stub.Validate, request))

    def stream(
        self,
        contract: str | None = None,
        *,
        dry_run: bool = False,
        all_verdicts: bool = False,
        replay: bool = False,
        on_verdict: Callable[[Verdict], object] | None = None,
        stream_id: str = "",
        group: str = "",
        group_state: bytes = b"",
        tools: Mapping[str, bytes] | None = None,
    ) -> AsyncStream:
        """Opens one run. `on_verdict` gets the verdicts, in the loop, in place of the result."""
        if on_verdict is not None:
            on_verdict = in_running_loop(on_verdict)
        stream = self._open_stream(
            contract,
            on_verdict,
            dry_run=dry_run,
            all_verdicts=all_verdicts,
            replay=replay,
            stream_id=stream_id,
            group=group,
            group_state=group_state,
            tools=tools,
        )
        return AsyncStream(stream)

    async def health(self) -> dict[str, Any]:
        """The health of all sources."""
        reply = await self._aio.call(lambda stub: stub.GetHealth, pb.GetHealthRequest())
        return _wire.read_health(reply.health)

    async def history(self, seconds: float = 86400) -> dict[str, list[dict[str, Any]]]:
        """Each indicator's points of the last `seconds`, oldest first."""
        reply = await self._aio.call(lambda stub: stub.GetHistory, _wire.history_request(seconds))
        return _wire.read_history(reply)

    async def watch_health(self) -> AsyncGenerator[dict[str, Any], None]:
        """Yields the health now and after each change. Raises when the service goes away."""
        replicas = self._connection.replicas

        async def subscribe(
            address: str, stub: "ValidationServiceAsyncStub"
        ) -> tuple[str, Any, Any]:
            call = stub.WatchHealth(pb.WatchHealthRequest(), metadata=replicas.metadata)
            return address, call, await first_reply(call, address, self._timeout)

        address, call, reply = await self._aio.with_failover(subscribe)
        try:
            with self._aio.raising_if_closed(), replicas.client_errors(address):
                while reply is not grpc.aio.EOF:
                    yield _wire.read_health(reply.health)
                    reply = await call.read()
        finally:
            call.cancel()
        raise _errors.hung_up(address)

    async def drift(self, source: str = "") -> dict[str, Any]:
        """The `changes` from the baseline of one source or of all, and the traffic `watched`."""
        request = pb.GetDriftRequest(source=source)
        return _wire.read_record(await self._aio.call(lambda stub: stub.GetDrift, request))

    async def accept_drift(self, source: str = "", path: str = "") -> list[dict[str, Any]]:
        """Makes the changes of a source, at a path, or all, part of the baseline. Returns them."""
        request = pb.AcceptDriftRequest(source=source, path=path)
        reply = await self._aio.call(lambda stub: stub.AcceptDrift, request)
        return list(map(_wire.read_record, reply.accepted))

    async def versions(self, contract: str = "") -> list[dict[str, Any]]:
        """Which source and release has sent which version, of one contract or of all."""
        request = pb.ListVersionsRequest(contract=contract)
        reply = await self._aio.call(lambda stub: stub.ListVersions, request)
        return list(map(_wire.read_record, reply.versions))

    async def incidents(
        self, *, id: str = "", source: str = "", indicator: str = "", max_closed: int = 100
    ) -> dict[str, Any]:
        """`incidents` has the open ones, then the closed; `closed_omitted` counts the rest."""
        request = pb.ListIncidentsRequest(
            id=id, source=source, indicator=indicator, max_closed=max_closed
        )
        return _incidents.read_listing(
            await self._aio.call(lambda stub: stub.ListIncidents, request)
        )

    async def mutes(self) -> list[dict[str, Any]]:
        """The mutes in force."""
        reply = await self._aio.call(lambda stub: stub.ListMutes, pb.ListMutesRequest())
        return list(map(_incidents.read_mute, reply.mutes))

    async def mute(
        self,
        *,
        source: str | None = None,
        indicator: str | None = None,
        seconds: float,
        reason: str,
    ) -> dict[str, Any]:
        """Returns the `mute`, and a `warning` that is set if it covers nothing at present."""
        request = pb.MuteRequest(
            source=source or "", indicator=indicator or "", seconds=seconds, reason=reason
        )
        return _incidents.read_muted(await self._aio.call(lambda stub: stub.Mute, request))

    async def unmute(
        self,
        id: str | None = None,
        *,
        source: str | None = None,
        indicator: str | None = None,
        all: bool = False,
    ) -> list[dict[str, Any]]:
        """Lifts the mutes that have every value given, and returns them."""
        request = pb.UnmuteRequest(
            id=id or "", source=source or "", indicator=indicator or "", all=all
        )
        reply = await self._aio.call(lambda stub: stub.Unmute, request)
        return list(map(_incidents.read_mute, reply.mutes))

    async def contracts(self) -> list[ContractInfo]:
        """The contracts in force."""
        reply = await self._aio.call(lambda stub: stub.ListContracts, pb.ListContractsRequest())
        return [_wire.read_contract(contract) for contract in reply.contracts]

    async def contract(self, name: str) -> ContractInfo:
        """One contract, with its files."""
        reply = await self._aio.call(
            lambda stub: stub.GetContract, pb.GetContractRequest(name=name)
        )
        return _wire.read_contract(reply.contract, reply.files)

    async def flush(self, timeout: float = CLOSE_SECONDS) -> bool:
        """Waits until the queue and the spool have been delivered. False if time ran out first."""
        return await asyncio.to_thread(self._sender.flush, timeout)

    async def close(self, timeout: float = CLOSE_SECONDS) -> None:
        """Flushes for at most `timeout` seconds, spools or drops the rest, and disconnects."""
        self._aio.closed = True
        try:
            await asyncio.to_thread(self._close_blocking, timeout)
        finally:
            await self._aio.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
