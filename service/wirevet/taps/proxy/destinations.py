"""Where the proxy's results go: summaries to a sink, or the traffic itself to a service."""

import itertools
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Protocol

import wirevet_client  # its names load on first use, and grpc with them
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.taps.copies import end_stream
from wirevet.taps.local_health import LocalHealth
from wirevet.taps.proxy.log import log_problem

if TYPE_CHECKING:
    from wirevet_client import Client, Stream

_SERVICE_TIMEOUT_SECONDS = 10
_EXIT_SECONDS = 3
_MOST_ENDING = 500
_ORDER_SECONDS = 0.5


class Run(Protocol):
    """One stream on its way to a destination."""

    def write(self, data: bytes) -> None: ...

    def stall(self, seconds: float) -> None: ...

    def flush(self, session: Session) -> None:
        """Pass on what has come so far."""

    def end(self, session: Session, ending: Ending, outcome: Hashable) -> None:
        """`session` has finished. Runs with different outcomes are recorded in their order."""


class Destination(Protocol):
    def open(self, contract: str | None, tools: Mapping[str, bytes]) -> Run: ...

    def post(self, session: Session, messages: Iterable[tuple[bytes, str]]) -> None:
        """Messages that stand alone, each with the contract under which `session` checked it."""

    def tick(self) -> None: ...

    def close(self) -> None: ...


class SinkDestination:
    def __init__(self, health: LocalHealth) -> None:
        self._health = health
        self._keys = map(str, itertools.count())
        self._has_data = False

    def open(self, contract: str | None, tools: Mapping[str, bytes]) -> Run:
        return _SinkRun(self, next(self._keys))

    def post(self, session: Session, messages: Iterable[tuple[bytes, str]]) -> None:
        self.record(session, "")

    def record(self, session: Session, key: str) -> None:
        self._has_data = True
        self._health.record(session.take_updates(), time.time(), key)

    def tick(self) -> None:
        if self._health.is_due(now := time.time()):
            self._health.publish(now)

    def close(self) -> None:
        if self._has_data:
            self._health.finish(time.time())


class _SinkRun:
    def __init__(self, destination: SinkDestination, key: str) -> None:
        self._destination, self._key = destination, key

    def write(self, data: bytes) -> None: ...

    def stall(self, seconds: float) -> None: ...

    def flush(self, session: Session) -> None:
        self._destination.record(session, self._key)

    def end(self, session: Session, ending: Ending, outcome: Hashable) -> None:
        self.flush(session)


class ServiceDestination:
    """The service checks the traffic again, with its own contracts, and stores what it finds."""

    def __init__(self, connect: Callable[..., "Client"]) -> None:
        self._client = connect(timeout=_SERVICE_TIMEOUT_SECONDS)
        self._ending: list[threading.Thread] = []
        self._last_outcome: Hashable = None

    def open(self, contract: str | None, tools: Mapping[str, bytes]) -> Run:
        def connect() -> "Stream":
            # As a replay, so that the service adds no timings of its own.
            return self._client.stream(contract, replay=True, tools=tools, on_verdict=lambda _: 0)

        return _ServiceRun(self, connect)

    def post(self, session: Session, messages: Iterable[tuple[bytes, str]]) -> None:
        session.take_updates()
        for message, contract in messages:
            self._client.post(message, contract)

    def end_in_background(self, end: Callable[[], None], outcome: Hashable) -> None:
        """The newest stream decides some indicators, so a change of outcome waits its turn."""
        self._ending = [each for each in self._ending if each.is_alive()]
        if outcome != self._last_outcome:
            self._wait(_ORDER_SECONDS)
        elif len(self._ending) >= _MOST_ENDING:
            self._ending[0].join()
        self._last_outcome = outcome
        self._ending.append(threading.Thread(target=end, daemon=True))
        self._ending[-1].start()

    def tick(self) -> None: ...

    def close(self) -> None:
        self._wait(_EXIT_SECONDS)
        self._client.close(_EXIT_SECONDS)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._ending:
            thread.join(max(deadline - time.monotonic(), 0))


class _ServiceRun:
    def __init__(self, destination: ServiceDestination, connect: Callable[[], "Stream"]) -> None:
        self._destination, self._connect = destination, connect
        self._stream: Stream | None = None
        self._held = bytearray()
        self._is_lost = False

    def write(self, data: bytes) -> None:
        if not self._is_lost:
            self._held += data

    def stall(self, seconds: float) -> None:
        self._send(lambda stream: stream.stall(seconds))

    def flush(self, session: Session) -> None:
        session.take_updates()
        self._send(lambda _: None)

    def end(self, session: Session, ending: Ending, outcome: Hashable) -> None:
        def end() -> None:
            self._send(lambda stream: end_stream(stream, ending))
            if self._stream:
                self._stream.close()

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
