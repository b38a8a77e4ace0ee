"""Cutting a table into rows, and a row into cells."""

import re
from collections import deque
from functools import cache

from wirevet.inputs.frames import Frame
from wirevet.inputs.lines import LineSplitter

_MOST_LINES_A_ROW = 100


def decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


@cache
def _cell(delimiter: str) -> re.Pattern[str]:
    quoted, bare = r'"((?:[^"]++|"")*+)" *+', rf'(?!")([^{delimiter}\n]*+)'
    return re.compile(rf" *+(?:{quoted}|{bare})({delimiter}|\Z)")


def split_cells(text: str, delimiter: str) -> list[str] | None:
    """None when the quotes are broken.

    The csv module would refuse a long cell, and spaces after a closing quote; or, when it is not
    strict, repair broken quotes in silence.
    """
    if '"' not in text:
        return [cell.strip() for cell in text.split(delimiter)]
    cells: list[str] = []
    position, match_at = 0, _cell(delimiter).match
    while True:
        # The cells before the next quote are split at once, which is far faster.
        quote = text.find('"', position)
        stop = len(text) if quote < 0 else text.rfind(delimiter, position, quote)
        if stop >= 0:
            if "\n" in (plain := text[position:stop]):
                return None
            cells += map(str.strip, plain.split(delimiter))
            if quote < 0:
                return cells
            position = stop + 1
        if not (match := match_at(text, position)):
            return None
        quoted, bare, end = match.groups()
        cells.append((bare if quoted is None else quoted.replace('""', '"')).strip())
        if not end:
            return cells
        position = match.end()


class RowSplitter:
    """Joins the lines of a row whose quoted cell holds a line break.

    Lines are joined only into a row of the right width, so a stray quote costs one line.
    """

    def __init__(self, line: int, max_bytes: int, delimiter: str, width: int) -> None:
        self._lines = LineSplitter(line, max_bytes)
        self._max_bytes = max_bytes
        self._delimiter = delimiter
        self._width = width
        self._waiting: deque[Frame] = deque()

    def feed(self, data: bytes) -> list[Frame]:
        lines = self._lines.feed(data)
        if not lines or self._waiting or b'"' in data:
            return self._rows(lines, ended=False)
        first = self._rows(lines[:1], ended=False)  # it may have begun in earlier data
        return first + (self._rows(lines[1:], ended=False) if self._waiting else lines[1:])

    def finish(self) -> list[Frame]:
        return self._rows(self._lines.finish(), ended=True)

    def _rows(self, lines: list[Frame], *, ended: bool) -> list[Frame]:
        rows: list[Frame] = []
        waiting = self._waiting
        waiting += lines
        while waiting and (lines or ended):
            number, raw = waiting[0]
            count = 1
            if isinstance(raw, bytes) and raw.count(b'"') % 2 and self._cells(raw) is None:
                if (joined := self._joined(number, raw, ended=ended)) is None:
                    break
                raw, count = joined
            rows.append((number, raw))
            for _ in range(count):
                waiting.popleft()
        return rows

    def _joined(self, number: int, first: bytes, *, ended: bool) -> tuple[bytes, int] | None:
        """The row and how many lines it takes, or None until that can be told."""
        pieces, size, is_open = [first], len(first), True
        for count in range(1, len(self._waiting)):
            line, raw = self._waiting[count]
            if not isinstance(raw, bytes) or count == _MOST_LINES_A_ROW:
                return first, 1
            pieces.append(b"\n" * min(line - number, _MOST_LINES_A_ROW) + raw)
            number, size = line, size + len(pieces[-1])
            if size > self._max_bytes:
                return first, 1
            if not (is_open := is_open != bool(raw.count(b'"') % 2)):
                row = b"".join(pieces)
                return (
                    (row, count + 1) if len(self._cells(row) or ()) == self._width else (first, 1)
                )
        return (first, 1) if ended else None

    def _cells(self, raw: bytes) -> list[str] | None:
        return split_cells(decode(raw), self._delimiter)
