"""The channels of the asyncio client."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import grpc

from . import _errors
from ._connection import Connection, channel_options
from ._replicas import FailoverAttempts
from .v1.validation_pb2_grpc import ValidationServiceStub

if TYPE_CHECKING:
    from .v1.validation_pb2_grpc import ValidationServiceAsyncStub

_Reply = TypeVar("_Reply")


async def first_reply(call: Any, address: str, timeout: float) -> Any:
    """Wait for a streaming call's first reply, since the call has no deadline of its own."""
    try:
        async with asyncio.timeout(timeout):
            reply = await call.read()
    except TimeoutError:
        call.cancel()
        raise _errors.timed_out(address) from None
    if reply is grpc.aio.EOF:
        raise _errors.hung_up(address)
    return reply


class AsyncConnection:
    """The asyncio channels. It shares the settings and preferred replica of a `Connection`."""

    def __init__(self, blocking: Connection) -> None:
        self.closed = False
        self._blocking = blocking
        self._opened: dict[str, tuple[grpc.aio.Channel, ValidationServiceAsyncStub]] = {}

    async def call(
        self,
        method: Callable[["ValidationServiceAsyncStub"], Callable[..., Awaitable[_Reply]]],
        request: Any,
    ) -> _Reply:
        timeout, metadata = self._blocking.timeout, self._blocking.replicas.metadata
        return await self.with_failover(
            lambda _, stub: method(stub)(request, timeout=timeout, metadata=metadata)
        )

    async def with_failover(
        self, ask: Callable[[str, "ValidationServiceAsyncStub"], Awaitable[_Reply]]
    ) -> _Reply:
        attempts = FailoverAttempts(self._blocking.replicas, self._blocking.timeout)
        for address in attempts:
            if self.closed:
                raise _errors.closed(self._blocking.address)
            with self.raising_if_closed(), attempts.trying(address):
                return await ask(address, self._stub(address))
        raise attempts.failure()

    @contextmanager
    def raising_if_closed(self) -> Iterator[None]:
        """grpc.aio reports a closed channel as though the caller's task had been cancelled."""
        try:
            yield
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if self.closed and task is not None and not task.cancelling():
                raise _errors.closed(self._blocking.address) from None
            raise

    async def close(self) -> None:
        for channel, _ in self._opened.values():
            await channel.close(None)

    def _stub(self, address: str) -> "ValidationServiceAsyncStub":
        if address not in self._opened:
            credentials = self._blocking.credentials
            options = channel_options(address, self._blocking.timeout)
            channel = (
                grpc.aio.secure_channel(address, credentials, options)
                if credentials
                else grpc.aio.insecure_channel(address, options)
            )
            self._opened[address] = channel, ValidationServiceStub(channel)
        return self._opened[address][1]
