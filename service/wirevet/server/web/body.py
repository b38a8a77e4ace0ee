"""A request's body in pieces of bounded size, through gzip when need be."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.http import HttpProcessingError

from wirevet.inputs.compression import Decompressor
from wirevet.inputs.encoding import Transcoder
from wirevet.model.errors import InputError
from wirevet.server.refusals import RefusedError

_PIECE_BYTES = 256 * 1024


async def pieces(
    request: web.Request, idle_seconds: float, transcoder: Transcoder | None = None
) -> AsyncIterator[bytes]:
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

    decompressor = Decompressor()
    try:
        while data := await read():
            for piece in decompressor.feed(data):
                yield transcoder.feed(piece) if transcoder else piece
                await asyncio.sleep(0)
        rest = b"".join(decompressor.finish())
        if rest := transcoder.feed(rest, final=True) if transcoder else rest:
            yield rest
    except InputError as error:
        raise RefusedError("INVALID_ARGUMENT", f"cannot read the body: {error}") from None
