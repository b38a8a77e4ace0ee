"""One run of a producer, for blocking code."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Self

from . import _errors
from ._connection import Connection, first_reply
from ._replicas import PAUSE_SECONDS
from ._results import Result
from ._stream_state import ABANDON_SECONDS, StreamProtocol
from .encoding import encode
from .v1 import validation_pb2 as pb
from .v1.validation_pb2_grpc import ValidationServiceStub


class Stream:
    """One open stream, made by `Client.stream`. Use it in a `with` block."""

    def __init__(self, connection: Connection, state: StreamProtocol) -> None:
        connection.require_open()
        self._connection = connection
        self._state = state
        self._changed = threading.Condition()
        self._call: Any = None
        # Replies are read while we write, or each side could end up waiting for the other.
        threading.Thread(target=self._read_replies, name="wirevet-stream", daemon=True).start()

    @property
    def result(self) -> Result:
        """What `end` returned."""
        return self._state.outcome()

    @property
    def is_open(self) -> bool:
        """Neither ended nor closed."""
        return not self._state.input_closed

    def write(self, data: bytes) -> None:
        """Sends the producer's raw output, cut anywhere. Waits while the service is behind."""
        rest = memoryview(data)
        with self._changed:
            while True:
                rest = self._state.write_some(rest)
                self._changed.notify_all()
                if not rest:
                    return
                self._wait_until(self._state.has_room)

    def send(self, message: object) -> None:
        """Sends one message as a line."""
        self.write(encode(message) + b"\n")

    def stall(self, silent_seconds: float, *, one_shot: bool = False) -> None:
        """Says that the producer has been silent for too long. The run stays open.

        With `one_shot` it awaits no further input, so silence after its result is a fault too.
        """
        with self._changed:
            self._state.stall(silent_seconds, one_shot=one_shot)
            self._changed.notify_all()

    def end(
        self,
        *,
        exit_code: int | None = None,
        signal: int | None = None,
        stderr_tail: bytes = b"",
        first_chunk_seconds: float | None = None,
        duration_seconds: float | None = None,
        cut_off: bool = False,
        credential: str | None = None,
        **other_fields: Any,
    ) -> Result:
        """Says how the run ended, and waits for the verdict on it, which `result` then keeps.

        `other_fields` are the rest of the proto's `StreamEnd`, such as `http_status`.
        """
        with self._changed:
            self._state.end(
                exit_code=exit_code,
                signal=signal,
                stderr_tail=stderr_tail,
                first_chunk_seconds=first_chunk_seconds,
                duration_seconds=duration_seconds,
                cut_off=cut_off,
                credential=credential,
                **other_fields,
            )
            self._changed.notify_all()
            self._wait_until(lambda: self._state.finished)
        return self._state.outcome()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None and self.is_open:
                self.end()
        finally:
            self.close()

    def close(self) -> None:
        """Releases the call. A run that has not ended counts as cut off."""
        try:
            with self._changed:
                self._state.abandon()
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._state.finished, ABANDON_SECONDS)
        finally:
            with self._changed:
                self._state.finish()
                self._hang_up()

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        since = time.monotonic()
        while not (ready() or self._state.finished):
            if (seconds_left := self._state.seconds_left(since)) > 0:
                step, before = min(seconds_left, PAUSE_SECONDS), time.monotonic()
                self._changed.wait(step)
                # While another thread held the GIL no reply could be read, so start again.
                if time.monotonic() - before > step + PAUSE_SECONDS:
                    since = time.monotonic()
            else:
                self._hang_up()

    def _hang_up(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self._changed.notify_all()

    def _open(self, address: str, stub: ValidationServiceStub) -> None:
        """Start the call. With several replicas, send no data until this one has acknowledged."""
        replicas = self._connection.replicas
        asks_first = len(replicas.addresses) > 1
        agreed: Future[bool] = Future()

        def requests() -> Iterator[pb.ValidateStreamRequest]:
            yield pb.ValidateStreamRequest(start=self._state.start)
            if asks_first:
                yield pb.ValidateStreamRequest(data=b"")  # data is acknowledged; the start is not
            if agreed.result():
                yield from self._requests()

        with self._changed:
            if self._state.finished:
                raise _errors.closed(address, "stream")
            self._call = stub.ValidateStream(requests(), metadata=replicas.metadata)
        try:
            if asks_first:
                first_reply(self._call, address, self._connection.timeout)
        except BaseException:
            agreed.set_result(False)
            raise
        with self._changed:
            self._state.opened_at(address)
        agreed.set_result(True)

    def _requests(self) -> Iterator[pb.ValidateStreamRequest]:
        while True:
            with self._changed:
                self._changed.wait_for(self._state.request_is_due)
                request = self._state.next_request()
                self._changed.notify_all()
            if request is None:
                return
            yield request

    def _read_replies(self) -> None:
        failure = None
        try:
            self._connection.with_failover(self._open)
            with self._connection.replicas.client_errors(self._state.address):
                for reply in self._call:
                    self._state.receive(reply)
        except BaseException as error:  # raised again in the producer's thread
            failure = error
        with self._changed:
            self._state.finish(failure)
            self._hang_up()
