"""Relaying one HTTP request and its reply."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from aiohttp import web

from wirevet.model.ending import Ending
from wirevet.taps.credentials import request_secrets
from wirevet.taps.proxy.replies import MAX_REQUEST_BYTES, ReplyCheck
from wirevet.taps.proxy.upstream import UPSTREAM_ERRORS, Upstream, cause_of, end_to_end
from wirevet.taps.proxy.vetter import Vetter

_UPSTREAM_HEADERS = web.ResponseKey("upstream_headers", frozenset)


def own_error(status: int, kind: str, problem: str) -> web.Response:
    """Shaped so that the SDKs of OpenAI, Anthropic and Google all show the message."""
    error = {"type": kind, "code": status, "message": f"wirevet proxy: {problem}"}
    return web.json_response({"type": "error", "error": error}, status=status)


def secrets_of(request: web.Request, upstream: Upstream) -> set[str]:
    """A reply may quote the request's key, as in "Incorrect API key provided"."""
    return request_secrets(
        [*request.headers.items(), *upstream.target(request.raw_path).query.items()]
    )


def mirror_headers(response: web.StreamResponse, reply: aiohttp.ClientResponse) -> None:
    response.headers.extend(end_to_end(reply.raw_headers))
    response[_UPSTREAM_HEADERS] = frozenset(map(str.lower, response.headers))


async def drop_default_headers(_: web.Request, response: web.StreamResponse) -> None:
    """aiohttp adds these where the upstream sent none."""
    if _UPSTREAM_HEADERS in response:
        for name in {"content-type", "date", "server"} - response[_UPSTREAM_HEADERS]:
            response.headers.popall(name, None)


class HttpRelay:
    """Passes each piece on as it comes, and only queues a copy for the vetting thread."""

    def __init__(self, request: web.Request, upstream: Upstream, vetter: Vetter) -> None:
        self._request = request
        self._upstream = upstream
        self._vetter = vetter
        self._url = upstream.target(request.raw_path)
        secrets = secrets_of(request, upstream)
        self._check = ReplyCheck(vetter, request.method, self._url.path, secrets)
        self._started = time.monotonic()
        self._first_chunk: float | None = None

    async def run(self, session: aiohttp.ClientSession) -> web.StreamResponse:
        self._check.waits_since = time.monotonic()
        try:
            reply = await session.request(
                self._request.method,
                self._url,
                headers=end_to_end(self._request.raw_headers),
                data=self._request_body() if self._request.body_exists else None,
                allow_redirects=False,
            )
        except UPSTREAM_ERRORS as error:
            return self.unreachable(error)
        except asyncio.CancelledError:
            self._end(caller_left=True)
            raise
        return await self.pass_on(reply)

    def unreachable(self, error: BaseException) -> web.Response:
        cause = cause_of(error)
        if self._request.transport and not self._request.content.exception():
            self._end(connection_error=cause)
        else:  # it was the caller's upload that broke
            self._end(caller_left=True)
        return own_error(502, "upstream_unreachable", f"cannot reach {self._upstream}: {cause}")

    async def pass_on(self, reply: aiohttp.ClientResponse) -> web.StreamResponse:
        self._check.waits_since = None
        response = web.StreamResponse(status=reply.status, reason=reply.reason)
        mirror_headers(response, reply)
        content_type = reply.content_type if "Content-Type" in reply.headers else ""
        coding = ",".join(reply.headers.getall("Content-Encoding", ()))
        self._vetter.submit(self._check, self._check.start, reply.status, content_type, coding)
        failure = None
        try:
            await response.prepare(self._request)
            failure = await self._copy_body(reply.content, response)
        except ConnectionError:
            pass  # the caller has gone
        finally:
            # SDKs hang up at the last event, which may be before the upstream's end is read here.
            if rest := _buffered(reply.content):
                self._copy(rest)
            left = not failure and not reply.content.at_eof()
            self._end(http_status=reply.status, connection_error=failure, caller_left=left)
            reply.release()  # which closes a connection whose body is unread
        if failure and self._request.transport:
            self._request.transport.close()  # so the caller too sees the body break off
        return response

    async def _copy_body(
        self, body: aiohttp.StreamReader, response: web.StreamResponse
    ) -> str | None:
        """Returns why the upstream's connection broke, if it did."""
        failure = None
        while not failure:
            self._check.waits_since = time.monotonic()
            try:
                if not (data := await body.readany()):
                    return None
            except UPSTREAM_ERRORS as error:
                data, failure = _buffered(body), cause_of(error)
            self._check.waits_since = None  # a slow caller is no stall
            self._copy(data)
            await response.write(data)
        return failure

    async def _request_body(self) -> AsyncIterator[bytes]:
        pieces, size = [], 0
        self._check.waits_since = None  # a slow upload is no stall either
        async for data in self._request.content.iter_any():
            if (size := size + len(data)) <= MAX_REQUEST_BYTES:
                pieces.append(data)
            if self._request.content.at_eof():  # before the upstream can answer
                self._submit_request(pieces, size)
            self._check.waits_since = time.monotonic()
            yield data
            self._check.waits_since = None
        self._check.waits_since = time.monotonic()
        self._submit_request(pieces, size)

    def _submit_request(self, pieces: list[bytes], size: int) -> None:
        if pieces:
            coding = self._request.headers.get("Content-Encoding", "")
            is_kept = size <= MAX_REQUEST_BYTES and not self._vetter.is_behind
            body = b"".join(pieces) if is_kept else None
            self._vetter.submit(self._check, self._check.read_request, body, coding)
        pieces.clear()

    def _copy(self, data: bytes) -> None:
        if data and self._first_chunk is None:
            self._first_chunk = time.monotonic() - self._started
        self._vetter.submit(self._check, self._check.data, data)

    def _end(self, **facts: Any) -> None:
        self._check.ended_at = time.monotonic()
        seconds = self._check.ended_at - self._started
        ending = Ending(first_chunk_seconds=self._first_chunk, duration_seconds=seconds, **facts)
        self._vetter.end(self._check, ending)


def _buffered(body: aiohttp.StreamReader) -> bytes:
    """What has arrived and is unread. aiohttp withholds it once the connection has broken."""
    if body.exception():
        body.set_exception(None)  # type: ignore[arg-type]
    return body.read_nowait()
