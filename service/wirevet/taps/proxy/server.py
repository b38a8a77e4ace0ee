"""The proxy's listener: who may call it, and how it starts and stops."""

import asyncio
import json
import logging
import signal
import sys
from collections.abc import Iterable

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from wirevet._listening import Address, OwnNames, host_name
from wirevet.model.errors import WirevetError
from wirevet.taps.proxy.http_relay import HttpRelay, drop_default_headers, own_error
from wirevet.taps.proxy.upstream import MAX_HEADER_BYTES, MAX_HEADERS, READ_BYTES, Upstream
from wirevet.taps.proxy.vetter import Vetter
from wirevet.taps.proxy.websocket_relay import is_handshake, relay_websocket
from wirevet.text.quoting import quote

_GRACE_SECONDS = 3
_BACKLOG = 1024
# How long the vetting thread may keep the relay waiting for the interpreter. The default is 5 ms.
_SWITCH_SECONDS = 0.0005


class Proxy:
    def __init__(
        self, address: Address, upstream: Upstream, allowed_origins: Iterable[str]
    ) -> None:
        if not address.is_loopback:
            raise WirevetError(
                f"the proxy listens on loopback only, such as 127.0.0.1:{address.port}, "
                "since keys pass through it unencrypted"
            )
        self._names = OwnNames(address)
        if upstream.url.port == address.port and str(upstream) in self._names:
            raise WirevetError("the upstream is the proxy's own address")
        self._origins = {each.rstrip("/").lower() for each in allowed_origins}
        self._upstream = upstream
        self._socket = address.bind()
        self._address = address._replace(port=self._socket.getsockname()[1])

    def run(self, vetter: Vetter) -> None:
        """Until SIGTERM, SIGINT or SIGHUP."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        logging.getLogger("aiohttp").addHandler(logging.NullHandler())  # it quotes requests
        vetter.warm_up()
        with vetter:
            asyncio.run(self._serve(vetter))

    async def _serve(self, vetter: Vetter) -> None:
        @web.middleware  # which sees every request, whatever the router makes of its path
        async def relay(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await self._relay(request, session, vetter)

        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        app = web.Application(middlewares=[relay])
        app.on_response_prepare.append(drop_default_headers)
        runner = web.AppRunner(
            app,
            access_log=None,
            handler_cancellation=True,  # a caller that hangs up must stop the model too
            auto_decompress=False,
            read_bufsize=READ_BYTES,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
            shutdown_timeout=_GRACE_SECONDS / 2,  # aiohttp waits for this long twice
        )
        async with self._upstream.new_session() as session:
            await runner.setup()
            await web.SockSite(runner, self._socket, backlog=_BACKLOG).start()
            print(json.dumps({"proxy": str(self._address)}), flush=True)
            await stopping.wait()
            await runner.cleanup()

    async def _relay(
        self, request: web.Request, session: aiohttp.ClientSession, vetter: Vetter
    ) -> web.StreamResponse:
        if problem := self._objection(request):
            return own_error(403, "refused_by_proxy", problem)
        if is_handshake(request):
            return await relay_websocket(request, self._upstream, vetter)
        return await HttpRelay(request, self._upstream, vetter).run(session)

    def _objection(self, request: web.Request) -> str | None:
        """A browser on this machine can reach loopback for any site's page."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if host and host not in self._names:
            return f"it does not go by {quote(host_name(host))}"
        if request.method == "CONNECT" or not request.raw_path.startswith("/"):
            return "it relays to one upstream only; use it as the base URL, not as HTTP_PROXY"
        if origin is None:
            is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        else:
            is_own = origin.lower().partition("://")[2] == host.lower() != ""
            is_foreign = not is_own and origin.lower() not in self._origins
        return "a page of another site may not call it; see --allow-origin" if is_foreign else None
