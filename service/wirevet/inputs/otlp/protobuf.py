"""Reading OTLP's binary encoding.

The messages are walked by hand: `MessageToDict` is several times slower, and turns integers and
NaN into strings.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import ScopeLogs
from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric, ScopeMetrics
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans

from wirevet.inputs.otlp import records
from wirevet.inputs.otlp.records import Attributes, Record, Resource, Signal, UndecodableError

_SCALARS = frozenset({"string_value", "int_value", "double_value", "bool_value"})


def resources(body: bytes, signal: Signal) -> Iterator[Resource]:
    request_type, plural, count, read = _SIGNALS[signal]
    try:
        request = request_type.FromString(body)
    except DecodeError:
        problem = "it is damaged, has a string that is not UTF-8, or nests values over 30 deep"
        raise UndecodableError(f"the body is no {request_type.__name__}: {problem}") from None

    def all_records(resource: Attributes, scopes: Iterable[Any]) -> Iterator[Record]:
        for scope in scopes:
            yield from read(scope, records.scope_metadata(signal, resource, scope.scope.name))

    for each in getattr(request, f"resource_{plural}"):
        resource, scopes = _attributes(each.resource.attributes), getattr(each, f"scope_{plural}")
        yield Resource(resource, sum(map(count, scopes)), all_records(resource, scopes))


def _logs(scope: ScopeLogs, shared: Attributes) -> Iterator[Record]:
    for each in scope.log_records:
        yield records.log(
            shared,
            _attributes(each.attributes),
            body=_value(each.body),
            name=each.event_name,
            nanoseconds=each.time_unix_nano or each.observed_time_unix_nano,
            severity=each.severity_number,
            trace_id=each.trace_id.hex(),
            span_id=each.span_id.hex(),
        )


def _spans(scope: ScopeSpans, shared: Attributes) -> Iterator[Record]:
    for each in scope.spans:
        status = each.status
        yield records.span(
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


def _points(scope: ScopeMetrics, shared: Attributes) -> Iterator[Record]:
    for metric in scope.metrics:
        kind, data = _data(metric)
        temporality = getattr(data, "aggregation_temporality", 0)
        about = records.metric_metadata(
            shared, name=metric.name, kind=kind, unit=metric.unit, temporality=temporality
        )
        for each in data.data_points:
            attributes, time = _attributes(each.attributes), each.time_unix_nano
            if kind not in ("gauge", "sum"):
                total = each.sum if kind == "summary" or each.HasField("sum") else None
                yield records.distribution(about, attributes, time, each.count, total)
                continue
            field = None if each.flags & records.NO_RECORDED_VALUE else each.WhichOneof("value")
            yield records.point(about, attributes, time, field and getattr(each, field))


def _data(metric: Metric) -> tuple[str, Any]:
    kind = metric.WhichOneof("data") or "gauge"  # which then has no points
    return kind, getattr(metric, kind)


def _count_points(scope: ScopeMetrics) -> int:
    return sum(len(_data(each)[1].data_points) for each in scope.metrics)


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    attributes = {}
    for pair in pairs:
        value = pair.value
        # Quicker than asking which field is set, which only an empty or other value needs.
        attributes[pair.key] = (
            value.string_value or value.int_value or value.double_value or _value(value)
        )
    return attributes


def _value(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind in _SCALARS:
        return getattr(value, kind)
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    if kind == "array_value":
        return [_value(each) for each in value.array_value.values]
    return b64encode(value.bytes_value).decode() if kind == "bytes_value" else None


_SIGNALS: dict[Signal, tuple[Any, str, Any, Any]] = {
    "log": (ExportLogsServiceRequest, "logs", lambda scope: len(scope.log_records), _logs),
    "span": (ExportTraceServiceRequest, "spans", lambda scope: len(scope.spans), _spans),
    "metric": (ExportMetricsServiceRequest, "metrics", _count_points, _points),
}
