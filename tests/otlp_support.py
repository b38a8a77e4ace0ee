"""Export requests for tests, in OTLP's JSON form and as protobuf."""

import json
from base64 import b64encode
from itertools import count

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

REQUESTS = {
    "resourceLogs": ExportLogsServiceRequest,
    "resourceSpans": ExportTraceServiceRequest,
    "resourceMetrics": ExportMetricsServiceRequest,
}
PATHS = dict(zip(REQUESTS, ("/v1/logs", "/v1/traces", "/v1/metrics"), strict=True))

_clock = count(1_800_000_000 * 10**9, 10**6)


def value(item):
    match item:
        case None:
            return {}
        case bool():
            return {"boolValue": item}
        case int():
            return {"intValue": str(item)}
        case float():
            is_finite = item - item == 0
            return {"doubleValue": item if is_finite else json.dumps(item)}
        case str():
            return {"stringValue": item}
        case bytes():
            return {"bytesValue": b64encode(item).decode()}
        case list():
            return {"arrayValue": {"values": [value(each) for each in item]}}
    return {"kvlistValue": {"values": pairs(item)}}


def pairs(attributes):
    return [{"key": key, "value": value(item)} for key, item in dict(attributes).items()]


def log(body=None, attributes=(), **fields):
    record = {"timeUnixNano": str(next(_clock)), "attributes": pairs(attributes)}
    return record | {"body": value(body)} | fields


def span(attributes=(), name="chat small", seconds=1.5, **fields):
    start = next(_clock)
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + int(seconds * 1e9))}
    return {"name": name, "kind": 3, **times, "attributes": pairs(attributes), **fields}


def metric(name, *values, kind="gauge", attributes=()):
    points = [
        {"timeUnixNano": str(next(_clock)), "attributes": pairs(attributes)}
        | ({"asInt": str(each)} if type(each) is int else {"asDouble": value(each)["doubleValue"]})
        for each in values
    ]
    return {"name": name, kind: {"dataPoints": points}}


def _request(plural, key, records, service, version):
    names = {"service.name": service, "service.version": version}
    resource = {"attributes": pairs({k: v for k, v in names.items() if v})}
    scope = {"scope": {"name": "tests"}, key: list(records)}
    return {f"resource{plural}": [{"resource": resource, f"scope{plural}": [scope]}]}


def logs(*records, service="solver", version=None):
    return _request("Logs", "logRecords", records, service, version)


def spans(*records, service="agent", version=None):
    return _request("Spans", "spans", records, service, version)


def metrics(*records, service="trainer", version=None):
    return _request("Metrics", "metrics", records, service, version)


def joined(*requests):
    """One request, as a collector makes of several."""
    [key] = requests[0]
    return {key: [resource for each in requests for resource in each[key]]}


def as_protobuf(request):
    def with_base64_ids(holder):
        ids = {k: bytes.fromhex(holder[k]) for k in ("traceId", "spanId") if k in holder}
        return holder | {key: b64encode(each).decode() for key, each in ids.items()}

    [key] = request
    parsed = json.loads(json.dumps(request), object_hook=with_base64_ids)
    return json_format.ParseDict(parsed, REQUESTS[key]()).SerializeToString()


def chat(**changes):
    """The attributes of a good GenAI span. In a name, `__` stands for a dot after `gen_ai`."""
    attributes = {
        "operation__name": "chat",
        "provider__name": "acme",
        "request__model": "small",
        "response__finish_reasons": ["stop"],
        "usage__input_tokens": 30,
        "usage__output_tokens": 8,
    } | changes
    return {f"gen_ai.{k.replace('__', '.')}": v for k, v in attributes.items() if v is not None}
