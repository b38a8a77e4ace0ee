"""Reading OTLP's binary encoding.

The messages are walked by hand: `MessageToDict` is several times slower, and turns integers and
NaN into strings.
"""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.metrics.v1 import metrics_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from wirevet.inputs.otlp import records
from wirevet.inputs.otlp.records import (
    Attributes,
    Batch,
    MalformedError,
    Record,
    Resource,
    Signal,
    UndecodableError,
)

_SCALARS = frozenset({"string_value", "int_value", "double_value", "bool_value"})
_DAMAGED = "it is damaged, has a string that is not UTF-8, or nests values over 30 deep"
_REQUESTS: dict[Signal, tuple[Any, str, str]] = {
    "log": (logs_pb2.LogsData, "resource_logs", "scope_logs"),
    "span": (trace_pb2.TracesData, "resource_spans", "scope_spans"),
    "metric": (metrics_pb2.MetricsData, "resource_metrics", "scope_metrics"),
}
"""Each of these messages has the layout of its signal's export request."""
_RECORDS: dict[str, Any] = {
    "log": logs_pb2.LogRecord,
    "span": trace_pb2.Span,
    "gauge": metrics_pb2.NumberDataPoint,
    "sum": metrics_pb2.NumberDataPoint,
    "histogram": metrics_pb2.HistogramDataPoint,
    "exponential_histogram": metrics_pb2.ExponentialHistogramDataPoint,
    "summary": metrics_pb2.SummaryDataPoint,
}

_Decode = Callable[[Any], Record]


def resources(body: bytes, signal: Signal) -> Iterator[Resource]:
    """One bad string fails the whole request, which is then read again a record at a time."""
    request_type, resources_key, scopes_key = _REQUESTS[signal]
    try:
        request, is_whole = request_type.FromString(body), True
    except DecodeError:
        request, is_whole = _envelope(request_type.DESCRIPTOR.full_name, body), False
    counted = records.GroupLimit()
    for each in counted(getattr(request, resources_key)):
        resource = _attributes(each.resource.attributes)
        batches: list[Batch] = []
        for scope in counted(getattr(each, scopes_key)):
            counted(scope.metrics if signal == "metric" else ())
            shared = records.scope_metadata(signal, resource, scope.scope.name)
            for kind, decode, items in _batches(signal, scope, shared):
                batches.append((decode if is_whole else partial(_parse_first, kind, decode), items))
        yield records.resource(signal, resource, batches)


def _envelope(name: str, body: bytes) -> Any:
    """The request, with each of its records left as bytes."""
    try:
        return message_factory.GetMessageClass(_envelopes().FindMessageTypeByName(name)).FromString(
            body
        )
    except DecodeError:
        raise UndecodableError(f"the request is not OTLP in protobuf: {_DAMAGED}") from None


@cache
def _envelopes() -> Any:
    pool = descriptor_pool.DescriptorPool()
    record_types = {f".{each.DESCRIPTOR.full_name}" for each in _RECORDS.values()}
    for module in (common_pb2, resource_pb2, logs_pb2, trace_pb2, metrics_pb2):
        file = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for field in (each for message in file.message_type for each in message.field):
            if field.type_name in record_types:
                field.type = field.TYPE_BYTES
                field.ClearField("type_name")
        pool.AddSerializedFile(file.SerializeToString())
    return pool


def _parse_first(kind: str, decode: _Decode, data: bytes) -> Record:
    try:
        return decode(_RECORDS[kind].FromString(data))
    except DecodeError:
        raise MalformedError(_DAMAGED) from None


def _batches(signal: Signal, scope: Any, shared: Attributes) -> Iterator[tuple[str, _Decode, Any]]:
    if signal == "log":
        yield signal, partial(_log, shared), scope.log_records
    elif signal == "span":
        yield signal, partial(_span, shared), scope.spans
    else:
        for metric in scope.metrics:
            kind = metric.WhichOneof("data") or "gauge"  # which then has no points
            data = getattr(metric, kind)
            temporality = getattr(data, "aggregation_temporality", 0)
            about = records.metric_metadata(
                shared, name=metric.name, kind=kind, unit=metric.unit, temporality=temporality
            )
            yield kind, partial(_point, about), data.data_points


def _log(shared: Attributes, each: logs_pb2.LogRecord) -> Record:
    return records.log(
        shared,
        _attributes(each.attributes),
        body=_value(each.body),
        name=each.event_name,
        nanoseconds=each.time_unix_nano or each.observed_time_unix_nano,
        severity=each.severity_number,
        trace_id=each.trace_id.hex(),
        span_id=each.span_id.hex(),
    )


def _span(shared: Attributes, each: trace_pb2.Span) -> Record:
    status = each.status
    return records.span(
        shared,
        _attributes(each.attributes),
        name=each.name,
        kind=each.kind,
        start=each.start_time_unix_nano,
        end=each.end_time_unix_nano,
        status=status.code,
        status_message=status.message,
        trace_id=each.trace_id.hex(),
        span_id=each.span_id.hex(),
    )


def _point(metric: Attributes, each: Any) -> Record:
    attributes, time, kind = _attributes(each.attributes), each.time_unix_nano, metric["kind"]
    if kind not in ("gauge", "sum"):
        total = each.sum if kind == "summary" or each.HasField("sum") else None
        return records.distribution(metric, attributes, time, each.count, total)
    field = None if each.flags & records.NO_RECORDED_VALUE else each.WhichOneof("value")
    return records.point(metric, attributes, time, field and getattr(each, field))


def _attributes(pairs: Any) -> Attributes:
    attributes = {}
    for pair in pairs[:]:  # iterating over the container itself ends in a costly exception
        value = pair.value
        # Quicker than asking which field is set, which only an empty or other value needs.
        attributes[pair.key] = (
            value.string_value or value.int_value or value.double_value or _value(value)
        )
    return attributes


def _value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind in _SCALARS:
        return getattr(value, kind)
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    if kind == "array_value":
        return [_value(each) for each in value.array_value.values[:]]
    return b64encode(value.bytes_value).decode() if kind == "bytes_value" else None
