"""A field, from the cells that describe it. What a cell does not state outright stays unknown."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wirevet.authoring.tele.markdown import plain

Kind = Literal["number", "integer", "boolean", "string", "series", "array", "object", "any"]
Scalar = float | str | bool

NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"

_KINDS: dict[str, Kind] = {
    r"(?:deque|list)\[(?:float|int)\]": "series",
    r"(?:deque|list|tuple|set|frozenset|sequence)\b": "array",
    r"(?:dict|defaultdict|mapping)\b": "object",
    r"(?:float|int) ?\| ?(?:float|int)\b|float\b": "number",
    r"\w+ ?\|(?! ?none)": "any",
    r"int(?:eger)?\b": "integer",
    r"bool(?:ean)?\b": "boolean",
    r"(?:str|string|datetime)\b": "string",
}
_LITERAL = rf"\"[^\"]*\"|'[^']*'|{NUMBER}"
_INTERVAL = re.compile(r"([\[(])([^,]+),((?:[^\[\](),]|\[[^\]]*\])+)([\])])")


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    excludes_low: bool = False
    excludes_high: bool = False
    choices: tuple[Scalar, ...] = ()

    def allows(self, value: Scalar) -> bool:
        if self.choices or isinstance(value, str):
            return not self.choices or value in self.choices
        above = value > self.low if self.excludes_low else value >= self.low
        return above and (value < self.high if self.excludes_high else value <= self.high)


_ANYTHING = Range()


@dataclass(eq=False)
class Field:
    record: str
    key: str
    """Its name in a flat record."""
    kind: Kind = "any"
    units: str = ""
    range: Range = _ANYTHING
    default: Scalar | None = None
    format: str = ""
    may_be_nan: bool = False
    is_declared: bool = True
    """False for one that only a condition names."""
    sibling: "Field | None" = None
    """For such a one, the field of another record that it stands for."""
    name: str = ""
    """Its name in the contract, where no two may be alike."""

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "integer", "series")


def read_field(record: str, key: str, cells: Mapping[str, str]) -> Field:
    kind = kind_of(cells.get("type", ""))
    units = plain(cells.get("units", cells.get("unit", "")))
    field = Field(record, key, kind, "" if re.match(r"(?i)n/a|none\b", units) else units)
    field.range = _range(_text(cells.get("range", cells.get("values", ""))), field)
    default = _text(cells.get("default", cells.get("default value", "")))
    field.default = _default(default, kind)
    field.may_be_nan = kind == "number" and bool(
        re.match(r"(?i)(float\(.)?[-+]?(nan|inf)", default)
    )
    if decimals := re.search(r"(?i)(?<![-\d.])(\d\d?) decimal", cells.get("precision", "")):
        field.format = f".{decimals[1]}f" if field.is_numeric else ""
    elif kind == "integer":
        field.format = ".0f"
    return field


def kind_of(cell: str) -> Kind:
    text = re.sub(r"^(?:\d+ |optional\[|none ?\| ?)", "", plain(cell).lower())
    return next((kind for pattern, kind in _KINDS.items() if re.match(pattern, text)), "any")


def field_keys(cell: str) -> list[str]:
    """From such as "`a`, `Stats.b`", "`total()` (method)" and "`loss: float = 0.0`"."""
    if re.match(r"(?i)n/a|not? ", plain(cell)):
        return []
    cell = re.sub(r"(?:^|(?<=\s))\([^()]*\)", "", cell)
    spans = re.findall(r"`([^`]+)`", cell) or cell.split(",")
    names = (re.match(r"(?a) *(?:\w+\.)*([A-Za-z_]\w*) *(?:$|[:=(\[])", span) for span in spans)
    return list(dict.fromkeys(name[1] for name in names if name))


def slug(text: str) -> str:
    name = "_".join(re.findall(r"[a-z0-9]+", text.lower()))
    return f"_{name}" if name[:1].isdecimal() else name


def straighten(text: str) -> str:
    """Undo an editor's typography."""
    return text.translate(str.maketrans("\u201c\u201d\u2018\u2019\u2212\u2013", "\"\"''--"))


def _text(cell: str) -> str:
    return straighten(plain(cell))


def _range(text: str, field: Field) -> Range:
    if field.is_numeric and (interval := _INTERVAL.match(text)):
        low, high = _number(interval[2]), _number(interval[3])
        return Range(
            -math.inf if low is None else low,
            math.inf if high is None else high,
            low is not None and interval[1] == "(",
            high is not None and interval[4] == ")",
        )
    if field.is_numeric and (span := re.match(rf"({NUMBER}) to (?:({NUMBER})(?!\S))?", text)):
        high = _number(span[2] or "")
        return Range(_number(span[1]) or 0, math.inf if high is None else high)
    listed = re.sub(r" \([^()]*\)", "", text)
    # Any further word, such as "typically" or "etc.", may mean that the list is not complete.
    if not re.sub(rf"{_LITERAL}|\bor\b|\bNone\b|[\s,/|{{}}]", "", listed):
        values = [_default(each, field.kind) for each in re.findall(_LITERAL, listed)]
        return Range(choices=tuple(each for each in values if each is not None))
    return _ANYTHING


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(number) if number.is_integer() else number
    return None


def _default(text: str, kind: Kind) -> Scalar | None:
    if kind == "boolean":
        word = re.match(r"(?i)(true|false)\b", text)
        return word[1].lower() == "true" if word else None
    if literal := re.match(rf"(?:{_LITERAL})(?!\S)", text):
        if kind == "string" and literal[0][0] in "\"'":
            return literal[0][1:-1]
        if kind in ("number", "integer"):
            return _number(literal[0])
    return None
