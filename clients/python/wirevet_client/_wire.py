"""Python values to requests, and replies to Python values. No I/O."""

import json
import math
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from ._errors import ClientError
from ._results import ContractInfo, Result
from .encoding import encode
from .v1 import validation_pb2 as pb
from .verdicts import Counts, Finding, Severity, Status, StreamVerdict, Verdict

# A newer service may send enum values that are missing here: treat those as the worst case.
_STATUSES: dict[int, Status] = {pb.STATUS_ACCEPTED: "accepted", pb.STATUS_IGNORED: "ignored"}
_SEVERITIES: dict[int, Severity] = {pb.SEVERITY_INFO: "info", pb.SEVERITY_WARNING: "warning"}
_Reading = pb.Indicator | pb.SourceHealth | pb.HistoryPoint | pb.Observation
_LEVELS: dict[int, str] = {pb.LEVEL_GREEN: "green", pb.LEVEL_AMBER: "amber", pb.LEVEL_RED: "red"}

_STDERR_TAIL_BYTES = 16 * 1024
_MAX_RESPONSE_BYTES = 64 * 1024 * 1024  # what the channel is set up to receive


def batch_request(
    messages: Iterable[object],
    *,
    contract: str,
    source: str,
    release: str = "",
    whole_stream: bool = False,
    dry_run: bool = False,
    all_verdicts: bool = False,
    batch_id: str | None = None,
    convert_to: int | None = None,
) -> pb.ValidateRequest:
    if isinstance(messages, str | bytes | bytearray | Mapping):
        raise TypeError(
            f"a batch is a list of messages, not one {type(messages).__name__}; use validate()"
        )
    return pb.ValidateRequest(
        contract=contract,
        source=source,
        release=release,
        raw_messages=map(encode, messages),
        batch_id=batch_id or ("" if dry_run else uuid.uuid4().hex),  # failing over is a retry
        dry_run=dry_run,
        whole_stream=whole_stream,
        all_verdicts=all_verdicts,
        max_response_bytes=_MAX_RESPONSE_BYTES,
        convert_to=convert_to,
    )


def end_request(*, stderr_tail: bytes = b"", **fields: Any) -> pb.ValidateStreamRequest:
    """`fields` are those of StreamEnd, by name. None leaves one unset."""
    end = pb.StreamEnd(stderr_tail=stderr_tail[-_STDERR_TAIL_BYTES:], **fields)
    return pb.ValidateStreamRequest(end=end)


def read_batch(reply: pb.ValidateResponse) -> Result:
    verdicts = [read_verdict(verdict) for verdict in reply.verdicts]
    return read_result(reply, verdicts)


def read_result(
    reply: pb.ValidateResponse | pb.ValidateStreamResponse,
    verdicts: list[Verdict],
) -> Result:
    counts = Counts(reply.counts.accepted, reply.counts.rejected, reply.counts.ignored)
    if not reply.HasField("stream"):
        return Result(counts, verdicts, duplicate=reply.duplicate)
    stream = StreamVerdict(
        counts=counts,
        findings=[_read_finding(finding) for finding in reply.stream.findings],
        values=_read_values(reply.stream.values_json),
        contract=reply.stream.contract or None,
    )
    health = read_health(reply.stream.health) if reply.stream.HasField("health") else None
    return Result(counts, verdicts, stream, health, reply.duplicate, reply.stream.group_state)


def only_verdict(result: Result, address: str) -> Verdict:
    if not result.verdicts:
        raise ClientError(
            f"The wirevet service at {address} found no message to check.", "INVALID_ARGUMENT"
        )
    return result.verdicts[0]


def read_verdict(verdict: pb.Verdict) -> Verdict:
    return Verdict(
        status=_STATUSES.get(verdict.status, "rejected"),
        findings=[_read_finding(finding) for finding in verdict.findings],
        values=_read_values(verdict.values_json),
        contract=verdict.contract or None,
        version=verdict.version if verdict.HasField("version") else None,
        line=verdict.line,
        converted=verdict.converted_json.encode() or None,
    )


def _read_finding(finding: pb.Finding) -> Finding:
    return Finding(
        code=finding.code,
        severity=_SEVERITIES.get(finding.severity, "error"),
        path=finding.path,
        message=finding.message,
        line=finding.line if finding.HasField("line") else None,
    )


def _read_values(text: str) -> dict[str, Any]:
    # Not orjson, which rounds integers beyond 64 bits.
    return json.loads(text) if text else {}


def read_health(health: pb.Health) -> dict[str, Any]:
    return {
        "level": read_level(health),
        "updated_at": _read_updated_at(health),
        "indicators": {
            name: _read_indicator(health.indicators[name]) for name in sorted(health.indicators)
        },
    }


def read_history(reply: pb.GetHistoryResponse) -> dict[str, list[dict[str, Any]]]:
    def read(point: pb.HistoryPoint) -> dict[str, Any]:
        return {
            "at": read_time(point.at),
            "level": read_level(point),
            "source": point.source,
            "value": read_value(point, ""),
            "display": point.display,
            "samples": point.samples,
        }

    return {
        name: list(map(read, reply.indicators[name].points)) for name in sorted(reply.indicators)
    }


def read_record(message: Message) -> dict[str, Any]:
    """Every field by its name, with times as text and levels as words."""

    def read(name: str, value: Any) -> Any:
        if isinstance(value, Timestamp):
            return read_time(value)
        if isinstance(value, str | int | float):
            return _LEVELS.get(int(value), "unknown") if name == "level" else value
        return list(map(read_record, value))

    names = [each.name for each in message.DESCRIPTOR.fields]
    return {name: read(name, getattr(message, name)) for name in names}


def history_request(seconds: float) -> pb.GetHistoryRequest:
    return pb.GetHistoryRequest(seconds=math.ceil(min(max(seconds, 1), 2**32 - 1)))


def _read_indicator(indicator: pb.Indicator) -> dict[str, Any]:
    representation = indicator.representation
    record = {
        "representation": representation,
        "value": read_value(indicator, representation),
        "level": read_level(indicator),
        "updated_at": _read_updated_at(indicator),
        "source": indicator.source,
        "samples": indicator.samples,
        "reason": indicator.reason,
        "sources": {
            name: {"value": read_value(source, representation), "level": read_level(source)}
            for name, source in sorted(indicator.sources.items())
        },
        "display": indicator.display,
        **_read_explanation(indicator),
    }
    details = {
        name: {"reason": source.reason, **_read_explanation(source)}
        for name, source in sorted(indicator.sources.items())
        if read_level(source) in ("amber", "red") or source.muted
    }
    optional = {"color": indicator.color, "checker": indicator.checker, "source_details": details}
    return record | {key: value for key, value in optional.items() if value}


def _read_explanation(holder: pb.Indicator | pb.SourceHealth) -> dict[str, Any]:
    return {
        "since": read_time(holder.since) if holder.HasField("since") else None,
        "muted": holder.muted,
        "causes": list(map(read_cause, holder.causes)),
    }


def read_cause(cause: pb.Cause) -> dict[str, Any]:
    return {"code": cause.code, "path": cause.path, "count": cause.count, "message": cause.message}


def read_value(holder: _Reading, representation: str) -> float | str | None:
    if holder.HasField("number"):
        return int(holder.number) if representation == "binary" else holder.number
    return holder.text if holder.HasField("text") else None


def read_level(holder: pb.Health | pb.Incident | _Reading) -> str:
    return _LEVELS.get(holder.level, "unknown")


def _read_updated_at(holder: pb.Health | pb.Indicator) -> str | None:
    return read_time(holder.updated_at) if holder.HasField("updated_at") else None


def read_time(time: Timestamp) -> str:
    return time.ToDatetime().strftime("%Y-%m-%dT%H:%M:%SZ")


def read_contract(contract: pb.Contract, files: Mapping[str, str] | None = None) -> ContractInfo:
    return ContractInfo(
        name=contract.name,
        description=contract.description,
        versions=list(contract.versions),
        indicators=list(contract.indicators),
        files=dict(sorted((files or {}).items())),
    )
