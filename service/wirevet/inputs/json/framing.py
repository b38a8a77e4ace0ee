"""Splitting JSON input into frames. The first lines decide between JSON Lines and a document."""

import re
from collections.abc import Iterator
from typing import Literal

from wirevet.inputs.frames import Frame
from wirevet.inputs.json.documents import DocumentScanner
from wirevet.inputs.json.parsing import completeness
from wirevet.inputs.lines import LineSplitter, StrayLine

_Layout = Literal["lines", "document", "stray line"]

_LOOKAHEAD_BYTES = 4096
_PIECE = 16 * 1024
_MAX_OPENING_LINES = 8
_MAX_STRAY_LINES = 100
_LINE = re.compile(rb"\s*+[^\n]++(\n)?")
_ARRAY_OF_OBJECTS = re.compile(rb"\[\s*[{\]]")


class _Undecided(Exception):
    """The layout cannot be told before more bytes have come."""


class Framer:
    """Turns chunks of JSON input into frames, with the same result however it is chunked."""

    def __init__(self, max_bytes: int, *, split_arrays: bool = True) -> None:
        self._max_bytes = max_bytes
        self._split_arrays = split_arrays
        self._splitter: LineSplitter | DocumentScanner | StrayLine | None = None
        self._head = bytearray()
        self._line = 1
        self._in_line = False
        self._strays = 0
        self.has_documents = False

    @property
    def undecided_bytes(self) -> int:
        return len(self._head)

    def feed(self, data: bytes) -> list[Frame]:
        return self._feed(data, ended=False)

    def finish(self) -> list[Frame]:
        frames = self._feed(b"", ended=True)
        return frames + (self._splitter.finish() if self._splitter else [])

    def skip(self, lines: bytes) -> int | None:
        """As `LineSplitter.skip`, once the input has proved to be JSON Lines."""
        if isinstance(self._splitter, LineSplitter):
            return self._splitter.skip(lines)
        return None

    def _feed(self, data: bytes, *, ended: bool) -> list[Frame]:
        """Feed small pieces: the end of a document copies the rest of its piece."""
        frames: list[Frame] = []
        pending = [memoryview(data)]
        while pending:
            view = pending.pop()
            if not isinstance(self._splitter, LineSplitter) and len(view) > _PIECE:
                pending += view[_PIECE:], view[:_PIECE]
                continue
            piece = data if view.obj is data and len(view) == len(data) else bytes(view)
            if self._splitter is None:
                if held := self._choose(piece, ended=ended and not pending):
                    pending.append(memoryview(held))
                continue
            frames += self._splitter.feed(piece)
            if not isinstance(self._splitter, LineSplitter) and self._splitter.rest is not None:
                # Another document may follow, as in the output of `jq .`.
                pending.append(memoryview(self._splitter.rest))
                self._line, self._splitter = self._splitter.line, None
        return frames

    def _choose(self, data: bytes, *, ended: bool) -> bytes:
        """Pick the splitter once the layout is known, and return the bytes buffered until then."""
        if not self._head:
            start = len(data) - len(data.lstrip())
            self._line += data.count(b"\n", 0, start)
            data = data[start:]
        head = self._head
        head += data
        # Looking at a long head again for every few bytes would take quadratic time.
        line_ended = b"\n" in data and (self._in_line or not data.isspace())
        self._in_line = bool(data.rpartition(b"\n")[2].strip()) or (
            self._in_line and not line_ended
        )
        is_short = len(head) - len(data) < _LOOKAHEAD_BYTES
        if not head or not (ended or is_short or line_ended or len(head) > self._max_bytes):
            return b""
        try:
            layout = self._layout(ended=ended)
        except _Undecided:
            return b""
        data, self._head, self._in_line = bytes(head), bytearray(), False
        self._strays = self._strays + 1 if layout == "stray line" else 0
        if layout != "document":
            splitter = StrayLine if 0 < self._strays <= _MAX_STRAY_LINES else LineSplitter
            self._splitter = splitter(self._line, self._max_bytes)
            return data
        self.has_documents = True
        is_array = self._split_arrays and data.startswith(b"[")
        self._splitter = DocumentScanner(self._line, self._max_bytes, is_array=is_array)
        return data[1:] if is_array else data

    def _layout(self, *, ended: bool) -> _Layout:
        """Detect the layout from the buffered bytes, regardless of how they were chunked."""
        head = self._head
        if head[0] not in b"{[":
            return "stray line"
        if self._split_arrays and head[0] == ord("["):
            if len(head) < _LOOKAHEAD_BYTES and not ended and head[1:].strip() == b"":
                raise _Undecided
            if _ARRAY_OF_OBJECTS.match(head, 0, _LOOKAHEAD_BYTES):
                return "lines" if self._only_looks_like_an_array(ended=ended) else "document"
        lines: list[bytes] = []
        for line, end in self._opening_lines(ended=ended):
            if line is None:
                return "lines"
            lines.append(line)
            state = completeness(bytes(head[:end]).rstrip() + b"\n")
            if len(lines) == 1 and state != "open":
                return "stray line" if state == "broken" and line.startswith(b"[") else "lines"
            if state == "broken":  # a truncated line and the next, or a document with a typo
                lone_bracket = len(lines[0]) == 1 and not lines[1].startswith(b"{")
                return "document" if lone_bracket else "lines"
            may_be_a_message = line.startswith(b"{") and not line.endswith(b",")
            if state == "complete" or (len(lines) >= 3 and not may_be_a_message):
                return "document"
        return "document" if lines[1:] and not lines[-1].startswith(b"{") else "lines"

    def _only_looks_like_an_array(self, *, ended: bool) -> bool:
        """Whether this is JSON Lines whose truncated or noisy first line starts with `[{`."""
        if self._head.find(b"\n", 0, _LOOKAHEAD_BYTES) < 0:
            if len(self._head) < _LOOKAHEAD_BYTES and not ended:
                raise _Undecided
            return False  # its one line may be of any size, so it cannot be waited for
        objects = 0
        for number, (line, _) in enumerate(self._opening_lines(ended=ended)):
            if line is None:
                return False
            if number == 0:
                if completeness(line) == "complete":
                    return False
            elif not (line.startswith(b"{") and line.endswith(b"}")):
                return False
            elif (objects := number) == 2:
                break
        return objects > 0

    def _opening_lines(self, *, ended: bool) -> Iterator[tuple[bytes | None, int]]:
        """The first lines that are not blank, and where each ends; None once past the limit."""
        end = 0
        for _ in range(_MAX_OPENING_LINES):
            line = _LINE.match(self._head, end)
            end = line.end() if line else len(self._head)
            if end > self._max_bytes + 1:
                yield None, end
                return
            if not ended and not (line and line[1]):
                raise _Undecided
            if not line:
                return
            yield bytes(line[0]).strip(), end
