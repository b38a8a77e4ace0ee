"""Undoing gzip. It is told by the first two bytes, whatever a name or a header says."""

import zlib
from collections.abc import Iterable, Iterator

from wirevet.model.errors import InputError

PIECE_BYTES = 128 * 1024

_GZIP_MARK = b"\x1f\x8b"
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


class Decompressor:
    """Takes bytes cut anywhere. Gzip comes out in pieces of bounded size, and all else as it is."""

    def __init__(self) -> None:
        self._head: bytes | None = b""
        self._member: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._head is not None:
            data = self._head = self._head + data
            if _GZIP_MARK[:1].startswith(data):
                return
            self._head = None
            if data.startswith(_GZIP_MARK):
                self._member = zlib.decompressobj(_GZIP_WINDOW)
        if self._member is None:
            yield data
            return
        # In slices, since zlib copies the input that it has not used each time it returns.
        for start in range(0, len(data), PIECE_BYTES):
            yield from self._inflate(data[start : start + PIECE_BYTES])

    def finish(self) -> Iterator[bytes]:
        if self._head:
            yield self._head
        if self._member and not self._member.eof:
            raise InputError("the gzip data is cut short")

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        while member := self._member:
            if member.eof:  # more may follow: files joined by cat, or padding
                if not (data := data.lstrip(b"\0")):
                    return
                member = self._member = zlib.decompressobj(_GZIP_WINDOW)
            try:
                piece = member.decompress(data, PIECE_BYTES)
            except zlib.error:
                raise InputError("the gzip data is damaged") from None
            data = member.unused_data if member.eof else member.unconsumed_tail
            yield piece
            if not data and len(piece) < PIECE_BYTES:
                return


def decompressed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    decompressor = Decompressor()
    for piece in pieces:
        yield from filter(None, decompressor.feed(piece))
    yield from decompressor.finish()
