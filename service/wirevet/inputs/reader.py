"""One stream's bytes to messages, whichever form they come in: JSON, a table, or plain text."""

import re
from collections.abc import Callable, Iterator, Sequence

from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.selector import ContractSelector
from wirevet.inputs.encoding import Decoder
from wirevet.inputs.frames import Frame, Parsed
from wirevet.inputs.json.framing import Framer
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.lines import LineSplitter
from wirevet.inputs.tables.header import (
    MOST_OPENING_LINES,
    HeaderDetector,
    Table,
    not_data,
    reads_tables,
)
from wirevet.inputs.tables.rows import RowReader
from wirevet.inputs.tables.splitting import LineEnds, RowSplitter
from wirevet.inputs.text import text_each

_MOST_OPENING_BYTES = 256 * 1024
_OPENS_LIKE_JSON = re.compile(rb"[ \t]*+[{\[]")


class Reader:
    """Framing and parsing are separate steps, so that a caller can parse a few frames at a time."""

    def __init__(
        self,
        selector: ContractSelector,
        max_bytes: int,
        *,
        split_arrays: bool = True,
        expect_table: bool = False,
    ) -> None:
        self.table: Table | None = None
        self.rows: RowReader | None = None
        self.not_data: str | None = None
        """What the input is, if it is something that holds no messages."""
        self.parse: Callable[[Sequence[Frame]], Iterator[Parsed]] = parse_each
        self._named = selector.contract
        self._max_bytes = max_bytes
        self._expect_table = expect_table
        self._splitter: Framer | LineSplitter | RowSplitter
        self._splitter = Framer(max_bytes, split_arrays=split_arrays)
        if self._named and self._named.reads_text:
            self._splitter, self.parse = LineSplitter(1, max_bytes), text_each
        definitions = [each.definition for each in (self._named, *selector.candidates) if each]
        may_be_table = expect_table or any(map(reads_tables, definitions))
        self._opening = HeaderDetector(selector) if may_be_table else None
        self._decoder, self._line_ends = Decoder(), LineEnds()
        self._held: list[bytes] = []
        self._text = bytearray()
        self._line_starts = [0]
        self._lines_seen = 0

    def feed(self, data: bytes) -> list[Frame]:
        if self._opening:
            self._held.append(data)
            self._text += self._line_ends.feed(self._decoder.feed(data))
            return self._open(self._opening, ended=False)
        if self.table:
            data = self._line_ends.feed(self._decoder.feed(data))
        return [] if self.not_data else self._splitter.feed(data)

    def finish(self) -> list[Frame]:
        frames = self._open(self._opening, ended=True) if self._opening else []
        if self.table:
            frames += self._splitter.feed(self._decoder.finish())
        return frames + self._splitter.finish()

    def skip(self, lines: bytes) -> int | None:
        """As `Framer.skip`."""
        return self._splitter.skip(lines) if isinstance(self._splitter, Framer) else None

    def _open(self, opening: HeaderDetector, *, ended: bool) -> list[Frame]:
        """Depends on the bytes alone, never on where they were cut."""
        text, starts = self._text, self._line_starts
        while self._lines_seen < MOST_OPENING_LINES and starts[-1] < len(text):
            if not self._expect_table and _OPENS_LIKE_JSON.match(text, starts[-1]):
                return self._begin(None)
            end = text.find(b"\n", starts[-1], _MOST_OPENING_BYTES)
            if end < 0 and len(text) >= _MOST_OPENING_BYTES:
                break
            if end < 0 and not ended:
                return []
            line = bytes(text[starts[-1] : end if end >= 0 else None])
            starts.append(starts[-1] + len(line) + 1)
            if not self._lines_seen and (what := not_data(line)):
                self.not_data, self._opening = what, None
                return []
            if line.strip():
                self._lines_seen += 1
                if table := opening.add(len(starts) - 1, line):
                    return self._begin(table)
        if ended or self._lines_seen == MOST_OPENING_LINES or len(text) >= _MOST_OPENING_BYTES:
            return self._begin(opening.settle(expected=self._expect_table))
        return []

    def _begin(self, table: Table | None) -> list[Frame]:
        held, text = self._held, self._text
        self.table, self._opening, self._held, self._text = table, None, [], bytearray()
        if table is None:
            return self._splitter.feed(b"".join(held))
        contract, layout = self._named or table.contract, table.layout
        self.rows = RowReader(layout, contract.shape if contract else Shape())
        self.parse = self.rows.parse_each
        self._splitter = RowSplitter(
            table.first_line, self._max_bytes, layout.delimiter, len(layout.header)
        )
        return self._splitter.feed(bytes(text[self._line_starts[table.first_line - 1] :]))
