"""A request's body in pieces of bounded size, through gzip when need be."""

import asyncio
import zlib
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.http import HttpProcessingError

from wirevet.server.refusals import RefusedError

_PIECE_BYTES = 256 * 1024
_GZIP_MARK = b"\x1f\x8b"
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


async def pieces(request: web.Request, idle_seconds: float) -> AsyncIterator[bytes]:
    """Goes by the bytes, as `check` does, whatever the headers say of them."""

    async def read() -> bytes:
        try:
            async with asyncio.timeout(idle_seconds):
                return await request.content.read(_PIECE_BYTES)
        except TimeoutError:
            problem = f"nothing arrived for {idle_seconds:g} s (--idle-limit)"
            raise RefusedError("DEADLINE_EXCEEDED", problem) from None
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise RefusedError("INVALID_ARGUMENT", "the body is cut short") from None

    data = await read()
    if data == _GZIP_MARK[:1]:
        data += await read()
    if not data.startswith(_GZIP_MARK):
        while data:
            yield data
            data = await read()
        return
    member = zlib.decompressobj(_GZIP_WINDOW)
    while data:
        if member.eof and (data := data.lstrip(b"\0")):  # files joined by cat, or padded
            member = zlib.decompressobj(_GZIP_WINDOW)
        if not member.eof:
            try:
                piece = member.decompress(data, _PIECE_BYTES)
            except zlib.error:
                raise RefusedError("INVALID_ARGUMENT", "the gzip data is damaged") from None
            data = member.unused_data if member.eof else member.unconsumed_tail
            yield piece
        await asyncio.sleep(0)
        data = data or await read()
    if not member.eof:
        raise RefusedError("INVALID_ARGUMENT", "the gzip data is cut short")
