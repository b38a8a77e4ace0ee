"""Between the engine's types and those of the gRPC API."""

import math
from dataclasses import asdict
from functools import lru_cache
from typing import Any, TypeVar, get_args

from google.protobuf.json_format import ParseDict
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from wirevet._memo import MemoByName
from wirevet.contracts.compiled import CompiledContract
from wirevet.model.ending import STDERR_TAIL_BYTES, Ending
from wirevet.model.health import RANK, Health, IndicatorHealth, Level, SourceHealth, Value
from wirevet.model.verdicts import Finding, Severity, StreamVerdict, Verdict
from wirevet.reports.json_formats import to_json
from wirevet.reports.trends import thinned
from wirevet.server.calls import Request
from wirevet.store.browsing import History
from wirevet.text.times import seconds_of
from wirevet_client.v1 import validation_pb2 as pb

_Message = TypeVar("_Message", bound=Message)
_MOST_POINTS = 1440
LEVELS = {level: pb.Level.Value(f"LEVEL_{level.upper()}") for level in RANK}
_SEVERITIES = {each: pb.Severity.Value(f"SEVERITY_{each.upper()}") for each in get_args(Severity)}


def request(value: pb.ValidateRequest | pb.StreamStart) -> Request:
    common = (value.contract, value.source, value.dry_run, value.all_verdicts, value.release)
    if isinstance(value, pb.ValidateRequest):
        return Request(
            *common, convert_to=value.convert_to if value.HasField("convert_to") else None
        )
    return Request(*common, value.stream_id, value.group, value.group_state, dict(value.tools))


def ending(end: pb.StreamEnd) -> Ending:
    def seconds(name: Any) -> float | None:
        value: float = getattr(end, name)
        return value if end.HasField(name) and math.isfinite(value) and value >= 0 else None

    return Ending(
        ending="disconnected" if end.cut_off else "finished",
        exit_code=end.exit_code if end.HasField("exit_code") else None,
        signal=end.signal if end.HasField("signal") and end.signal else None,
        stderr=end.stderr_tail[-STDERR_TAIL_BYTES:].decode(errors="replace") or None,
        credential=end.credential[:200] if end.HasField("credential") else None,
        first_chunk_seconds=seconds("first_chunk_seconds"),
        duration_seconds=seconds("duration_seconds"),
        http_status=end.http_status if end.HasField("http_status") else None,
        connection_error=end.connection_error[:200] if end.HasField("connection_error") else None,
        caller_left=end.caller_left,
        stream_requested=end.stream_requested,
    )


def verdict(value: Verdict) -> pb.Verdict:
    result = pb.Verdict(
        line=value.line,
        contract=value.contract or "",
        version=value.version,
        status=pb.Status.Value(f"STATUS_{value.status.upper()}"),
        values_json=to_json(value.values),
        converted_json=(value.converted or b"").decode(),
    )
    for each in value.findings:
        result.findings.add(**_finding_fields(each))  # in place: a list would be copied
    return result


def stream_verdict(
    value: StreamVerdict, own_health: Health, group_state: bytes
) -> pb.StreamVerdict:
    return pb.StreamVerdict(
        contract=value.contract or "",
        values_json=to_json(value.values),
        findings=[finding(each) for each in value.findings],
        health=health(own_health),
        group_state=group_state,
    )


def finding(value: Finding) -> pb.Finding:
    return pb.Finding(**_finding_fields(value))


def _finding_fields(value: Finding) -> dict[str, Any]:
    return {
        "code": value.code,
        "severity": _SEVERITIES[value.severity],
        "path": value.path,
        "message": value.message,
        "line": value.line,
    }


def health(
    value: Health, memo: MemoByName[IndicatorHealth, pb.Indicator] | None = None
) -> pb.Health:
    return pb.Health(
        level=LEVELS[value.level],
        updated_at=timestamp(value.updated_at),
        indicators=(memo or MemoByName(indicator))(value.indicators),
    )


def indicator(value: IndicatorHealth) -> pb.Indicator:
    result = pb.Indicator(
        representation=value.representation,
        source=value.source,
        samples=value.samples,
        display=value.display,
        color=value.color,
        checker=value.checker,
        updated_at=timestamp(value.updated_at),
        **_explained(value),
    )
    sources = result.sources
    for name, each in value.sources.items():
        sources[name].MergeFromString(_encoded_source(each))
    return result


@lru_cache(maxsize=256)  # most sources have one of a few values
def _encoded_source(value: SourceHealth) -> bytes:
    return pb.SourceHealth(**_explained(value)).SerializeToString()


def _explained(value: IndicatorHealth | SourceHealth) -> dict[str, Any]:
    return reading(value.value, value.level) | {
        "since": timestamp(value.since),
        "reason": value.reason,
        "causes": [pb.Cause(**asdict(each)) for each in value.causes],
        "muted": value.muted,
    }


def history(value: History) -> pb.GetHistoryResponse:
    def point(each: dict[str, Any]) -> pb.HistoryPoint:
        at = timestamp(seconds_of(each["at"]))
        texts = {key: each[key] for key in ("display", "source", "samples")}
        return pb.HistoryPoint(at=at, **texts, **reading(each["value"], each["level"]))

    return pb.GetHistoryResponse(
        indicators={
            name: pb.Trend(points=map(point, thinned(points, _MOST_POINTS)))
            for name, points in value.items()
        }
    )


def from_record(reply: _Message, record: dict[str, Any]) -> _Message:
    """For lists of flat records, whose keys are the names of the fields."""

    def spelt(each: dict[str, Any]) -> dict[str, Any]:
        return each | {"level": LEVELS[each["level"]]} if "level" in each else each

    lists = {name: list(map(spelt, each)) for name, each in record.items() if type(each) is list}
    return ParseDict(record | lists, reply)


def reading(value: Value, level: Level) -> dict[str, Any]:
    return {"level": LEVELS[level], "text" if isinstance(value, str) else "number": value}


def timestamp(seconds: float | None) -> Timestamp | None:
    return None if seconds is None else Timestamp(seconds=int(seconds))


def contract(value: CompiledContract) -> pb.Contract:
    return pb.Contract(
        name=value.name,
        description=value.definition.description,
        versions=list(value.versioning.schemas),
        indicators=[each.name for each in value.indicators],
    )
