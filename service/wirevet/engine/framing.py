"""Bytes, cut anywhere, to messages. The opening lines tell JSON Lines from a JSON document."""

import re
from typing import Literal

from wirevet.engine.decoding import Decoder
from wirevet.engine.documents import DocumentScanner
from wirevet.engine.frames import Frame
from wirevet.engine.lines import LineSplitter
from wirevet.engine.parsing import completeness

_Layout = Literal["lines", "document"]

_GLANCE = 4096
_BLANK_LINES = re.compile(rb"\s*\n")
_LINE = re.compile(rb"\s*+[^\n]++(\n)?")
_ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*[{\]]")
_UNDECIDED = re.compile(rb"\s*(\[\s*)?")


class Framer:
    def __init__(self, max_bytes: int, *, split_arrays: bool = True) -> None:
        self._max_bytes = max_bytes
        self._split_arrays = split_arrays
        self._decoder = Decoder()
        self._splitter: LineSplitter | DocumentScanner | None = None
        self._head = bytearray()
        self._line = 1

    def feed(self, data: bytes) -> list[Frame]:
        return self._feed(self._decoder.feed(data), ended=False)

    def finish(self) -> list[Frame]:
        frames = self._feed(self._decoder.finish(), ended=True)
        return frames + (self._splitter.finish() if self._splitter else [])

    def _feed(self, data: bytes, *, ended: bool) -> list[Frame]:
        frames: list[Frame] = []
        while True:
            if self._splitter is None:
                data = self._choose(data, ended=ended)
            if self._splitter is None:
                return frames
            frames += self._splitter.feed(data)
            if isinstance(self._splitter, LineSplitter) or self._splitter.rest is None:
                return frames
            # Another document may follow, as in the output of `jq .`.
            data, self._line, self._splitter = self._splitter.rest, self._splitter.line, None

    def _choose(self, data: bytes, *, ended: bool) -> bytes:
        """Set the splitter once the layout is plain, and return the bytes held until then."""
        head, seen = self._head, len(self._head)
        head += data
        if blank := _BLANK_LINES.match(head):
            self._line += head.count(b"\n", 0, blank.end())
            del head[: blank.end()]
        news = ended or seen < _GLANCE or b"\n" in data or len(head) > self._max_bytes
        layout = self._layout(ended=ended) if news else None
        if layout is None:
            return b""
        data, self._head = bytes(head), bytearray()
        if layout == "lines":
            self._splitter = LineSplitter(self._line, self._max_bytes)
            return data
        is_array = self._split_arrays and data.lstrip().startswith(b"[")
        self._splitter = DocumentScanner(self._line, self._max_bytes, is_array=is_array)
        return data.lstrip()[1:] if is_array else data

    def _layout(self, *, ended: bool) -> _Layout | None:
        """Depends on the bytes alone, never on where they were cut."""
        glance = bytes(self._head[:_GLANCE])
        if self._split_arrays and _ARRAY_OF_OBJECTS.match(glance):
            return "document"
        if _UNDECIDED.fullmatch(glance) and len(glance) < _GLANCE and not ended:
            return None
        if glance.lstrip()[:1] not in (b"{", b"["):
            return "lines"
        lines: list[bytes] = []
        end = 0
        while len(lines) < 3:
            line = _LINE.match(self._head, end)
            end = line.end() if line else len(self._head)
            if end > self._max_bytes + 1:
                return "lines"
            if not ended and not (line and line[1]):
                return None
            if not line:
                return "document" if lines[1:] and not lines[-1].startswith(b"{") else "lines"
            lines.append(bytes(line[0]).strip())
            state = completeness(bytes(self._head[:end]).rstrip() + b"\n")
            if len(lines) == 1 and state != "open":
                return "lines"
            if state == "broken":  # a cut line and its neighbour, or a document with a slip in it
                lone_bracket = len(lines[0]) == 1 and not lines[1].startswith(b"{")
                return "document" if lone_bracket else "lines"
            if state == "complete":
                break
        return "document"
