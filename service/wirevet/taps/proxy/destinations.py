"""Where the proxy's results go, and the sink as one such place."""

import itertools
import time
from collections.abc import Hashable, Iterable, Mapping
from typing import Protocol

from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.taps.local_health import LocalHealth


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
