"""Telling from its first lines whether an input is a table, how it is laid out, and whose it is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.selector import ContractSelector, LazyContract, holds
from wirevet.inputs.tables.columns import field_names, untyped
from wirevet.inputs.tables.number_format import NumberFormat, is_number
from wirevet.inputs.tables.rows import DELIMITERS, Layout, RowReader
from wirevet.inputs.tables.splitting import decode, split_cells
from wirevet.text.quoting import either
from wirevet.text.suggestions import squash


class Table(NamedTuple):
    layout: Layout
    first_line: int
    """The first line that may be a row."""
    contract: CompiledContract | None = None


class _Line(NamedTuple):
    number: int
    raw: bytes
    delimiter: str
    cells: tuple[str, ...]

    @property
    def mostly_filled(self) -> bool:
        return 2 * sum(map(bool, self.cells)) > len(self.cells)

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def has_values(self) -> bool:
        return self.has_numbers or any(cell.lower() in ("true", "false") for cell in self.cells)

    def heads(self, row: "_Line") -> bool:
        fits = (self.delimiter, len(self.cells)) == (row.delimiter, len(row.cells))
        return fits and self.mostly_filled and 2 * sum(map(is_number, self.cells)) < len(self.cells)

    def as_header(self, contract: CompiledContract | None = None) -> Table:
        return Table(Layout(self.delimiter, self.cells), self.number + 1, contract)


class HeaderDetector:
    """Finds a table's header and its contract. Lines above the header are passed over."""

    def __init__(self, selector: ContractSelector) -> None:
        self._named = selector.contract
        self._all = selector.detection_order
        self._lines: list[_Line] = []

    @property
    def _candidates(self) -> Iterator[LazyContract]:
        return (each for each in self._all if reads_tables(each.definition))

    def add(self, number: int, raw: bytes) -> Table | None:
        """The table, as soon as a contract recognises it."""
        text = decode(raw)
        splits = {each: split_cells(text, each) or [text] for each in reversed(DELIMITERS)}
        # Decimal commas can outnumber the semicolons between them, but not make sense of them.
        delimiter = max(splits, key=lambda each: _fit(splits[each], each))
        line = _Line(number, raw, delimiter, tuple(splits[delimiter]))
        if not any(line.cells):
            return None
        headers = [each for each in self._lines if each.heads(line)]
        self._lines.append(line)
        if self._named and (table := self._declared(self._named, line)):
            return table
        for header in headers:
            if contract := self._detect(header, line, "detect"):
                return header.as_header(contract)
        return None if headers else self._known_layout(line)

    def settle(self, *, expected: bool = False) -> Table | None:
        """With no more lines to come, what has the shape of a table is taken for one.

        Unless a table is `expected`, its rows must hold a number or a boolean, or prose with
        commas would be one.
        """
        shapes = Counter((e.delimiter, len(e.cells)) for e in self._lines if e.mostly_filled)
        wide = [shape for shape, _ in shapes.most_common() if shape[1] > 1]
        if not wide:
            return self._lines[0].as_header() if expected and self._lines else None
        first, *rows = [
            e for e in self._lines if (e.delimiter, len(e.cells)) == wide[0] and e.mostly_filled
        ]
        if not expected and not (rows and all(row.has_values for row in rows)):
            return self._header_alone(first) if not rows else None
        if header := self._header_of_another_width(first):
            found = (self._detect(header, first, test) for test in ("detect", "guess"))
            return header.as_header(next(filter(None, found), None))
        if not first.heads(first):
            widths = either(sorted({str(len(each)) for each in self._layouts()}))
            problem = f"the table has no header, and {len(first.cells)} columns"
            problem += f"; known layouts have {widths}" if widths else ""
            return Table(Layout(first.delimiter, ("",) * len(first.cells), problem), first.number)
        guesses = (self._detect(first, row, "guess") for row in rows)
        return first.as_header(next(filter(None, guesses), None))

    def _header_of_another_width(self, first_row: _Line) -> _Line | None:
        """A line of names right above values is their header, even if its width is wrong."""
        index = self._lines.index(first_row)
        if not index or not first_row.has_values:
            return None
        above = self._lines[index - 1]
        is_names = len(above.cells) > 1 and all(above.cells) and not above.has_values
        return above if is_names and above.delimiter == first_row.delimiter else None

    def _header_alone(self, line: _Line) -> Table | None:
        is_names = all(re.fullmatch(r"[A-Za-z_]\w*", cell) for cell in line.cells)
        return line.as_header() if is_names and len(line.cells) > 2 else None

    def _declared(self, contract: CompiledContract, line: _Line) -> Table | None:
        """A header names two of the contract's fields, or is one of them above a number."""
        declared = set(contract.shape.names)
        if len(declared.intersection(field_names(line.cells, declared))) >= 2:
            return line.as_header(contract)
        header = self._lines[-2:][0]
        names_a_field = (
            len(header.cells) == 1 and field_names(header.cells, declared)[0] in declared
        )
        return header.as_header(contract) if names_a_field and line.has_numbers else None

    def _detect(self, header: _Line, row: _Line, test: str) -> CompiledContract | None:
        number_format = NumberFormat(header.delimiter)
        values = [untyped(cell, number_format) for cell in row.cells]
        by_letters = dict(zip(map(squash, header.cells), values, strict=False))
        for entry in self._candidates:
            # Compiling every contract to learn its fields would be slow; its test spells them.
            message = {
                word: by_letters[squash(word)]
                for word in _words(entry, test)
                if squash(word) in by_letters
            }
            if message and holds(getattr(entry, test), message):
                return entry.contract
        return None

    def _layouts(self) -> list[list[str]]:
        owners = [self._named] if self._named else self._candidates
        return [layout for each in owners for layout in _layouts_of(each.definition)]

    def _known_layout(self, line: _Line) -> Table | None:
        if not (line.mostly_filled and line.has_numbers):
            return None
        owners: Iterable[Any] = [self._named] if self._named else self._candidates
        tables = [
            Table(
                Layout(line.delimiter, tuple(names), has_header=False),
                line.number,
                self._named or each.contract,
            )
            for each in owners
            for names in _layouts_of(each.definition)
            if len(names) == len(line.cells)
        ]
        if len(tables) > 1 or not self._named:
            tables = [table for table in tables if _conforms(table, line)]
        if len(tables) > 1:
            problem = f"the table has no header, and {len(tables)} known layouts fit it; add one"
            return Table(tables[0].layout._replace(problem=problem), line.number)
        return tables[0] if tables else None


def reads_tables(definition: Definition) -> bool:
    return "input" not in definition.data


def _fit(cells: list[str], delimiter: str) -> int:
    others = [each for each in DELIMITERS if each not in (delimiter, ",")]
    return len(cells) - 2 * sum(any(each in cell for each in others) for cell in cells)


def _layouts_of(definition: Definition) -> list[list[str]]:
    return list(definition.data.get("table", {}).get("layouts", ()))


def _words(entry: LazyContract, test: str) -> Iterable[str]:
    data = entry.definition.data
    return set(re.findall(r"\w+", " ".join([data.get(test, ""), *data.get("define", {}).values()])))


def _conforms(table: Table, line: _Line) -> bool:
    assert table.contract
    [(_, _, message, non_finite, _)] = RowReader(table.layout, table.contract.shape).parse_each(
        [(line.number, line.raw)]
    )
    schemas = table.contract.versioning.schemas.values()
    return type(message) is dict and not non_finite and any(s.is_valid(message) for s in schemas)
