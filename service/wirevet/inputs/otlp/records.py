"""What a log record, a span and a data point become, whichever encoding brought them."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from wirevet.inputs.frames import Payload
from wirevet.inputs.json.parsing import parse_each
from wirevet.model.verdicts import Finding

Signal = Literal["log", "span", "metric"]
Attributes = dict[str, Any]
Record = Payload | Finding
"""A message with its metadata, or why a record has none."""
Batch = tuple[Callable[[Any], Record], Sequence[Any]]
"""How to decode a record, and the records to decode."""

NO_RECORDED_VALUE = 1
"""A data point's flag: its series has ended, and its value means nothing."""

_SPAN_KINDS = dict(enumerate(("internal", "server", "client", "producer", "consumer"), 1))
_MOST_GROUPS = 30_000
_NOUNS = {"log": "log record", "span": "span", "metric": "data point"}
_STATUSES = {1: "ok", 2: "error"}
_TEMPORALITIES = {1: "delta", 2: "cumulative"}
_LEVELS = ("trace", "debug", "info", "warn", "error", "fatal")
_SEVERITIES = {number: _LEVELS[(number - 1) // 4] for number in range(1, 4 * len(_LEVELS) + 1)}


class MalformedError(Exception):
    """A part of a request has the wrong form. The text names keys, and never a value."""


class UndecodableError(Exception):
    """A request is not OTLP. The text quotes none of it, since it may hold private fields."""


class GroupLimit:
    """Counts a request's resources, scopes and metrics, which cost time even when empty."""

    def __init__(self) -> None:
        self._count = 0

    def __call__(self, groups: Sequence[Any]) -> Sequence[Any]:
        self._count += len(groups)
        if self._count > _MOST_GROUPS:
            most = f"{_MOST_GROUPS:,} resources, scopes and metrics"
            raise UndecodableError(f"a request holds at most {most}; export less at once")
        return groups


class Resource(NamedTuple):
    """The records of one producer in a request. They are decoded as they are asked for."""

    attributes: Attributes
    size: int
    records: Iterator[Record]

    @property
    def service(self) -> str:
        return _text(self.attributes.get("service.name"))

    @property
    def version(self) -> str:
        return _text(self.attributes.get("service.version"))


def resource(signal: Signal, attributes: Attributes, batches: list[Batch]) -> Resource:
    def decoded() -> Iterator[Record]:
        for decode, items in batches:
            for item in items:
                try:
                    yield decode(item)
                except MalformedError as error:
                    problem = f"a {_NOUNS[signal]} is not OTLP: {error}"
                    yield Finding("invalid_record", "error", "", problem)

    return Resource(attributes, sum(len(items) for _, items in batches), decoded())


def scope_metadata(signal: Signal, resource: Attributes, scope: str) -> Attributes:
    """What all records of one instrumentation scope have in common."""
    service = _text(resource.get("service.name"))
    return {"signal": signal, "service": service or None, "scope": scope, "resource": resource}


def log(
    shared: Attributes,
    attributes: Attributes,
    *,
    body: Any,
    name: str,
    nanoseconds: int,
    severity: int,
    trace_id: str,
    span_id: str,
) -> Record:
    metadata = {
        **shared,
        "name": name or _text(attributes.get("event.name")) or None,
        "time": nanoseconds / 1e9 or None,
        "severity": _SEVERITIES.get(severity),
        "trace_id": trace_id or None,
        "span_id": span_id or None,
    }
    if type(body) is dict:
        metadata["attributes"] = attributes
        return _payload(body, metadata)
    if type(body) is str and (record := _if_json_object(body, metadata)):
        metadata["attributes"] = attributes
        return record
    metadata["body"] = body
    return _payload(attributes, metadata)


def span(
    shared: Attributes,
    attributes: Attributes,
    *,
    name: str,
    kind: int,
    start: int,
    end: int,
    status: int,
    status_message: str,
    trace_id: str,
    span_id: str,
) -> Record:
    metadata = {
        **shared,
        "name": name,
        "kind": _SPAN_KINDS.get(kind),
        "time": start / 1e9 or None,
        "duration": (end - start) / 1e9 if start and end else None,
        "status": _STATUSES.get(status, "unset"),
        "status_message": status_message or None,
        "trace_id": trace_id or None,
        "span_id": span_id or None,
    }
    return _payload(attributes, metadata)


def metric_metadata(
    shared: Attributes, *, name: str, kind: str, unit: str, temporality: int
) -> Attributes:
    temporal = _TEMPORALITIES.get(temporality)
    return {**shared, "name": name, "kind": kind, "unit": unit or None, "temporality": temporal}


def point(metric: Attributes, attributes: Attributes, nanoseconds: int, value: Any) -> Record:
    if value is not None:
        attributes[metric["name"]] = value
    return _payload(attributes, {**metric, "time": nanoseconds / 1e9 or None})


def distribution(
    metric: Attributes, attributes: Attributes, nanoseconds: int, count: int, total: float | None
) -> Record:
    """A histogram's or a summary's point has no single value to put in the message."""
    metadata = {**metric, "time": nanoseconds / 1e9 or None, "count": count, "sum": total}
    return _payload(attributes, metadata)


def _payload(message: Attributes, metadata: Attributes) -> Payload:
    raw = _encoder()(message)
    if raw.find(b"null") < 0:
        return Payload(raw, metadata, message)
    # That null may have been NaN, which the contract must see.
    return Payload(
        json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(), metadata
    )


@cache
def _encoder() -> Callable[[Attributes], bytes]:
    """Each result of orjson holds on to 4 KiB. msgspec is slow to import, so that waits."""
    from msgspec.json import encode

    return encode


def _if_json_object(text: str, metadata: Attributes) -> Record | None:
    """With the producer's own bytes, so that they get the verdict that they would get anywhere."""
    text = text.strip()
    if not (text.startswith("{") and text.endswith("}")):
        return None
    [(_, raw, message, non_finite, _)] = parse_each([(0, text.encode())])
    if type(message) is Finding:
        return message if message.code == "too_deep" else None
    return Payload(raw, metadata, None if non_finite else message)


def _text(value: Any) -> str:
    return str(value) if type(value) in (str, int, float) else ""
