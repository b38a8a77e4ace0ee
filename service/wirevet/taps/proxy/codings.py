"""Undoing HTTP's content codings on a copy of a body, in pieces of bounded size."""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import brotli

from wirevet.inputs.compression import PIECE_BYTES, Decompressor
from wirevet.model.errors import InputError
from wirevet.text.quoting import quote

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Decode = Callable[[bytes], Iterator[bytes]]


class ContentDecoder:
    """Takes a body that is cut anywhere. Raises InputError if it cannot be decoded."""

    def __init__(self, content_encoding: str) -> None:
        names = [each.strip() for each in content_encoding.lower().split(",")]
        self._names = [each for each in reversed(names) if each not in ("", "identity", "none")]
        self._steps = [_CODINGS[each]() for each in self._names if each in _CODINGS]

    def feed(self, data: bytes) -> Iterator[bytes]:
        pieces: Iterable[bytes] = [data]
        for step in self._steps:
            pieces = chain.from_iterable(map(step, pieces))
        try:
            yield from filter(None, pieces)
        except (zlib.error, brotli.error, zstd.ZstdError):
            raise InputError(f"the {quote(', '.join(self._names))} data is damaged") from None


def _deflate() -> _Decode:
    """Servers send it with or without zlib's header, whose first byte names method 8."""
    decoder = None

    def decode(data: bytes) -> Iterator[bytes]:
        nonlocal decoder
        if data and not decoder:
            decoder = zlib.decompressobj(zlib.MAX_WBITS if data[0] % 16 == 8 else -zlib.MAX_WBITS)
        while decoder and (piece := decoder.decompress(data, PIECE_BYTES)):
            data = decoder.unconsumed_tail
            yield piece

    return decode


def _brotli() -> _Decode:
    decoder = brotli.Decompressor()

    def decode(data: bytes) -> Iterator[bytes]:
        while piece := decoder.process(data, output_buffer_limit=PIECE_BYTES):
            data = b""
            yield piece

    return decode


def _zstd() -> _Decode:
    decoder = zstd.ZstdDecompressor()

    def decode(data: bytes) -> Iterator[bytes]:
        nonlocal decoder
        while data or not (decoder.needs_input or decoder.eof):
            if decoder.eof:  # another frame follows
                decoder = zstd.ZstdDecompressor()
            yield decoder.decompress(data, PIECE_BYTES)
            data = decoder.unused_data if decoder.eof else b""

    return decode


# Clients leave a coding that they do not know as it is, and so does this.
_CODINGS: dict[str, Callable[[], _Decode]] = {
    "gzip": lambda: Decompressor().feed,
    "x-gzip": lambda: Decompressor().feed,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
