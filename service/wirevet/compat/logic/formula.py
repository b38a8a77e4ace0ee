"""Logical formulas about a JSON value. Equal formulas are one object, across schemas too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, Literal

Kind = Literal["number", "string", "boolean", "object", "array", "null"]
Operator = Literal[
    "and",
    "not",
    "later",  # (function): what it returns; this is how a formula refers to itself
    "opaque",  # (reason, origin): something that is not modelled
    # The rest are atoms. Each is false of a value that is not of its kind.
    "is",
    "among",  # (scalars)
    "above",  # (number, or_equal)
    "multiple",  # (number)
    "no_point",  # a number written without a point, which is draft 4's integer
    "size",  # (n): at least n characters, items or fields
    "pattern",  # (regex)
    "format",  # (schema as JSON): a test that only the validator can make
    "field",  # (name, formula): the field is there, and satisfies it
    "some_field",  # (formula of the name, formula of the value)
    "item",  # (index, formula): the item is there, and satisfies it
    "count",  # (start, formula, n): at least n of the items from start on satisfy it
    "repeats",  # two items are equal
]

# Counterexamples take the first kind that serves.
KINDS: dict[type, Kind] = {
    int: "number",
    float: "number",
    str: "string",
    bool: "boolean",
    dict: "object",
    list: "array",
    type(None): "null",
}


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    operator: Operator
    kind: Kind | None
    arguments: tuple[Any, ...]

    @cached_property
    def _negation(self) -> "Formula":
        return self.arguments[0] if self.operator == "not" else Formula("not", None, (self,))

    def __invert__(self) -> "Formula":
        return self._negation

    def __and__(self, other: "Formula") -> "Formula":
        return all_of([self, other])

    def __or__(self, other: "Formula") -> "Formula":
        return any_of([self, other])


@cache
def atom(operator: Operator, kind: Kind | None, *arguments: Any) -> Formula:
    return Formula(operator, kind, arguments)


TRUE = atom("and", None)
FALSE = ~TRUE

_conjunctions: dict[frozenset[Formula], Formula] = {frozenset(): TRUE}


def all_of(formulas: Iterable[Formula]) -> Formula:
    parts = dict.fromkeys(each for each in formulas if each is not TRUE)
    if any(each is FALSE or ~each in parts for each in parts):
        return FALSE
    if len(parts) == 1:
        return next(iter(parts))
    return _conjunctions.setdefault(frozenset(parts), Formula("and", None, tuple(parts)))


def any_of(formulas: Iterable[Formula]) -> Formula:
    return ~all_of(~each for each in formulas)


def choice(test: Formula, then: Formula, otherwise: Formula = TRUE) -> Formula:
    return (~test | then) & (test | otherwise)


def later(build: Callable[[], Formula]) -> Formula:
    return Formula("later", None, (cache(build),))


def is_a(kind: Kind) -> Formula:
    return atom("is", kind)


def size(kind: Kind, at_least: int) -> Formula:
    return atom("size", kind, at_least) if at_least else is_a(kind)


def field(name: str, value: Formula = TRUE) -> Formula:
    return FALSE if value is FALSE else atom("field", "object", name, value)


def if_field(name: str, value: Formula) -> Formula:
    return ~field(name, ~value)


def every_field(names: Formula, value: Formula) -> Formula:
    return TRUE if value is TRUE or names is FALSE else ~atom("some_field", "object", names, ~value)


def item(index: int, value: Formula) -> Formula:
    return FALSE if value is FALSE else atom("item", "array", index, value)


def if_item(index: int, value: Formula) -> Formula:
    return ~item(index, ~value)


def count(value: Formula, at_least: int, start: int = 0) -> Formula:
    if not at_least:
        return is_a("array")
    return FALSE if value is FALSE else atom("count", "array", start, value, at_least)


def every_item(start: int, value: Formula) -> Formula:
    return ~count(~value, 1, start)


def exact(number: float) -> Fraction:
    """The decimal value as written, so that 0.3 is a multiple of 0.1."""
    return Fraction(repr(number) if isinstance(number, float) else number)


def among(values: Iterable[Any]) -> Formula:
    scalars: dict[Kind, set[Any]] = {}
    others = []
    for value in values:
        kind = KINDS[type(value)]
        if kind == "object":
            parts = [field(name, among([each])) for name, each in value.items()]
        elif kind == "array":
            parts = [item(index, among([each])) for index, each in enumerate(value)]
        else:
            scalars.setdefault(kind, set()).add(exact(value) if kind == "number" else value)
            continue
        others.append(all_of([is_a(kind), *parts, ~size(kind, len(value) + 1)]))
    return any_of([*(atom("among", k, frozenset(each)) for k, each in scalars.items()), *others])


def subsets(items: Sequence[Any]) -> Iterator[list[Any]]:
    for mask in range(2 ** len(items)):
        yield [each for index, each in enumerate(items) if mask >> index & 1]
