"""Splitting one JSON document into frames, buffering one message at a time."""

import re

from wirevet.inputs.frames import Frame, too_large
from wirevet.model.verdicts import Finding
from wirevet.text.patterns import lazy_pattern

_STRING_BODY = rb'(?:[^"\\\n]++|\\[^\n])*+'
_REST_OF_STRING = lazy_pattern(_STRING_BODY)
_FLAT = rb'(?:[^"\[\]{}]++|"%b")*+' % _STRING_BODY
# A container that holds no other changes nothing, unless it may be the start of the next message.
_LEAF = rb"\[%b\]|(?:(?<![\n \t])|(?<=: ))\{%b\}" % (_FLAT, _FLAT)
_TO_BRACKET = lazy_pattern(rb"%b(?:(?:%b)%b)*+" % (_FLAT, _LEAF, _FLAT))
_TO_BRACKET_OR_COMMA = lazy_pattern(rb'(?:[^"\[\]{},]++|"%b")*+' % _STRING_BODY)
_SPACE = lazy_pattern(rb"\s*+")
_LOOK_BEHIND = 64
_MAX_TRACKED_DEPTH = 128


class DocumentScanner:
    """Finds where messages end by tracking brackets and strings. It does not parse them."""

    def __init__(self, line: int, max_bytes: int, *, is_array: bool) -> None:
        """With `is_array`, the data starts just after the `[` and each element is a message."""
        self.line = line
        self.rest: bytes | None = None
        """Once the document has ended, the bytes that followed it."""
        self._max_bytes = max_bytes
        self._is_array = is_array
        self._buffer = bytearray()
        self._position = 0
        self._depth = 0
        self._openers = bytearray(_MAX_TRACKED_DEPTH)
        self._in_string = False
        self._message_line: int | None = None
        self._dropped = 0
        self._after_comma = False
        self._lacks_commas = False

    def feed(self, data: bytes) -> list[Frame]:
        self._buffer += data
        frames: list[Frame] = []
        while self.rest is None and (delimiter := self._next_delimiter()):
            frames += self._act_on(delimiter)
        if self.rest is None and self._dropped + self._position > self._max_bytes:
            self._dropped += self._consume(max(self._position - _LOOK_BEHIND, 0))
        return frames

    def finish(self) -> list[Frame]:
        whole = not self._depth and not self._in_string
        frames = self._take(len(self._buffer)) if self._buffer else []
        if self._is_array and whole:
            problem = "the array of messages is never closed, so some may be missing"
            frames.append((self.line, Finding("truncated_json", "error", "", problem)))
        return frames

    def _next_delimiter(self) -> bytes:
        """Move to the next bracket or comma outside a string; empty when more data is needed."""
        buffer = self._buffer
        if self._message_line is None:
            self._consume(self._skip(_SPACE))
            if not buffer:
                return b""
            self._message_line = self.line
        while True:
            if self._in_string:
                end = self._skip(_REST_OF_STRING)
                if bytes(buffer[end : end + 2]) in (b"", b"\\"):
                    return b""
                self._in_string = False  # ended by its quote or by a line break
                self._position += 1
            end = self._skip(_TO_BRACKET if self._depth else _TO_BRACKET_OR_COMMA)
            if buffer[end : end + 1] != b'"':
                return bytes(buffer[end : end + 1])
            self._in_string = True
            self._position += 1

    def _act_on(self, delimiter: bytes) -> list[Frame]:
        here = self._position
        self._position += 1
        if self._is_array and not self._depth and delimiter in b",]":
            return self._end_element(here, closes=delimiter == b"]")
        if delimiter == b"{" and (here or self._dropped) and self._starts_next_message(here):
            return self._end_early(here)
        if delimiter in b"[{":
            if self._depth < _MAX_TRACKED_DEPTH:
                self._openers[self._depth] = delimiter[0]
            self._depth += 1
        elif self._depth:
            self._depth -= 1
            if not self._depth and not self._is_array:
                return self._end_document(here + 1)
        return []

    def _starts_next_message(self, here: int) -> bool:
        """Whether the object at `here` is the next message, since no value can stand there."""
        behind = self._buffer[max(here - _LOOK_BEHIND, 0) : here]
        last = bytes(behind.rstrip()[-1:])
        if not self._depth:
            return last == b"}"
        in_array = self._depth > _MAX_TRACKED_DEPTH or self._openers[self._depth - 1] == ord("[")
        if last in (b"", b":", b"[") or (last == b"," and in_array):
            return False
        may_be_indented = self._is_array and self._depth == 1
        return (behind.rstrip(b" \t") if may_be_indented else behind).endswith(b"\n")

    def _end_early(self, end: int) -> list[Frame]:
        if not self._is_array:
            return self._end_document(end)
        frames = self._take(end)
        if not self._depth and not self._lacks_commas:
            self._lacks_commas = True
            problem = "a comma is missing between the messages of the array"
            frames.append((self.line, Finding("invalid_json", "error", "", problem)))
        self._depth, self._position, self._message_line = 0, 0, None
        return frames

    def _end_element(self, end: int, *, closes: bool) -> list[Frame]:
        frames: list[Frame] = []
        if end or self._dropped:
            frames = self._take(end)
        elif self._after_comma or not closes:
            frames = [(self.line, Finding("invalid_json", "error", "", "an extra comma"))]
        self._consume(1)
        self._message_line, self._after_comma = None, True
        if closes:
            self.rest = bytes(self._buffer)
        return frames

    def _end_document(self, end: int) -> list[Frame]:
        frames = self._take(end)
        self.rest = bytes(self._buffer)
        return frames

    def _take(self, end: int) -> list[Frame]:
        size, self._dropped = self._dropped + end, 0
        content = bytes(self._buffer[:end]).rstrip() if size <= self._max_bytes else None
        self._consume(end)
        line = self._message_line or self.line
        return [(line, too_large(size, self._max_bytes) if content is None else content)]

    def _skip(self, pattern: re.Pattern[bytes]) -> int:
        match = pattern.match(self._buffer, self._position)
        assert match  # each pattern matches the empty string
        self._position = match.end()
        return self._position

    def _consume(self, count: int) -> int:
        self.line += self._buffer.count(b"\n", 0, count)
        del self._buffer[:count]
        self._position = max(self._position - count, 0)
        return count
