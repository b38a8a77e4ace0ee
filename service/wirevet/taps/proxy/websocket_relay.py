"""Relaying one WebSocket connection, a message at a time."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import WSMsgType, web

from wirevet.model.ending import Ending
from wirevet.taps.proxy.frames import FrameCheck
from wirevet.taps.proxy.http_relay import HttpRelay, mirror_headers, secrets_of
from wirevet.taps.proxy.upstream import UPSTREAM_ERRORS, Upstream, end_to_end
from wirevet.taps.proxy.vetter import Vetter

_CLOSE_SECONDS = 10
_DATA = (WSMsgType.TEXT, WSMsgType.BINARY)
# Pings and closes are the two ends' own business, and so is the size of a message.
_TRANSPARENT: dict[str, Any] = {
    "autoping": False,
    "autoclose": False,
    "decode_text": False,
    "compress": 0,
    "max_msg_size": 0,
}

_Socket = web.WebSocketResponse[Any] | aiohttp.ClientWebSocketResponse[Any]


class _DeclinedError(Exception):
    """The upstream answered a handshake with an ordinary reply."""

    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self.reply = reply


def is_handshake(request: web.Request) -> bool:
    return request.method == "GET" and request.headers.get("Upgrade", "").lower() == "websocket"


async def relay_websocket(
    request: web.Request, upstream: Upstream, vetter: Vetter
) -> web.StreamResponse:
    accepted: list[aiohttp.ClientResponse] = []

    async def intercept(
        handshake: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Or aiohttp would follow a redirect, and drop the body of a refusal."""
        reply = await send(handshake)
        if reply.status != 101:
            raise _DeclinedError(reply)
        accepted.append(reply)
        return reply

    offered = ",".join(request.headers.getall("Sec-WebSocket-Protocol", ()))
    async with upstream.new_session(intercept) as session:
        try:
            far = await session.ws_connect(
                upstream.target(request.raw_path),
                headers=end_to_end(request.raw_headers),
                protocols=[each.strip() for each in offered.split(",") if each.strip()],
                **_TRANSPARENT,
            )
        except _DeclinedError as declined:
            return await HttpRelay(request, upstream, vetter).pass_on(declined.reply)
        except UPSTREAM_ERRORS as error:
            return HttpRelay(request, upstream, vetter).unreachable(error)
        near = web.WebSocketResponse(protocols=[far.protocol or ""], **_TRANSPARENT)
        mirror_headers(near, accepted[0])
        await near.prepare(request)
        try:
            await _relay(near, far, FrameCheck(vetter, secrets_of(request, upstream)), vetter)
        finally:
            if request.transport:  # before aiohttp adds a closing frame of its own
                request.transport.close()
        return near


async def _relay(near: _Socket, far: _Socket, check: FrameCheck, vetter: Vetter) -> None:
    vetter.submit(check, check.start)
    up = asyncio.create_task(_pump(near, far, lambda data: data))
    down = asyncio.create_task(_pump(far, near, check.relayed))
    ending = Ending(caller_left=True)
    try:
        done, _ = await asyncio.wait((up, down), return_when=asyncio.FIRST_COMPLETED)
        if up not in done:
            ending = Ending(connection_error=None if down.result() else "it broke off unclosed")
        if all(each.result() for each in done):
            await asyncio.wait((up, down), timeout=_CLOSE_SECONDS)  # for the other side's answer
    finally:
        vetter.end(check, ending)
        down.cancel()
        # aiohttp cancels this handler when the caller's connection ends, with frames still queued.
        with suppress(TimeoutError):
            if not down.done() or down.cancelled():
                await asyncio.wait_for(up, 1)
        up.cancel()


async def _pump(source: _Socket, target: _Socket, change: Callable[[bytes], bytes]) -> bool:
    """Returns whether the source said goodbye with a closing frame."""
    while True:
        kind, data, reason = await source.receive()
        if kind is WSMsgType.CLOSE:
            data = data.to_bytes(2) + (reason or "").encode() if data else b""
        elif kind in _DATA:
            data = change(bytes(data))
        elif kind not in (WSMsgType.PING, WSMsgType.PONG):
            return False
        with suppress(ConnectionError):  # the other pump sees that side's end
            await target.send_frame(bytes(data), kind)
        if kind is WSMsgType.CLOSE:
            return True
