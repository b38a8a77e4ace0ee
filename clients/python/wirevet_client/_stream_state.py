"""The client's side of ValidateStream, with no I/O and no locks."""

import time
from collections.abc import Callable
from typing import Any

from . import _errors, _wire
from ._results import Result
from .v1 import validation_pb2 as pb
from .verdicts import Verdict

MAX_DATA_BYTES = 1024 * 1024  # the service commits once for each
MAX_BUFFERED_BYTES = MAX_DATA_BYTES
# How long an abandoned run may take to deliver what was written, before its call is cancelled.
ABANDON_SECONDS = 1.0


class StreamProtocol:
    """The state of one ValidateStream call: what to send next, and what has come back."""

    def __init__(
        self,
        start: pb.StreamStart,
        on_verdict: Callable[[Verdict], object] | None,
        address: str,
        timeout: float,
    ) -> None:
        self.input_closed = False
        self.finished = False
        self.address = address
        self._timeout = timeout
        self.start = start
        self._opening = True
        self._buffer = bytearray()
        self._total_bytes = self._acknowledged = 0
        self._stall: pb.StreamStall | None = None
        self._end: pb.ValidateStreamRequest | None = None
        self._verdicts: list[Verdict] = []
        self._on_verdict = on_verdict or self._verdicts.append
        self._result: Result | None = None
        self._failure: BaseException | None = None
        self._abandoned = False
        self._in_callback = False
        self._last_progress = time.monotonic()

    # The producer's side.

    def has_room(self) -> bool:
        return len(self._buffer) < MAX_BUFFERED_BYTES

    def write_some(self, data: memoryview) -> memoryview:
        """Buffers as much as fits, and returns the rest."""
        self._require_open()
        taken = data[: MAX_BUFFERED_BYTES - len(self._buffer)]
        self._buffer += taken
        self._total_bytes += len(taken)
        return data[len(taken) :]

    def stall(self, silent_seconds: float, *, one_shot: bool = False) -> None:
        self._require_open()
        self._stall = pb.StreamStall(silent_seconds=silent_seconds, one_shot=one_shot)

    def end(self, **fields: Any) -> None:
        self._require_open()
        self._end = _wire.end_request(total_bytes=self._total_bytes, **fields)
        self.input_closed = True

    def abandon(self) -> None:
        """Closes the input with no end step, which the service records as a cut-off run."""
        self.input_closed = self._abandoned = True

    def seconds_left(self, waiting_since: float) -> float:
        """Seconds left to wait for the service. Fails the stream when there are none."""
        if self._in_callback or self._opening:  # the delay is ours, or has its own limit
            return self._timeout
        left = max(waiting_since, self._last_progress) + self._timeout - time.monotonic()
        if left <= 0:
            self.finish(_errors.timed_out(self.address))
        return left

    def outcome(self) -> Result:
        self._raise_failure()
        if self._result is None:
            raise RuntimeError("a stream has no result before end(), or after it was cut off")
        return self._result

    def _require_open(self) -> None:
        self._raise_failure()
        if self.input_closed:
            raise _errors.closed(self.address, "stream")

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure

    # The call's side.

    def opened_at(self, address: str) -> None:
        self.address = address
        self._opening = False
        self._last_progress = time.monotonic()

    def request_is_due(self) -> bool:
        return bool(self._buffer) or self._stall is not None or self.input_closed or self.finished

    def next_request(self) -> pb.ValidateStreamRequest | None:
        """Call it when a request is due. None: there will be no more."""
        self._last_progress = time.monotonic()
        if self.finished:
            return None
        if self._buffer:
            data = bytes(self._buffer[:MAX_DATA_BYTES])
            del self._buffer[:MAX_DATA_BYTES]
            return pb.ValidateStreamRequest(data=data)
        if self._stall is not None:
            stall, self._stall = self._stall, None
            return pb.ValidateStreamRequest(stall=stall)
        end, self._end = self._end, None
        return end

    def receive(self, reply: pb.ValidateStreamResponse) -> None:
        self._acknowledged = reply.acknowledged_bytes
        self._in_callback = True
        try:
            for verdict in reply.verdicts:
                if self._abandoned:
                    return
                self._on_verdict(_wire.read_verdict(verdict))
        finally:
            self._last_progress = time.monotonic()
            self._in_callback = False
        if reply.HasField("stream") and not self._abandoned:
            self._result = _wire.read_result(reply, self._verdicts)

    def finish(self, failure: BaseException | None = None) -> None:
        """Mark the call as over. Only the first failure is kept."""
        if self.finished:
            return
        if failure is None and self._result is None:
            failure = _errors.hung_up(self.address)
        elif self._result and (not self.input_closed or self._acknowledged < self._total_bytes):
            failure = failure or _errors.idled(self.address, self._result.counts.messages)
        self._failure = None if self._abandoned else failure
        self.finished = True
