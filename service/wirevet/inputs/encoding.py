"""Bytes to UTF-8, from the encoding that a user or a byte order mark states. Nothing is guessed."""

import codecs
import io
from collections.abc import Iterable, Iterator

from wirevet.model.errors import InputError
from wirevet.text.quoting import quote

_MARKS = {codecs.BOM_UTF8: None, codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Transcoder:
    """Turns a named encoding into UTF-8."""

    def __init__(self, encoding: str) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)  # refuses codecs such as hex, too
        except (LookupError, ValueError):
            raise InputError(f"{quote(encoding)} is not a known text encoding") from None
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)()

    def feed(self, data: bytes, *, final: bool = False) -> bytes:
        try:
            return self._decoder.decode(data, final).encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            raise InputError(f"it is not {self._encoding}: {error}") from None


def transcoded(pieces: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    if encoding is None:
        yield from pieces
        return
    transcoder = Transcoder(encoding)
    yield from filter(None, map(transcoder.feed, pieces))
    if rest := transcoder.feed(b"", final=True):
        yield rest


class Decoder:
    """Removes a byte order mark, and turns the UTF-16 that it announces into UTF-8."""

    def __init__(self) -> None:
        self._head: bytes | None = b""
        self._utf16: codecs.IncrementalDecoder | None = None

    @property
    def changes_nothing(self) -> bool:
        return self._head is None and not self._utf16

    def feed(self, data: bytes) -> bytes:
        if self._head is not None:
            data = self._head = self._head + data
            if any(mark.startswith(data) and mark != data for mark in _MARKS):
                return b""
            self._head = None
            for mark, encoding in _MARKS.items():
                if data.startswith(mark):
                    data = data.removeprefix(mark)
                    # Half a surrogate pair becomes bad UTF-8, so that only its line is rejected.
                    if encoding:
                        self._utf16 = codecs.getincrementaldecoder(encoding)("surrogatepass")
                    break
        return self._utf16.decode(data).encode("utf-8", "surrogatepass") if self._utf16 else data

    def finish(self) -> bytes:
        """Whatever is left; a character cut in two is left as the start of a UTF-8 one."""
        if self._utf16:
            return b"\xe2" if self._utf16.getstate()[0] else b""
        return self._head or b""
