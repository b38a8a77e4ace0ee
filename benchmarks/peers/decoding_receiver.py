"""An OTLP receiver that only decodes: each record becomes plain Python values, and is dropped."""

import asyncio
import json
from typing import Any

import grpc
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2, logs_service_pb2_grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc


def plain(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "kvlist_value":
        return mapping(value.kvlist_value.values)
    if kind == "array_value":
        return [plain(each) for each in value.array_value.values]
    return kind and getattr(value, kind)


def mapping(pairs: Any) -> dict[str, Any]:
    return {each.key: plain(each.value) for each in pairs}


def log(each: Any) -> tuple[Any, ...]:
    body = plain(each.body)
    body = json.loads(body) if type(body) is str and body.startswith("{") else body
    about = (each.event_name, each.time_unix_nano, each.severity_number)
    return body, mapping(each.attributes), each.trace_id.hex(), each.span_id.hex(), about


def span(each: Any) -> tuple[Any, ...]:
    times = (each.start_time_unix_nano, each.end_time_unix_nano)
    about = (each.name, each.kind, each.status.code, each.status.message)
    return mapping(each.attributes), each.trace_id.hex(), each.span_id.hex(), times, about


def point(each: Any) -> tuple[Any, ...]:
    return mapping(each.attributes), getattr(each, each.WhichOneof("value")), each.time_unix_nano


class Logs:
    async def Export(self, request: Any, context: object) -> Any:
        for resource in request.resource_logs:
            [log(each) for scope in resource.scope_logs for each in scope.log_records]
        return logs_service_pb2.ExportLogsServiceResponse()


class Traces:
    async def Export(self, request: Any, context: object) -> Any:
        for resource in request.resource_spans:
            [span(each) for scope in resource.scope_spans for each in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


class Metrics:
    async def Export(self, request: Any, context: object) -> Any:
        for resource in request.resource_metrics:
            metrics = [metric for scope in resource.scope_metrics for metric in scope.metrics]
            [point(each) for metric in metrics for each in metric.gauge.data_points]
        return metrics_service_pb2.ExportMetricsServiceResponse()


async def main() -> None:
    server = grpc.aio.server()
    logs_service_pb2_grpc.add_LogsServiceServicer_to_server(Logs(), server)
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Traces(), server)
    metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(Metrics(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(json.dumps({"grpc": f"127.0.0.1:{port}"}), flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main())
