"""OTLP over HTTP, in protobuf or JSON. An answer is in the encoding of its request."""

from collections.abc import Callable

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from wirevet.inputs.otlp.records import Signal
from wirevet.server.limits import MAX_REQUEST_BYTES
from wirevet.server.otlp import replies
from wirevet.server.otlp.export import export
from wirevet.server.otlp.splitting import ExportRequest, too_much
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.tokens import Grant
from wirevet.server.web.body import pieces

PATHS: dict[str, Signal] = {"/v1/logs": "log", "/v1/traces": "span", "/v1/metrics": "metric"}

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"


async def receive(
    state: ServiceState, grant: Callable[[web.Request], Grant], http: web.Request
) -> web.Response:
    grant(http)  # before anything else is said of the request
    if problem := _why_unsupported(http):
        state.meter.refused(error := RefusedError("INVALID_ARGUMENT", problem), http.remote)
        return _answer(http, replies.status(error), 415)
    signal, body, size = PATHS[http.path], [], 0
    with state.limits.streams:
        async for piece in pieces(http, state.limits.idle_seconds):
            if (size := size + len(piece)) > MAX_REQUEST_BYTES:
                raise too_much()
            body.append(piece)
        request = ExportRequest(signal, b"".join(body), http.content_type == _JSON)
        body.clear()
        result = await export(request, grant(http), state)
    return _answer(http, replies.response(signal, result))


def refusal(http: web.Request, error: RefusedError, status: int) -> web.Response:
    return _answer(http, replies.status(error), status)


def _why_unsupported(http: web.Request) -> str | None:
    if http.content_type not in (_JSON, _PROTOBUF):
        return f"the Content-Type is {_PROTOBUF} or {_JSON}"
    if http.headers.get("Content-Encoding", "gzip").lower() not in ("gzip", "x-gzip", "identity"):
        return "the only Content-Encoding is gzip"
    return None


def _answer(http: web.Request, message: Message, status: int = 200) -> web.Response:
    if http.content_type == _PROTOBUF:
        return web.Response(body=message.SerializeToString(), status=status, content_type=_PROTOBUF)
    text = json_format.MessageToJson(message, indent=None)
    return web.Response(body=text.encode(), status=status, content_type=_JSON)
