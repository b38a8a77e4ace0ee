"""Rows to messages, whose cells take their types from the contract."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from wirevet.contracts.schema.shape import Shape
from wirevet.inputs.frames import Frame, NonFinite, Parsed
from wirevet.inputs.json.parsing import has_long_integer
from wirevet.inputs.tables.columns import ABSENT, NUMERIC, cell_reader, field_names, types_of
from wirevet.inputs.tables.number_format import AmbiguousError, NumberFormat
from wirevet.inputs.tables.splitting import decode, split_cells
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs"}


class Layout(NamedTuple):
    delimiter: str
    header: tuple[str, ...]
    """As the table has it, or as the contract does for a table without one."""
    problem: str | None = None
    """Why no row can be read."""
    has_header: bool = True


def invalid_row(problem: str, column: str | None = None) -> Finding:
    return Finding("invalid_row", "error", pointer([column] if column else []), problem)


def cells_of(raw: bytes, layout: Layout) -> list[str] | Finding | None:
    """None for what is no row: an empty one, or the header again, as in files that were joined."""
    cells = split_cells(decode(raw), layout.delimiter)
    if cells is None:
        return invalid_row("a quote is not closed, or text follows a closing quote")
    if not any(cells) or (cells[0] == layout.header[0] and tuple(cells) == layout.header):
        return None
    if layout.problem:
        return invalid_row(layout.problem)
    if len(cells) == len(layout.header):
        return cells
    problem, width = f"the row has {len(cells)} cell{'s' * (len(cells) > 1)}", len(layout.header)
    if layout.has_header:
        problem += f" but the header has {width} name{'s' * (width > 1)}"
    else:
        problem += f", not {width}"
    if len(cells) > len(layout.header):
        problem += f"; cells that hold {DELIMITERS[layout.delimiter]} must be quoted"
    return invalid_row(problem)


class RowReader:
    def __init__(self, layout: Layout, shape: Shape) -> None:
        self._layout, self._shape = layout, shape
        self._number_format = NumberFormat(layout.delimiter)
        # Lookups are quicker where a name is the very object that the validator and the rules hold.
        self._names = [
            sys.intern(name) if name in shape.names else name
            for name in field_names(layout.header, shape.names)
        ]
        shapes = [shape.child(name) for name in self._names]
        self._readers = [cell_reader(each, self._number_format) for each in shapes]
        self._regular = all(self._names) and len(set(self._names)) == len(self._names)
        types = [types_of(each) - {"null"} for each in shapes]
        self._all_numbers = (
            self._regular
            and layout.delimiter == ","
            and not layout.problem
            and all(each <= NUMERIC for each in types)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Cell readers do not pickle, so they are made anew."""
        return RowReader, (self._layout, self._shape), vars(self._number_format)

    def __setstate__(self, learned: dict[str, Any]) -> None:
        vars(self._number_format).update(learned)

    @property
    def form(self) -> dict[str, Any]:
        """What `from_form` needs to read a row of this table at another time."""
        return self._layout._asdict() | {"decimal_mark": self._number_format.decimal_mark}

    @classmethod
    def from_form(cls, form: dict[str, Any], shape: Shape) -> "RowReader":
        header, has_header = tuple(form["header"]), form.get("has_header", True)
        reader = cls(Layout(form["delimiter"], header, form["problem"], has_header), shape)
        reader._number_format.decimal_mark = form["decimal_mark"]
        return reader

    def parse_each(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        return (self._all_numbers and self._all_plain(frames)) or self._one_by_one(frames)

    def _all_plain(self, frames: Sequence[Frame]) -> Iterator[Parsed] | None:
        """If every row is plain numbers, one parse reads them all."""
        rows = [raw for _, raw in frames if type(raw) is bytes]
        if len(rows) != len(frames) or not self._is_plain(b",".join(rows)):
            return None
        try:
            numbers = orjson.loads(b"[[%b]]" % b"],[".join(rows))
        except ValueError:
            return None
        if set(map(len, numbers)) != {len(self._names)}:
            return None
        messages = map(dict, map(zip, repeat(self._names), numbers))
        return zip(map(itemgetter(0), frames), rows, messages, repeat(()), repeat(None))

    def _one_by_one(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        for line, raw in frames:
            if type(raw) is not bytes:
                yield line, b"", raw, (), None
            elif self._all_numbers and (numbers := self._plain_numbers(raw)):
                yield line, raw, numbers, (), None
            elif isinstance(cells := cells_of(raw, self._layout), Finding):
                yield line, raw, cells, (), None
            elif cells:
                yield line, raw, *self._read(cells), None

    def _plain_numbers(self, raw: bytes) -> dict[str, Any] | None:
        """A row of JSON numbers is a JSON array but for its brackets, which is far faster."""
        if not self._is_plain(raw):
            return None
        try:
            return dict(zip(self._names, orjson.loads(b"[%b]" % raw), strict=True))
        except ValueError:
            return None

    def _is_plain(self, cells: bytes) -> bool:
        if cells.translate(None, b"0123456789,.-") or has_long_integer(cells):
            return False
        return self._number_format.decimal_mark == "." or b"." not in cells

    def _read(self, cells: list[str]) -> tuple[Any, Sequence[NonFinite]]:
        try:
            values = [read(cell) for read, cell in zip(self._readers, cells, strict=True)]
        except AmbiguousError:
            values = self._read_again(cells)
            if isinstance(values[-1], Finding):
                return values[-1], ()
        message = self._message(values)
        if isinstance(message, Finding):
            return message, ()
        return message, list(_non_finite(message))

    def _read_again(self, cells: list[str]) -> list[Any]:
        """A later cell of the row may show what an earlier one means."""
        for read, cell in zip(self._readers, cells, strict=True):
            with suppress(AmbiguousError):
                read(cell)
        values = []
        for name, read, cell in zip(self._names, self._readers, cells, strict=True):
            try:
                values.append(read(cell))
            except AmbiguousError as error:
                return [invalid_row(str(error), name)]
        return values

    def _message(self, values: list[Any]) -> dict[str, Any] | Finding:
        pairs = zip(self._names, values, strict=True)
        if self._regular:
            return {name: value for name, value in pairs if value is not ABSENT}
        message: dict[str, Any] = {}
        for number, (name, value) in enumerate(pairs, 1):
            if value is ABSENT or (not name and value is None):
                continue
            if message.setdefault(name or f"column_{number}", value) != value:
                return invalid_row(f"two columns are named {quote(name)}, and they differ", name)
        return message


def _non_finite(message: dict[str, Any]) -> Iterator[NonFinite]:
    for name, value in message.items():
        if type(value) is float and not math.isfinite(value):
            yield NonFinite((name,), _spelt(value))
        elif type(value) is list:
            for index, item in enumerate(value):
                if type(item) is float and not math.isfinite(item):
                    yield NonFinite((name, index), _spelt(item))


def _spelt(number: float) -> str:
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
