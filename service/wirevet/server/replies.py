"""Large replies: keeping them within a caller's limit, and off the event loop."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from wirevet._memo import MemoByName
from wirevet.model.health import Health
from wirevet.model.verdicts import Finding, Severity, Verdict
from wirevet.reports.styling import plural
from wirevet.server import wire
from wirevet.server.calls import Outcome
from wirevet_client.v1 import validation_pb2 as pb

DEFAULT_REPLY_BYTES = 4 * 1024 * 1024
"""What a gRPC client takes, unless it is set up for more."""
MAX_REPLY_BYTES = 64 * 1024 * 1024

_ENVELOPE_BYTES = 1024
_FIELD_BYTES = 5  # a repeated field's tag and length
_NOTICE_BYTES = 110  # a shortened verdict, less its contract's name
_FEW = 50
_SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")

_Reply = TypeVar("_Reply")


async def build(make: Callable[..., _Reply], outcome: Outcome, *arguments: object) -> _Reply:
    """In a thread, if the outcome is large."""
    parts = len(outcome.verdicts) + len(outcome.stream.findings if outcome.stream else ())
    if parts > _FEW:
        return await asyncio.to_thread(make, outcome, *arguments)
    return make(outcome, *arguments)


def batch_limit(request: pb.ValidateRequest) -> int:
    is_long = request.all_verdicts or request.HasField("convert_to")
    usual = MAX_REPLY_BYTES if is_long else DEFAULT_REPLY_BYTES
    return min(max(request.max_response_bytes or usual, DEFAULT_REPLY_BYTES), MAX_REPLY_BYTES)


def batch_reply(outcome: Outcome, limit: int) -> pb.ValidateResponse:
    """Every verdict is in it with its status. Those that do not fit lose their details."""
    reply = pb.ValidateResponse(counts=_counts(outcome), duplicate=outcome.duplicate)
    room, verdicts = limit - _ENVELOPE_BYTES, outcome.verdicts
    if outcome.stream:
        reply.findings_omitted = _add_stream_verdict(reply.stream, outcome, limit // 4)
        room -= reply.ByteSize()
    whole = []
    for verdict in map(wire.verdict, verdicts):
        whole.append(verdict)
        if (room := room - _size(verdict)) < 0:
            room -= sum(map(_notice_size, verdicts[len(whole) :]))
            break
    while room < 0 and whole:
        room += _size(whole.pop()) - _notice_size(verdicts[len(whole)])
    for verdict in whole:
        reply.verdicts.append(verdict)
    for each in verdicts[len(whole) :]:
        reply.verdicts.append(_shortened(each))
        reply.findings_omitted += len(each.findings)
        reply.values_omitted += len(each.values)
    return reply


def encoded_batch_reply(outcome: Outcome, limit: int) -> bytes:
    """Encoding holds the GIL, so do it in pieces. Joined, they read as one message."""
    reply = batch_reply(outcome, limit)
    if len(reply.verdicts) <= _FEW:
        return reply.SerializeToString()
    pieces = [
        pb.ValidateResponse(verdicts=reply.verdicts[start : start + _FEW]).SerializeToString()
        for start in range(0, len(reply.verdicts), _FEW)
    ]
    reply.ClearField("verdicts")
    return b"".join([reply.SerializeToString(), *pieces])


def stream_replies(outcome: Outcome, before: int, received: int) -> list[pb.ValidateStreamResponse]:
    """As many as the verdicts need. Only the last acknowledges more than the bytes `before`."""
    counts = _counts(outcome)
    replies = [
        pb.ValidateStreamResponse(counts=counts, verdicts=group, acknowledged_bytes=before)
        for group in _groups(outcome.verdicts, DEFAULT_REPLY_BYTES // 4)
    ]
    replies[-1].acknowledged_bytes, replies[-1].duplicate = received, outcome.duplicate
    if outcome.stream:
        _add_stream_verdict(replies[-1].stream, outcome, DEFAULT_REPLY_BYTES * 3 // 4)
    return replies


class HealthReply:
    """Encodes each health once, in a thread, however many callers ask for it."""

    def __init__(self) -> None:
        self._health: Health | None = None
        self._encoding: asyncio.Future[bytes]
        self._memo = MemoByName(wire.indicator)

    async def encoded(self, health: Health) -> bytes:
        """As a GetHealthResponse, which a WatchHealthResponse equals on the wire."""
        if health is not self._health:
            self._health = health
            self._encoding = asyncio.create_task(asyncio.to_thread(self._encode, health))
        return await asyncio.shield(self._encoding)

    def _encode(self, health: Health) -> bytes:
        return pb.GetHealthResponse(health=wire.health(health, self._memo)).SerializeToString()


def _counts(outcome: Outcome) -> pb.Counts:
    return pb.Counts(**outcome.counts.to_dict())


def _groups(verdicts: list[Verdict], limit: int) -> Iterator[list[pb.Verdict]]:
    group: list[pb.Verdict] = []
    room = limit
    for each in verdicts:
        verdict = wire.verdict(each)
        if (size := _size(verdict)) > MAX_REPLY_BYTES - DEFAULT_REPLY_BYTES:
            size = _size(verdict := _shortened(each))
        if group and size > room:
            yield group
            group, room = [], limit
        group.append(verdict)
        room -= size
    yield group


def _add_stream_verdict(target: pb.StreamVerdict, outcome: Outcome, limit: int) -> int:
    """Returns how many findings did not fit."""
    assert outcome.stream and outcome.health  # an ended stream has both
    target.CopyFrom(wire.stream_verdict(outcome.stream, outcome.health, outcome.group_state))
    room = limit - _ENVELOPE_BYTES - target.ByteSize()
    kept = len(target.findings)
    while room < 0 and kept:
        kept -= 1
        room += target.findings[kept].ByteSize()
    if omitted := outcome.stream.findings[kept:]:
        del target.findings[kept:]
        target.findings.append(wire.finding(_notice(omitted, 0)))
    return len(omitted)


def _shortened(verdict: Verdict) -> pb.Verdict:
    notice = _notice(verdict.findings, len(verdict.values))
    if verdict.converted:
        text = "the reply is full; left out: the converted message"
        notice = notice._replace(severity="error", message=text)
    return wire.verdict(replace(verdict, values={}, findings=[notice], converted=None))


def _notice(findings: Sequence[Finding], values: int) -> Finding:
    """It is as severe as the worst finding that it stands for."""
    severity = _SEVERITIES[max((_SEVERITIES.index(each.severity) for each in findings), default=0)]
    counts = [plural(n, noun) for n, noun in ((len(findings), "finding"), (values, "value")) if n]
    left_out = " and ".join(counts) or "nothing"
    return Finding("details_omitted", severity, "", f"the reply is full; left out: {left_out}")


def _size(verdict: pb.Verdict) -> int:
    return verdict.ByteSize() + _FIELD_BYTES


def _notice_size(verdict: Verdict) -> int:
    return _NOTICE_BYTES + len(verdict.contract or "")
