"""One run of a producer, for asyncio."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from . import _errors
from ._connection import client_errors
from ._encoding import encode
from ._results import Result
from ._stream_state import ABANDON_SECONDS, StreamState
from ._v1 import validation_pb2 as pb

if TYPE_CHECKING:
    from ._v1.validation_pb2_grpc import ValidationServiceAsyncStub


class AsyncStream:
    """Made by `AsyncClient.stream`. Use it in an `async with` block."""

    def __init__(
        self, stub: "ValidationServiceAsyncStub", address: str, state: StreamState
    ) -> None:
        self._address = address
        self._state = state
        self._changed = asyncio.Event()
        # A write that waits for room must not have another task's bytes land in its middle.
        self._turn = asyncio.Lock()
        self._call = stub.ValidateStream(self._requests())
        self._reader = asyncio.create_task(self._read_replies())

    @property
    def result(self) -> Result:
        """What `end` returned."""
        return self._state.outcome()

    async def write(self, data: bytes) -> None:
        """Sends the producer's raw output, cut anywhere. Waits while the service is behind."""
        rest = memoryview(data)
        async with self._turn:
            while True:
                rest = self._state.write_some(rest)
                self._notify()
                if not rest:
                    return
                await self._wait_until(self._state.has_room)

    async def send(self, message: object) -> None:
        """Sends one message as a line."""
        await self.write(encode(message) + b"\n")

    async def end(self, **fields: Any) -> Result:
        """Says how the run ended, and waits for the verdict on it. Keywords as `Stream.end`."""
        async with self._turn:
            self._state.end(**fields)
        self._notify()
        await self._wait_until(lambda: self._state.finished)
        return self._state.outcome()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None and not self._state.input_closed:
                await self.end()
        finally:
            await self._abandon()

    async def _abandon(self) -> None:
        self._state.abandon()
        self._notify()
        try:
            await asyncio.wait([self._reader], timeout=ABANDON_SECONDS)
        finally:
            self._call.cancel()

    def _notify(self) -> None:
        self._changed.set()  # wakes those who wait now, though it is cleared at once
        self._changed.clear()

    async def _wait_until(self, ready: Callable[[], bool]) -> None:
        since = time.monotonic()
        while not (ready() or self._state.finished):
            if (patience := self._state.patience(since)) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        await self._changed.wait()
            else:
                self._call.cancel()

    async def _requests(self) -> AsyncIterator[pb.ValidateStreamRequest]:
        while True:
            while not self._state.request_is_due():
                await self._changed.wait()
            request = self._state.next_request()
            self._notify()
            if request is None:
                return
            yield request

    async def _read_replies(self) -> None:
        try:
            with client_errors(self._address):
                async for reply in self._call:
                    self._state.receive(reply)
            self._state.finish()
        except asyncio.CancelledError:  # also how grpc.aio reports a closed channel
            self._state.finish(_errors.closed(self._address, "stream"))
            raise
        except Exception as error:  # raised again in the producer's task
            self._state.finish(error)
        finally:
            self._call.cancel()
            self._notify()
