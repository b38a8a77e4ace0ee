"""Which field a column is, and what value a cell of it holds."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from wirevet.contracts.schema.shape import Shape
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.tables.number_format import (
    BOOLEANS,
    MISSING,
    MISSING_NUMBER,
    NON_FINITE,
    AmbiguousError,
    NumberFormat,
)
from wirevet.model.verdicts import Finding
from wirevet.text.patterns import lazy_pattern
from wirevet.text.suggestions import squash

ABSENT: Any = object()
NUMERIC = frozenset({"number", "integer"})

_LEADING_ZERO = lazy_pattern(r"[-+]?0[0-9]")
_TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def field_names(header: Sequence[str], declared: Iterable[str]) -> list[str]:
    """A header matches a field whatever its case, spaces and punctuation."""
    declared = list(declared)
    by_letters = {squash(name): name for name in declared if name not in header}
    return [cell if cell in declared else by_letters.get(squash(cell), cell) for cell in header]


def types_of(shape: Shape) -> set[str]:
    values = (value for choices in shape.choices for value in choices)
    return shape.types | {_TYPE_NAMES.get(type(value), "object") for value in values}


def cell_reader(shape: Shape, number_format: NumberFormat, depth: int = 0) -> Callable[[str], Any]:
    """A cell that is not of its column's type stays text, for the schema to say so."""
    types = types_of(shape)
    if not types - {"null"}:
        return lambda cell: untyped(cell, number_format)
    words = {value for choices in shape.choices for value in choices if isinstance(value, str)}
    dates = {"date", "date-time"}.intersection(map(str, shape.keyword("format")))
    is_text, is_numeric, whole = "string" in types, bool(types & NUMERIC), "number" not in types
    missing = (MISSING if is_text else MISSING_NUMBER) - words
    nothing = None if "null" in types else ABSENT
    if nothing is ABSENT and is_text and not words and not dates:
        missing = frozenset()
    item = cell_reader(shape.child(0), number_format, 1) if "array" in types and not depth else None

    def read(cell: str) -> Any:
        if cell in missing:
            return [] if item and nothing is ABSENT else nothing
        if is_numeric and not (is_text and _LEADING_ZERO.match(cell)):
            if (number := number_format.number(cell, whole=whole)) is not None:
                return number
            if not is_text and NON_FINITE.fullmatch(cell):
                is_gap = nothing is None and cell.lower().endswith("nan")
                return None if is_gap else float(cell.replace("∞", "inf"))
        if "boolean" in types and cell not in words and cell.lower() in BOOLEANS:
            return BOOLEANS[cell.lower()]
        if cell.startswith(("[", "{")) and types & {"array", "object"}:
            return _embedded_json(cell)
        if item:
            parts = (item(part.strip()) for part in cell.split("|"))
            return [None if part is ABSENT else part for part in parts]
        return number_format.date(cell, with_time="date-time" in dates) if dates else cell

    return read


def untyped(cell: str, number_format: NumberFormat) -> Any:
    """For a column that no schema declares. `0100101` is a name, not a number."""
    if cell in MISSING:
        return None
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    with suppress(AmbiguousError):
        if not _LEADING_ZERO.match(cell) and (number := number_format.number(cell)) is not None:
            return number if abs(number) < 1e308 else cell
    return cell


def _embedded_json(cell: str) -> Any:
    _, _, value, non_finite, _ = next(parse_each([(1, cell.encode())]))
    return cell if non_finite or isinstance(value, Finding) else value
