"""Checking what arrives in one call, a slice at a time so that other calls get their turn."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

import structlog

from wirevet.contracts.catalog import Choice
from wirevet.engine.batch import BatchCheck
from wirevet.engine.frames import Frame
from wirevet.engine.options import Options
from wirevet.engine.run import Ending
from wirevet.engine.stream import StreamCheck
from wirevet.engine.summary import Evidence
from wirevet.health.ledger import Ledger
from wirevet.health.overview import overview
from wirevet.server import wire
from wirevet.server.monitor import Monitor
from wirevet_client._v1 import validation_pb2 as pb
from wirevet_client._verdicts import Verdict

log = structlog.get_logger()

_FRAMES_A_TURN = 500
_BYTES_A_TURN = 256 * 1024


async def in_turns(
    check: BatchCheck | StreamCheck, frames: Sequence[Frame]
) -> AsyncIterator[list[Verdict]]:
    for start in range(0, len(frames), _FRAMES_A_TURN):
        if start:
            await asyncio.sleep(0)
        yield check.feed_frames(frames[start : start + _FRAMES_A_TURN], time.time())


class StreamCall:
    """One run of a producer. Its evidence goes to the monitor as it comes, if there is one."""

    def __init__(
        self,
        choice: Choice,
        options: Options,
        source: str,
        monitor: Monitor,
        *,
        record: bool,
        timed: bool,
    ) -> None:
        self.check = StreamCheck(choice, options)
        self.ended = False
        self._source = source
        self._monitor = monitor if record else None
        self._own = Ledger(monitor.policy, whole_input=True)
        self._started = time.monotonic() if timed else None
        self._first_chunk: float | None = None
        self._received = 0

    async def feed(self, data: bytes) -> AsyncIterator[pb.ValidateStreamResponse]:
        if data and not self._received:
            self._first_chunk = self._elapsed()
        for start in range(0, len(data), _BYTES_A_TURN):
            piece = data[start : start + _BYTES_A_TURN]
            async for verdicts in in_turns(self.check, self.check.reader.feed(piece)):
                self._take_evidence()
                if verdicts:
                    yield self._response(verdicts)
            self._received += len(piece)
            await asyncio.sleep(0)
        yield self._response([])

    def stall(self, seconds: float) -> pb.ValidateStreamResponse:
        verdicts, _ = self.check.stall(seconds, time.time())
        self._take_evidence()
        return self._response(verdicts)

    def ending(self, end: pb.StreamEnd) -> Ending:
        ending = wire.ending(end, self._first_chunk, self._elapsed())
        if end.HasField("total_bytes") and end.total_bytes != self._received:
            return replace(ending, ending="disconnected")
        return ending

    def finish(self, ending: Ending) -> tuple[pb.ValidateStreamResponse, list[Evidence]]:
        self.ended = True
        now = time.time()
        verdicts, whole = self.check.finish(ending, now)
        evidence = self._take_evidence()
        response = self._response(verdicts)
        response.stream.CopyFrom(wire.stream_verdict(whole, overview(self._own.figures(now))))
        log.info(
            "stream_ended",
            source=self._source,
            contract=whole.contract,
            ending=ending.ending,
            findings=sorted({each.code for each in whole.findings}),
            **whole.counts.to_dict(),
        )
        return response, evidence

    def _take_evidence(self) -> list[Evidence]:
        evidence = self.check.evidence()
        self._own.record(self._source, evidence, time.time())
        if self._monitor:
            self._monitor.record(self._source, evidence, stream=id(self))
        return evidence

    def _response(self, verdicts: list[Verdict]) -> pb.ValidateStreamResponse:
        return pb.ValidateStreamResponse(
            counts=wire.counts(self.check.counts),
            verdicts=[wire.verdict(each) for each in verdicts],
            acknowledged_bytes=self._received,
        )

    def _elapsed(self) -> float | None:
        return None if self._started is None else time.monotonic() - self._started
