"""One run of a producer, for asyncio.

It drives the blocking stream from a thread. In grpc.aio, a write that races with the end of the
call replaces the service's status with INTERNAL, which would hide why a run was refused.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from ._results import Result
from ._stream import Stream
from .encoding import encode
from .verdicts import Verdict


class AsyncStream:
    """Made by `AsyncClient.stream`. Use it in an `async with` block."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        # One thread of its own: writes keep their order, and a slow run holds up no other.
        self._writer = ThreadPoolExecutor(1, "wirevet-write")

    @property
    def result(self) -> Result:
        """What `end` returned."""
        return self._stream.result

    async def write(self, data: bytes) -> None:
        """Sends the producer's raw output, cut anywhere. Waits while the service is behind."""
        await asyncio.wrap_future(self._writer.submit(self._stream.write, data))

    async def send(self, message: object) -> None:
        """Sends one message as a line."""
        await asyncio.wrap_future(self._writer.submit(self._stream.send, encode(message)))

    async def stall(self, silent_seconds: float, *, one_shot: bool = False) -> None:
        """Says that the producer has been silent for too long. The run stays open."""
        sent = self._writer.submit(self._stream.stall, silent_seconds, one_shot=one_shot)
        await asyncio.wrap_future(sent)

    async def end(self, **fields: Any) -> Result:
        """Says how the run ended, and waits for the verdict on it. Keywords as `Stream.end`."""
        return await asyncio.wrap_future(self._writer.submit(self._stream.end, **fields))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None and self._stream.is_open:
                await self.end()
        finally:
            # Not in the writer's thread, where a cancelled write may still be waiting.
            await asyncio.to_thread(self._stream.close)


def in_running_loop(on_verdict: Callable[[Verdict], object]) -> Callable[[Verdict], object]:
    """Wraps a callback so that another thread can have this event loop run it."""
    loop = asyncio.get_running_loop()

    async def call(verdict: Verdict) -> None:
        on_verdict(verdict)

    return lambda verdict: asyncio.run_coroutine_threadsafe(call(verdict), loop).result()
