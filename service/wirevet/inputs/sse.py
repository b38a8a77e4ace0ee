"""Server-sent events as an input format, framed as the HTML standard says."""

import re
from collections.abc import Iterator, Sequence

from wirevet.inputs.base import FormatReader, ReadOptions
from wirevet.inputs.frames import Frame, Parsed, Payload, too_large
from wirevet.inputs.json.parsing import parse_payloads
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import quote

DONE = b"[DONE]"
"""Not JSON and not in the standard, but the usual last event of a model API."""

_FIELD = re.compile(rb"(?:data|event|id|retry)(?::|$)|:")
_JSON_DATA = re.compile(rb"data:\s*[{\[]")
_LONGEST_PREFIX = len(b"data: ")


class EventReader(FormatReader):
    """Each event that has data is a message. Its name and the last event id are its metadata.

    A browser drops an event that the input ends in. Here it is a message too, so that a file saved
    without its last blank line loses nothing, and a reply that was cut short shows where.
    """

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._has_fields = False
        self._after_return = False
        self._number = 0
        self._partial = bytearray()
        """The start of a line whose end has not come."""
        self._dropped = 0
        """How many more bytes that line has, beyond the size limit."""
        self._first_line = 0
        self._data = bytearray()
        self._size = 0
        self._name = self._id = ""

    def recognises(self, number: int, line: bytes) -> bool | None:
        """A line that is no field settles it, since a live stream gets no verdict until then."""
        if is_field := _FIELD.match(line):
            self._has_fields = True
            if _JSON_DATA.match(line):
                return True
        return None if is_field else False

    def recognises_at_last(self, unread: bytes) -> bool:
        return self._has_fields or bool(_FIELD.match(unread))

    def feed(self, data: bytes) -> list[Frame]:
        if not data:
            return []
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = data.split(b"\n")
        frames: list[Frame] = []
        for line in lines:
            self._number += 1
            if self._partial or len(line) > self.options.max_bytes:
                self._hold(line)
                self._end_line()
            elif line:
                self._read_field(line)
            else:
                frames += self._dispatch()
        self._hold(rest)
        return frames

    def finish(self) -> list[Frame]:
        if in_line := bool(self._partial):
            self._number += 1
            self._end_line()
        data = bytes(self._data[:-1])
        if in_line and self._data and data != DONE and DONE.startswith(data):
            message = f"cut short after {len(data)} characters"
            return [(self._first_line, Finding("truncated_json", "error", "", message))]
        return self._dispatch()

    def parse(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        return parse_payloads(frames)

    def why_empty(self) -> str:
        return "the event stream has no event with data"

    def _hold(self, piece: bytes) -> None:
        room = self.options.max_bytes + _LONGEST_PREFIX - len(self._partial)
        self._partial += piece[:room]
        self._dropped += max(len(piece) - room, 0)

    def _end_line(self) -> None:
        line, dropped = bytes(self._partial), self._dropped
        self._partial, self._dropped = bytearray(), 0
        self._read_field(line, dropped)

    def _read_field(self, line: bytes, dropped: int = 0) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._size += len(value) + dropped + 1
            if self._size - 1 <= self.options.max_bytes:
                self._data += value + b"\n"
            else:
                self._data.clear()
        elif name == b"event":
            self._name = value.decode(errors="replace")
        elif name == b"id":
            self._id = self._id if b"\0" in value else value.decode(errors="replace")
        elif name != b"retry":
            self._note_ignored(line)
            return
        self._first_line = self._first_line or self._number

    def _note_ignored(self, line: bytes) -> None:
        """Comments and unknown fields are harmless, but JSON here is data that no client sees."""
        if not self.findings and line.lstrip().startswith(b"{"):
            shown = quote(line[:1000].decode(errors="replace"))
            message = f'clients skip a line that does not start with "data:", such as {shown}'
            self.findings.append(
                Finding("data_outside_event", "warning", "", message, self._number)
            )

    def _dispatch(self) -> list[Frame]:
        line, size, limit = self._first_line, self._size - 1, self.options.max_bytes
        metadata = {"event": self._name or "message", "id": self._id}
        payload = Payload(bytes(self._data[:-1]), metadata)
        self._first_line, self._data, self._size, self._name = 0, bytearray(), 0, ""
        if size < 0:
            return []
        return [(line, payload if size <= limit else too_large(size, limit))]
