"""Cutting JSON Lines into messages."""

from io import BytesIO
from itertools import repeat

from wirevet.inputs.frames import Frame, too_large


class LineSplitter:
    def __init__(self, line: int, max_bytes: int) -> None:
        self._line = line
        self._max_bytes = max_bytes
        self._pending: list[bytes] = []
        self._size = 0

    def feed(self, data: bytes) -> list[Frame]:
        # Twice as fast as `split`, which looks at one byte at a time.
        lines = list(map(bytes.removesuffix, BytesIO(data), repeat(b"\n")))
        rest = lines.pop() if lines and not data.endswith(b"\n") else b""
        frames: list[Frame] = []
        if lines:
            self._hold(lines[0])
            frames = self.finish()
            limit, numbered = self._max_bytes, enumerate(lines[1:], self._line)
            if len(data) <= limit and all(lines[1:]) and not any(map(bytes.isspace, lines)):
                frames += numbered  # nothing to weed out, and no Python to run for each line
            else:
                frames += [
                    (number, line if len(line) <= limit else too_large(len(line), limit))
                    for number, line in numbered
                    if (line and not line.isspace()) or len(line) > limit
                ]
            self._line += len(lines) - 1
        self._hold(rest)
        return frames

    def skip(self, lines: bytes) -> int | None:
        """Pass over whole lines, and give the number of the first. None if they are not whole."""
        if self._size or not lines.endswith(b"\n"):
            return None
        first, self._line = self._line, self._line + lines.count(b"\n")
        return first

    def finish(self) -> list[Frame]:
        """End the line in progress."""
        line, size, number = b"".join(self._pending), self._size, self._line
        self._pending, self._size = [], 0
        self._line += 1
        if size > self._max_bytes:
            return [(number, too_large(size, self._max_bytes))]
        return [(number, line)] if line and not line.isspace() else []

    def _hold(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size > self._max_bytes:
            self._pending.clear()
        elif piece:
            self._pending.append(piece)


class StrayLine:
    """One line of text, such as a banner, which says nothing about the layout of what follows."""

    def __init__(self, line: int, max_bytes: int) -> None:
        self.line = line + 1
        self.rest: bytes | None = None
        """Once the line has ended, the bytes that followed it."""
        self._splitter = LineSplitter(line, max_bytes)

    def feed(self, data: bytes) -> list[Frame]:
        text, line_feed, rest = data.partition(b"\n")
        if line_feed:
            self.rest = rest
        return self._splitter.feed(text + line_feed)

    def finish(self) -> list[Frame]:
        return self._splitter.finish()
