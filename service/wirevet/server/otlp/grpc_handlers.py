"""OTLP's three export services on the gRPC port."""

from collections.abc import Callable
from typing import Any

import grpc

from wirevet.inputs.otlp.records import Signal
from wirevet.server.otlp import replies
from wirevet.server.otlp.export import export
from wirevet.server.otlp.splitting import ExportRequest
from wirevet.server.refusals import RefusedError
from wirevet.server.service import Context
from wirevet.server.state import ServiceState
from wirevet.server.tokens import Grant

SERVICES: dict[Signal, str] = {
    "log": "opentelemetry.proto.collector.logs.v1.LogsService",
    "span": "opentelemetry.proto.collector.trace.v1.TraceService",
    "metric": "opentelemetry.proto.collector.metrics.v1.MetricsService",
}


def handlers(state: ServiceState, grant: Callable[[Context], Grant]) -> list[Any]:
    """They take and give bytes: gRPC would answer an undecodable request with the wrong status."""

    def handler(signal: Signal) -> Any:
        async def receive(body: bytes, context: Context) -> bytes:
            try:
                result = await export(ExportRequest(signal, body), grant(context), state)
            except RefusedError as error:
                state.meter.refused(error, context.peer())
                await _abort(context, error)
            return replies.response(signal, result).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(receive)

    return [
        grpc.method_handlers_generic_handler(name, {"Export": handler(signal)})
        for signal, name in SERVICES.items()
    ]


async def _abort(context: Context, error: RefusedError) -> None:
    trailers = [("grpc-status-details-bin", replies.status(error).SerializeToString())]
    if info := replies.retry_info(error):  # Python's exporters look only here for the delay
        trailers.append(("google.rpc.retryinfo-bin", info.SerializeToString()))
    code = grpc.StatusCode["UNAVAILABLE" if info else error.reason]
    await context.abort(code, str(error), tuple(trailers))
