"""OTLP's answers: an export's result, and the status of a refusal."""

import grpc
from google.protobuf.message import Message
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from wirevet.inputs.otlp.records import Signal
from wirevet.server.otlp.export import ExportResult
from wirevet.server.refusals import RefusedError

_RESPONSES = {
    "log": (logs.ExportLogsServiceResponse, "rejected_log_records"),
    "span": (traces.ExportTraceServiceResponse, "rejected_spans"),
    "metric": (metrics.ExportMetricsServiceResponse, "rejected_data_points"),
}


def response(signal: Signal, result: ExportResult) -> Message:
    """`partial_success` must stay unset on a full success."""
    kind, counter = _RESPONSES[signal]
    partial = {counter: result.rejected, "error_message": result.message}
    reply: Message = kind(partial_success=partial) if result.message else kind()
    return reply


def retry_info(error: RefusedError) -> RetryInfo | None:
    """None if sending the same request again is of no use."""
    if not error.retry_after and error.reason != "UNAVAILABLE":
        return None
    info = RetryInfo()
    info.retry_delay.FromMilliseconds(int((error.retry_after or 1) * 1000) + 1)
    return info


def status(error: RefusedError) -> Status:
    """Whatever passes by waiting is UNAVAILABLE, the one code that every exporter retries."""
    info = retry_info(error)
    code = grpc.StatusCode["UNAVAILABLE" if info else error.reason]
    reply = Status(code=code.value[0], message=str(error))
    if info:
        reply.details.add().Pack(info)
    return reply
