"""The HTTP listener: its routes, and how a refusal is spelled."""

import asyncio
import json
import logging
import math
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder

from wirevet._listening import Address
from wirevet.server.otlp import http_handlers as otlp
from wirevet.server.refusals import Reason, RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.tls import Tls
from wirevet.server.tokens import Grant
from wirevet.server.web import metrics, upload
from wirevet.server.web.guard import HEADERS, Guard, token_of
from wirevet.server.web.incidents import IncidentRoutes
from wirevet.server.web.page_routes import PageRoutes, is_a_visit, refusal_page
from wirevet.text.quoting import quote

_STATUS: dict[Reason, int] = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "DEADLINE_EXCEEDED": 408,
    "RESOURCE_EXHAUSTED": 413,
    "UNAVAILABLE": 503,
}
_KEEPALIVE_SECONDS = 75


class HttpServer:
    def __init__(
        self,
        address: Address,
        allowed_hosts: tuple[str, ...],
        tls: Tls | None,
        state: ServiceState,
        grpc_port: int,
    ) -> None:
        self._tls = tls
        self._state = state
        self._guard = Guard(address, allowed_hosts)
        self._page = PageRoutes(state, grpc_port)
        self._metrics = metrics.registry(state)
        self._socket = address.bind()
        self.address = address._replace(port=self._socket.getsockname()[1])

    async def start(self, grace: float) -> None:
        app = web.Application(middlewares=[self._refusing])
        readings: dict[str, Handler] = {
            "/health.json": self._health,
            "/metrics": self._expose_metrics,
            "/v1/drift": self._drift,
            "/v1/versions": self._versions,
        }
        for path, handler in readings.items():
            app.router.add_get(path, partial(self._if_readable, handler))
        app.router.add_routes(IncidentRoutes(self._state, _json).routes())
        app.router.add_routes(self._page.routes())
        app.router.add_get("/healthz", self._readiness)
        app.router.add_post("/v1/validate", self._validate)
        app.router.add_post("/v1/drift/accept", self._accept_drift)
        for path in otlp.PATHS:
            app.router.add_post(path, partial(otlp.receive, self._state, self._grant))
        logger = logging.getLogger("wirevet.http")
        logger.addFilter(_is_our_fault)
        self._runner = web.AppRunner(
            app,
            access_log=None,
            logger=logger,
            auto_decompress=False,
            keepalive_timeout=_KEEPALIVE_SECONDS,
            shutdown_timeout=grace,
        )
        await self._runner.setup()
        context = self._tls.for_http if self._tls else None
        await web.SockSite(self._runner, self._socket, ssl_context=context).start()

    async def stop(self) -> None:
        await self._runner.cleanup()

    @web.middleware
    async def _refusing(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._guard.check(request)
            if is_a_visit(request) and not self._grant(request).reads:
                # After a 403, a browser would never ask for another token.
                raise RefusedError("UNAUTHENTICATED", "this token may not read")
            response = await handler(request)
        except RefusedError as error:
            self._state.meter.refused(error, request.remote)
            response = _refusal(request, error)
        except web.HTTPMethodNotAllowed as error:
            problem = f"this path takes {' or '.join(sorted(error.allowed_methods))}"
            response = _json({"error": problem, "code": "UNIMPLEMENTED"}, error.status)
            response.headers["Allow"] = error.headers["Allow"]
        except web.HTTPNotFound:
            ours = "/, /healthz, /health.json, /metrics, /v1/incidents, /v1/mutes, /v1/validate"
            paths = f"{ours} and OTLP's {', '.join(otlp.PATHS)}"
            missing = RefusedError("NOT_FOUND", f"no such path; there are {paths}")
            response = _refusal(request, missing)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _grant(self, request: web.Request) -> Grant:
        return self._state.tokens.grant(token_of(request))

    async def _if_readable(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        self._grant(request).require_read()
        return await handler(request)

    async def _readiness(self, _: web.Request) -> web.Response:
        """Anybody may ask, so it gives no reason."""
        if not self._state.is_ready:
            return web.Response(text="not serving\n", status=503)
        return web.Response(text="ok\n")

    async def _health(self, _: web.Request) -> web.Response:
        health = await self._state.monitor.health()
        return _json(await asyncio.to_thread(health.to_dict))

    async def _drift(self, request: web.Request) -> web.Response:
        return _json(await self._state.drift.report(*_parameters(request, "source")))

    async def _accept_drift(self, request: web.Request) -> web.Response:
        self._grant(request).require_mute()
        if request.can_read_body:  # or a filter that was sent there would accept everything
            raise RefusedError("INVALID_ARGUMENT", "give source and path in the query, and no body")
        return _json(await self._state.drift.accept(*_parameters(request, "source", "path")))

    async def _versions(self, request: web.Request) -> web.Response:
        return _json(await self._state.versions(*_parameters(request, "contract")))

    async def _expose_metrics(self, request: web.Request) -> web.Response:
        await self._state.monitor.health()
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self._metrics), headers={"Content-Type": content_type})

    async def _validate(self, request: web.Request) -> web.Response:
        self._grant(request)  # before anything else is said of the request
        grant = partial(self._grant, request)
        answer = await upload.validate(request, grant, self._state)
        return web.json_response(text=answer)


def _parameters(request: web.Request, *names: str) -> list[str]:
    if unknown := request.query.keys() - names:
        problem = f"{quote(min(unknown))} is no parameter; this path takes {' and '.join(names)}"
        raise RefusedError("INVALID_ARGUMENT", problem)
    return [request.query.get(name, "").encode(errors="replace").decode() for name in names]


def _json(value: object, status: int = 200) -> web.Response:
    """In ASCII, so that no source's name acts on the terminal that curl prints it to."""
    return web.json_response(text=json.dumps(value) + "\n", status=status)


def _refusal(request: web.Request, error: RefusedError) -> web.Response:
    status = 429 if error.retry_after else _STATUS[error.reason]
    if request.path in otlp.PATHS:
        response = otlp.refusal(request, error, status)
    elif is_a_visit(request):
        response = refusal_page(error, status)
    else:
        response = _json({"error": str(error), "code": error.reason}, status)
    if status in (429, 503):
        response.headers["Retry-After"] = str(math.ceil(error.retry_after or 1))
    if status == 401:
        # Basic makes a browser ask for a password, which it must not do at each poll.
        is_poll = "X-Requested-With" in request.headers and "Authorization" in request.headers
        for scheme in ("Bearer",) if is_poll else ("Bearer", "Basic"):
            response.headers.add("WWW-Authenticate", f'{scheme} realm="wirevet"')
    return response


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log a malformed request's lines, and one of them may hold a token."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)
