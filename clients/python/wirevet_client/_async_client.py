"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import grpc

from . import _errors, _wire
from ._async_stream import AsyncStream, in_running_loop
from ._background import CLOSE_SECONDS
from ._base_client import BaseClient
from ._connection import channel_options, client_errors
from ._results import ContractInfo, Result
from ._v1 import validation_pb2 as pb
from ._v1.validation_pb2_grpc import ValidationServiceStub
from ._verdicts import Verdict

if TYPE_CHECKING:
    from ._v1.validation_pb2_grpc import ValidationServiceAsyncStub


class AsyncClient(BaseClient):
    """`Client` for asyncio. It belongs to the event loop that first uses it."""

    _opened: "tuple[grpc.aio.Channel, ValidationServiceAsyncStub] | None" = None
    _closed = False

    async def validate(
        self, message: object, contract: str | None = None, *, dry_run: bool = False
    ) -> Verdict:
        """Checks one message: JSON text as bytes or str, or a value to serialise."""
        result = await self.validate_batch([message], contract, dry_run=dry_run, all_verdicts=True)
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
    ) -> Result:
        """Checks up to 10,000 messages in one call. With a `batch_id`, a retry counts once."""
        request = _wire.batch_request(
            messages,
            contract=self._contract_name(contract),
            source=self.source,
            whole_stream=whole_stream,
            dry_run=dry_run,
            all_verdicts=all_verdicts,
            batch_id=batch_id,
        )
        with self._calling() as stub:
            return _wire.read_batch(await stub.Validate(request, timeout=self._timeout))

    def stream(
        self,
        contract: str | None = None,
        *,
        dry_run: bool = False,
        all_verdicts: bool = False,
        replay: bool = False,
        on_verdict: Callable[[Verdict], object] | None = None,
    ) -> AsyncStream:
        """Opens one run. `on_verdict` gets the verdicts, in the loop, in place of the result."""
        if on_verdict is not None:
            on_verdict = in_running_loop(on_verdict)
        stream = self._open_stream(
            contract, on_verdict, dry_run=dry_run, all_verdicts=all_verdicts, replay=replay
        )
        return AsyncStream(stream)

    async def health(self) -> dict[str, Any]:
        """The health of all sources."""
        with self._calling() as stub:
            reply = await stub.GetHealth(pb.GetHealthRequest(), timeout=self._timeout)
        return _wire.read_health(reply.health)

    async def history(self, seconds: float = 86400) -> dict[str, list[dict[str, Any]]]:
        """Each indicator's points of the last `seconds`, oldest first."""
        with self._calling() as stub:
            reply = await stub.GetHistory(_wire.history_request(seconds), timeout=self._timeout)
        return _wire.read_history(reply)

    async def watch_health(self) -> AsyncGenerator[dict[str, Any], None]:
        """Yields the health now and after each change. Raises when the service goes away."""
        with self._calling() as stub:
            call = stub.WatchHealth(pb.WatchHealthRequest())
            try:
                async for reply in call:
                    yield _wire.read_health(reply.health)
            finally:
                call.cancel()
        raise _errors.hung_up(self.address)

    async def contracts(self) -> list[ContractInfo]:
        """The contracts in force."""
        with self._calling() as stub:
            reply = await stub.ListContracts(pb.ListContractsRequest(), timeout=self._timeout)
        return [_wire.read_contract(contract) for contract in reply.contracts]

    async def contract(self, name: str) -> ContractInfo:
        """One contract, with its files."""
        with self._calling() as stub:
            reply = await stub.GetContract(pb.GetContractRequest(name=name), timeout=self._timeout)
        return _wire.read_contract(reply.contract, reply.files)

    async def flush(self, timeout: float = CLOSE_SECONDS) -> bool:
        """Waits until all that was posted has left the queue. False if time ran out first."""
        return await asyncio.to_thread(self._sender.flush, timeout)

    async def close(self, timeout: float = CLOSE_SECONDS) -> None:
        """Flushes for at most `timeout` seconds, drops what is left, and disconnects."""
        self._closed = True
        try:
            await asyncio.to_thread(self._close_blocking, timeout)
        finally:
            if self._opened is not None:
                await self._opened[0].close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @contextmanager
    def _calling(self) -> Iterator["ValidationServiceAsyncStub"]:
        if self._closed:
            raise _errors.closed(self.address)
        if self._opened is None:
            options = channel_options(self.address, self._timeout)
            channel = grpc.aio.insecure_channel(self.address, options)
            self._opened = channel, ValidationServiceStub(channel)
        try:
            with client_errors(self.address):
                yield self._opened[1]
        except asyncio.CancelledError:
            # grpc.aio reports a closed channel as though the caller's task had been cancelled.
            task = asyncio.current_task()
            if self._closed and task is not None and not task.cancelling():
                raise _errors.closed(self.address) from None
            raise
