"""CSV and TSV as an input format."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.inputs.base import FormatReader, ReadOptions
from wirevet.inputs.frames import Frame, Parsed
from wirevet.inputs.line_ends import LineEnds
from wirevet.inputs.tables.header import HeaderDetector, Table, reads_tables
from wirevet.inputs.tables.rows import RowReader
from wirevet.inputs.tables.splitting import RowSplitter
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import quote

_NOT_UTF8 = (
    "the table is not UTF-8, and was read as Windows-1252; "
    "if it is in another encoding, name that with --encoding"
)


class TableReader(FormatReader):
    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self.table: Table | None = None
        self._detector = HeaderDetector(options.selector)
        self._line_ends = LineEnds()
        self._lines_to_skip = 0
        self._splitter: RowSplitter | None = None
        self._rows: RowReader | None = None

    @classmethod
    def suits(cls, selector: ContractSelector) -> bool:
        contracts = (selector.contract, *selector.detection_order)
        return any(reads_tables(each.definition) for each in contracts if each)

    def recognises(self, number: int, line: bytes) -> bool | None:
        self._note_encoding([(number, line)])
        return self._begin(self._detector.add(number, line)) or None

    def recognises_at_last(self, unread: bytes) -> bool:
        return self._begin(self._detector.settle(expected=self.options.format is not None))

    def feed(self, data: bytes) -> list[Frame]:
        if not self._splitter:
            return []
        *above, data = self._line_ends.feed(data).split(b"\n", self._lines_to_skip)
        self._lines_to_skip -= len(above)
        frames = [] if self._lines_to_skip else self._splitter.feed(data)
        self._note_encoding(frames)
        return frames

    def finish(self) -> list[Frame]:
        frames = self._splitter.finish() if self._splitter else []
        self._note_encoding(frames)
        return frames

    def parse(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        return self._rows.parse_each(frames) if self._rows else iter(())

    def why_empty(self) -> str:
        return "the table has a header and no rows" if self.table else super().why_empty()

    def why_unrecognised(self) -> str | None:
        assert self.table
        layout = self.table.layout
        columns = quote(list(layout.header), 120)
        return layout.problem or f"no contract recognises a table of {columns}"

    def save(self) -> dict[str, Any]:
        return self._rows.form if self._rows else {}

    def restore(self, saved: dict[str, Any]) -> None:
        named = self.options.selector.contract
        self.contract = named or unbound()
        self._rows = RowReader.from_form(saved, named.shape if named else Shape())

    def _begin(self, table: Table | None) -> bool:
        if table is None:
            return False
        contract, layout = self.options.selector.contract or table.contract, table.layout
        self.table, self.contract = table, contract or unbound()
        self._rows = RowReader(layout, contract.shape if contract else Shape())
        self._lines_to_skip = table.first_line - 1
        self._splitter = RowSplitter(
            table.first_line, self.options.max_bytes, layout.delimiter, len(layout.header)
        )
        return True

    def _note_encoding(self, frames: Iterable[Frame]) -> None:
        for line, raw in () if self.findings else frames:
            if isinstance(raw, bytes) and not raw.isascii():
                try:
                    raw.decode()
                except UnicodeDecodeError:
                    self.findings.append(Finding("encoding_assumed", "info", "", _NOT_UTF8, line))
                    return
