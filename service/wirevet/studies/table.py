"""A whole table in memory, read as `check` reads one, and tables written for spreadsheets."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.inputs.base import ReadOptions
from wirevet.inputs.frames import DEFAULT_MAX_BYTES, Payload
from wirevet.inputs.reader import Reader
from wirevet.inputs.tables.columns import field_names
from wirevet.inputs.tables.number_format import (
    BOOLEANS,
    MISSING,
    MISSING_NUMBER,
    AmbiguousError,
    NumberFormat,
)
from wirevet.inputs.tables.reader import TableReader
from wirevet.inputs.tables.rows import cells_of
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import either, printable, quote, spreadsheet_safe
from wirevet.text.suggestions import did_you_mean

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class StudyTable:
    """A CSV or TSV table in memory, with typed access to its columns."""

    label: str
    names: list[str]
    lines: list[int]
    rows: list[list[str]]
    delimiter: str
    contract: CompiledContract | None
    """The one that recognised it."""
    data: bytes
    findings: Sequence[Finding] = ()

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its case, spaces and punctuation."""
        found = field_names([name], self.names)[0]
        return found if found in self.names else None

    def column(self, name: str) -> str:
        if found := self.find(name):
            return found
        hint = did_you_mean(name, self.names)
        hint = hint or f"; it has {either([quote(each) for each in self.names])}"
        raise WirevetError(f"{self.label} has no column {quote(name)}{hint}")

    def text(self, name: str) -> list[str | None]:
        return [None if cell in MISSING else cell for cell in self._cells(name)]

    def numbers(self, name: str) -> list[float | None]:
        column_format = NumberFormat(self.delimiter)
        for cell in dict.fromkeys(chain(self._cells(name), *self.rows[:100])):
            if column_format.decimal_mark:
                break
            with suppress(AmbiguousError):
                column_format.number(cell)

        @cache
        def read(cell: str) -> float | None:
            number = column_format.number(cell)
            return float(number) if number is not None and math.isfinite(number) else None

        return self._values(name, read, "a finite number")

    def booleans(self, name: str) -> list[bool | None]:
        return self._values(name, lambda cell: BOOLEANS.get(cell.lower()), "true or false")

    def holds_booleans(self, name: str) -> bool:
        """Going by its first cell that has a value."""
        return next(filter(None, self.text(name)), "").lower() in ("true", "false")

    def measures(self, name: str) -> list[float | None]:
        """In a column of true and false, true counts as 1, so that a mean is a rate."""
        if self.holds_booleans(name):
            return [None if each is None else float(each) for each in self.booleans(name)]
        return self.numbers(name)

    def _cells(self, name: str) -> list[str]:
        column = self.column(name)
        index, *duplicates = [i for i, each in enumerate(self.names) if each == column]
        if any(row[duplicate] != row[index] for duplicate in duplicates for row in self.rows):
            raise WirevetError(f"{self.label}: two columns are named {quote(name)}")
        return [row[index] for row in self.rows]

    def _values(
        self, name: str, read: Callable[[str], _Value | None], expected: str
    ) -> list[_Value | None]:
        values: list[_Value | None] = []
        for line, cell in zip(self.lines, self._cells(name), strict=True):
            try:
                values.append(read(cell))
            except AmbiguousError as error:
                raise WirevetError(f"{self.label}:{line}: {printable(name)}: {error}") from None
            if values[-1] is None and cell not in MISSING_NUMBER and cell.lower() != "nan":
                problem = f"{printable(name)} must be {expected}; found {quote(cell)}"
                raise WirevetError(f"{self.label}:{line}: {problem}")
        return values


def is_blank(cell: str) -> bool:
    return cell in MISSING or cell.lower() == "nan"


def parse_table(name: str, data: bytes, catalog: Catalog | None = None) -> StudyTable:
    """A malformed row is an error: leaving it out would change the verdict.

    A contract of the catalog may recognise the table, and supply a header that it lacks.
    """
    label = printable(name)
    if data.lstrip().startswith((b"{", b"[{", b"[\n")):
        raise WirevetError(f"{label} is JSON, not a CSV or TSV table")
    selector = catalog.choose(None) if catalog else ContractSelector(None)
    reader = Reader(ReadOptions(selector, DEFAULT_MAX_BYTES, format="table"))
    frames = reader.feed(data) + reader.finish()
    assert isinstance(reader.format, TableReader)
    if (found := reader.format.table) is None:
        raise WirevetError(f"{label}: {reader.why_empty()}")
    layout, lines, rows = found.layout, [], []
    for line, raw in frames:
        assert not isinstance(raw, Payload)  # a row has no metadata
        cells = cells_of(raw, layout) if isinstance(raw, bytes) else raw
        if isinstance(cells, Finding):
            raise WirevetError(f"{label}:{line}: {cells.message}")
        if cells:
            lines.append(line)
            rows.append(cells)
    if not rows:
        raise WirevetError(f"{label} has a header and no rows")
    names, findings = list(layout.header), reader.format.findings
    return StudyTable(label, names, lines, rows, layout.delimiter, found.contract, data, findings)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(as_csv(header, rows))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spreadsheet_safe(cell) for cell in row] for row in (header, *rows)
    )
    return text.getvalue()
