"""The HTTP header that `curl -i` saves before a reply's body."""

import re

_START = b"HTTP/"
_MOST_BYTES = 32 * 1024
_HEADER = re.compile(rb"HTTP/[\d.]+ \d{3}\b.*+\n(?:[\w!#$%&'*+.^`|~-]++:.*+\n)*+")
_EMPTY_LINE = re.compile(rb"\r*+\n")


class HeaderSkipper:
    """Turns the headers at the start of an input into blank lines, so line numbers still hold.

    There are several after a redirect, a proxy's CONNECT or a 100 Continue. Whatever only begins
    like a header is passed on as it is.
    """

    def __init__(self) -> None:
        self._held = b""
        self._room = _MOST_BYTES

    def feed(self, data: bytes, *, ended: bool) -> bytes:
        if not self._room:
            return data
        text, self._held, blanks = self._held + data, b"", b""
        while _START.startswith(text[: len(_START)]):
            end = self._header_end(text)
            if end is None and not ended and len(text) < self._room:
                self._held = text
                return blanks
            if not end:
                break
            blanks += b"\n" * text.count(b"\n", 0, end)
            text, self._room = text[end:], self._room - end
        self._room = 0
        return blanks + text

    def _header_end(self, text: bytes) -> int | None:
        """0 if the text opens with no header, and None if more of it is needed to tell."""
        header = _HEADER.match(text, 0, self._room)
        end = header.end() if header else 0
        if header and (empty := _EMPTY_LINE.match(text, end, self._room)):
            return empty.end()
        return 0 if text.find(b"\n", end, self._room) >= 0 else None
