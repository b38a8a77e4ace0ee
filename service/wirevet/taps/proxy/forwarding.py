"""A service as the proxy's destination. It checks the traffic again, and stores what it finds."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import TYPE_CHECKING

import wirevet_client  # its names load on first use, and grpc with them
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.taps.copies import end_stream
from wirevet.taps.proxy.destinations import Run
from wirevet.taps.proxy.log import log_problem

if TYPE_CHECKING:
    from wirevet_client import Client, Stream

_TIMEOUT_SECONDS = 10
_EXIT_SECONDS = 5
_ORDER_SECONDS = 1
# An open call takes two threads. Past this many, a reply is sent when it ends or has grown large.
_MOST_LIVE = 16
_MOST_HELD_BYTES = 128 * 1024
_SENDERS = 4
_MOST_WAITING = 500


class ServiceDestination:
    def __init__(self, connect: Callable[..., "Client"]) -> None:
        self.live_slots = threading.Semaphore(_MOST_LIVE)
        self._client = connect(timeout=_TIMEOUT_SECONDS)
        self._senders = ThreadPoolExecutor(_SENDERS)
        self._ending: deque[Future[None]] = deque()
        self._last_outcome: Hashable = None

    def open(self, contract: str | None, tools: Mapping[str, bytes]) -> Run:
        # As a replay, so that the service adds no timings of its own.
        stream = partial(self._client.stream, contract, replay=True, on_verdict=lambda _: None)
        return _ServiceRun(self, partial(stream, tools=tools))

    def post(self, session: Session, messages: Iterable[tuple[bytes, str]]) -> None:
        session.take_updates()
        for message, contract in messages:
            self._client.post(message, contract)

    def end_in_background(self, end: Callable[[], None], outcome: Hashable) -> None:
        """The newest stream decides some indicators, so a change of outcome waits its turn."""
        self.tick()
        if len(self._ending) >= _MOST_WAITING:
            wait([self._ending[0]])  # the vetting thread's own queue is bounded
        elif outcome != self._last_outcome and len(self._ending) <= _SENDERS:
            wait(self._ending, _ORDER_SECONDS)
        self._last_outcome = outcome
        self._ending.append(self._senders.submit(end))

    def tick(self) -> None:
        while self._ending and self._ending[0].done():
            if error := self._ending.popleft().exception():
                log_problem(f"cannot report a reply: {type(error).__name__}")

    def close(self) -> None:
        """Waits for as long as the service goes on answering."""
        while self._ending and wait([self._ending[0]], _EXIT_SECONDS).done:
            self.tick()
        if self._ending:
            log_problem("the service does not answer, so the last replies go unreported")
        self._senders.shutdown(wait=False, cancel_futures=True)
        self._client.close(_EXIT_SECONDS)


class _ServiceRun:
    def __init__(self, destination: ServiceDestination, connect: Callable[[], "Stream"]) -> None:
        self._destination, self._connect = destination, connect
        self._stream: Stream | None = None
        self._held = bytearray()
        self._is_lost = self._has_slot = False

    def write(self, data: bytes) -> None:
        if not self._is_lost:
            self._held += data

    def stall(self, seconds: float) -> None:
        self._send(lambda stream: stream.stall(seconds))

    def flush(self, session: Session) -> None:
        session.take_updates()
        self._has_slot = self._has_slot or self._destination.live_slots.acquire(blocking=False)
        if self._has_slot or len(self._held) > _MOST_HELD_BYTES:
            self._send(lambda _: None)

    def end(self, session: Session, ending: Ending, outcome: Hashable) -> None:
        def end() -> None:
            self._send(lambda stream: end_stream(stream, ending))
            if self._stream:
                self._stream.close()

        if self._has_slot:
            self._destination.live_slots.release()
        self._destination.end_in_background(end, outcome)

    def _send(self, then: Callable[["Stream"], None]) -> None:
        if self._is_lost:
            return
        data, self._held = bytes(self._held), bytearray()
        try:
            self._stream = self._stream or self._connect()
            self._stream.write(data)
            then(self._stream)
        except wirevet_client.ClientError as error:
            self._is_lost = True
            log_problem(f"{error} Replies go unreported meanwhile.")
