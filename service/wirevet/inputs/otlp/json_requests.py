"""Reading OTLP's JSON encoding, in which one malformed record need not cost the others."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson

from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.otlp import records
from wirevet.inputs.otlp.json_values import (
    any_value,
    attributes,
    double,
    enum,
    integer,
    member,
    objects,
)
from wirevet.inputs.otlp.records import (
    Attributes,
    MalformedError,
    Record,
    Resource,
    Signal,
    UndecodableError,
)
from wirevet.model.verdicts import Finding

KEYS: dict[Signal, str] = {
    "log": "resourceLogs",
    "span": "resourceSpans",
    "metric": "resourceMetrics",
}

_METRIC_KINDS = {
    "gauge": "gauge",
    "sum": "sum",
    "histogram": "histogram",
    "exponentialHistogram": "exponential_histogram",
    "summary": "summary",
}


def _numbered(prefix: str, names: str) -> dict[str, int]:
    return {prefix + name: number for number, name in enumerate(names.split())}


_SPAN_KINDS = _numbered("SPAN_KIND_", "UNSPECIFIED INTERNAL SERVER CLIENT PRODUCER CONSUMER")
_STATUSES = _numbered("STATUS_CODE_", "UNSET OK ERROR")
_TEMPORALITIES = _numbered("AGGREGATION_TEMPORALITY_", "UNSPECIFIED DELTA CUMULATIVE")
_SEVERITIES = _numbered(
    "SEVERITY_NUMBER_",
    "UNSPECIFIED "
    + " ".join(f"{x} {x}2 {x}3 {x}4" for x in ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")),
)


def parse_request(body: bytes) -> dict[str, Any]:
    try:
        request = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        request = next(parse_each([(0, body)]))[2]  # which takes NaN and half a surrogate pair
        if isinstance(request, Finding):
            place = f"line {error.lineno}, column {error.colno}"
            problem = "is cut short" if request.code == "truncated_json" else "is not JSON"
            raise UndecodableError(f"the request {problem}: {error.msg} at its {place}") from None
    if type(request) is not dict:
        raise UndecodableError("the request must be a JSON object")
    return request


def resources(request: dict[str, Any], signal: Signal) -> Iterator[Resource]:
    key, counted = KEYS[signal], records.GroupLimit()
    try:
        for each in counted(objects(request, key)):
            resource = attributes(member(each, "resource", dict))
            batches: list[records.Batch] = []
            for scope in counted(objects(each, key.replace("resource", "scope"))):
                counted(objects(scope, "metrics") if signal == "metric" else ())
                name = member(member(scope, "scope", dict), "name", str)
                batches += _batches(signal, scope, records.scope_metadata(signal, resource, name))
            yield records.resource(signal, resource, batches)
    except MalformedError as error:
        raise UndecodableError(f"the request is not OTLP: {error}") from None


def _batches(signal: Signal, scope: Any, shared: Attributes) -> Iterator[records.Batch]:
    if signal == "log":
        yield partial(_log, shared), member(scope, "logRecords", list)
    elif signal == "span":
        yield partial(_span, shared), member(scope, "spans", list)
    else:
        for metric in objects(scope, "metrics"):
            key = next((each for each in _METRIC_KINDS if metric.get(each) is not None), "gauge")
            data = member(metric, key, dict)
            about = records.metric_metadata(
                shared,
                name=member(metric, "name", str),
                kind=_METRIC_KINDS[key],
                unit=member(metric, "unit", str),
                temporality=enum(data, "aggregationTemporality", _TEMPORALITIES),
            )
            yield partial(_point, about), member(data, "dataPoints", list)


def _attributes_of(record: Any) -> Attributes:
    if type(record) is not dict:
        raise MalformedError("it must be an object")
    return attributes(record)


def _log(shared: Attributes, item: Any) -> Record:
    return records.log(
        shared,
        _attributes_of(item),
        body=any_value(item.get("body")),
        name=member(item, "eventName", str),
        nanoseconds=integer(item, "timeUnixNano") or integer(item, "observedTimeUnixNano"),
        severity=enum(item, "severityNumber", _SEVERITIES),
        trace_id=member(item, "traceId", str).lower(),
        span_id=member(item, "spanId", str).lower(),
    )


def _span(shared: Attributes, item: Any) -> Record:
    found, status = _attributes_of(item), member(item, "status", dict)
    return records.span(
        shared,
        found,
        name=member(item, "name", str),
        kind=enum(item, "kind", _SPAN_KINDS),
        start=integer(item, "startTimeUnixNano"),
        end=integer(item, "endTimeUnixNano"),
        status=enum(status, "code", _STATUSES),
        status_message=member(status, "message", str),
        trace_id=member(item, "traceId", str).lower(),
        span_id=member(item, "spanId", str).lower(),
    )


def _point(metric: Attributes, item: Any) -> Record:
    found, time = _attributes_of(item), integer(item, "timeUnixNano")
    if metric["kind"] not in ("gauge", "sum"):
        unstated = 0.0 if metric["kind"] == "summary" else None
        total = unstated if item.get("sum") is None else double(item, "sum")
        return records.distribution(metric, found, time, integer(item, "count"), total)
    value: float | None = None
    if item.get("asInt") is not None:
        value = integer(item, "asInt")
    elif "asDouble" in item:
        value = double(item, "asDouble")
    is_void = integer(item, "flags") & records.NO_RECORDED_VALUE
    return records.point(metric, found, time, None if is_void else value)
