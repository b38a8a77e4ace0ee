"""Export requests for tests, in OTLP's JSON form and as protobuf, and ways to send them."""

import gzip
import json
import re
from base64 import b64encode
from contextlib import closing
from itertools import count

import grpc
from google.protobuf import json_format, message_factory
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

REQUESTS = {
    "resourceLogs": ExportLogsServiceRequest,
    "resourceSpans": ExportTraceServiceRequest,
    "resourceMetrics": ExportMetricsServiceRequest,
}
PATHS = dict(zip(REQUESTS, ("/v1/logs", "/v1/traces", "/v1/metrics"), strict=True))
CONTENT_TYPES = {"json": "application/json", "protobuf": "application/x-protobuf"}
TRANSPORTS = ("grpc", *CONTENT_TYPES)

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


def export(service, request, transport, *, token=None, compress=False):
    """Returns the number of rejected records and the message, or raises `ExportError`."""
    [key] = request
    body = json.dumps(request).encode() if transport == "json" else as_protobuf(request)
    return export_bytes(service, key, body, transport, token=token, compress=compress)


class ExportError(Exception):
    def __init__(self, code, status, metadata):
        super().__init__(code, status.message)
        self.code, self.status, self.metadata = code, status, metadata


def export_bytes(service, key, body, transport, *, token=None, compress=False):
    package = REQUESTS[key].DESCRIPTOR.file
    [described] = package.services_by_name.values()
    reply = message_factory.GetMessageClass(described.methods[0].output_type)()
    headers = {"authorization": f"Bearer {token}"} if token else {}
    if transport == "grpc":
        compression = grpc.Compression.Gzip if compress else None
        with grpc.insecure_channel(service.address, [("grpc.enable_http_proxy", 0)]) as channel:
            call = channel.unary_unary(f"/{described.full_name}/Export")
            try:
                answer = call(body, 60, tuple(headers.items()), compression=compression)
            except grpc.RpcError as error:
                trailers = dict(error.trailing_metadata())
                status = Status.FromString(trailers.get("grpc-status-details-bin", b""))
                raise ExportError(error.code().name, status, trailers) from None
        reply.ParseFromString(answer)
    else:
        _post(service, PATHS[key], body, transport, headers, reply, compress=compress)
    partial = reply.partial_success
    assert reply.HasField("partial_success") == bool(partial.error_message)
    return getattr(partial, partial.DESCRIPTOR.fields[0].name), partial.error_message


def _post(service, path, body, transport, headers, reply, *, compress):
    headers["Content-Type"] = CONTENT_TYPES[transport]
    if compress:
        body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
    with closing(service.connection()) as connection:
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        answer = response.read()
    assert response.headers["Content-Type"] == CONTENT_TYPES[transport]
    message = reply if response.status == 200 else Status()
    json_format.Parse(answer, message) if transport == "json" else message.ParseFromString(answer)
    if response.status != 200:
        raise ExportError(response.status, message, response.headers)


def health_of(service, source):
    """The value and level of each indicator that has data."""
    indicators = service.fetch("/health.json").json["indicators"].items()
    found = {name: each["sources"].get(source) for name, each in indicators}
    return {k: (x["value"], x["level"]) for k, x in found.items() if x and x["level"] != "unknown"}


def counts_of(service, source):
    pattern = rf'messages_total{{contract="(.*?)",source="{source}",status="(\w+)"}} ([1-9]\d*)'
    found = re.findall(pattern, service.fetch("/metrics").text)
    return {(contract, status): int(number) for contract, status, number in found}


def all_that_is_kept(service):
    """Every byte that a service with a SQLite store has written, and what it serves."""
    pages = [service.fetch(path).text for path in ("/status.json", "/health.json", "/v1/drift")]
    assert service.stop() == 0
    files = [each for each in service.log.parent.rglob("*") if each.is_file()]
    return b"".join([*map(str.encode, pages), *(each.read_bytes() for each in files)])
