"""Names for the numbers in a gauge's rows, so that wirevet.toml can override them."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from wirevet.authoring.tele.conditions import names_in

_WORDS = {ast.Gt: "above", ast.GtE: "above", ast.Lt: "below", ast.LtE: "below"}
_OPPOSITE = {"above": "below", "below": "above"}


class Limit(NamedTuple):
    """Rows that meet at a number share its limit, so moving it opens no gap between them."""

    quantity: str
    number: float


def limits_in(comparison: ast.expr) -> Iterator[tuple[int, Limit, str]]:
    """Each number that bounds a quantity: its place among the sides, and where the row holds."""
    if not isinstance(comparison, ast.Compare):
        return
    sides = enumerate([comparison.left, *comparison.comparators])
    for (left, right), operator in zip(pairwise(sides), comparison.ops, strict=True):
        if word := _WORDS.get(type(operator)):
            for (_, quantity), (at, bound), side in (
                (left, right, word),
                (right, left, _OPPOSITE[word]),
            ):
                if names_in(quantity) and (number := _number(bound)) is not None:
                    yield at, Limit(ast.unparse(quantity), number), side


def with_names(comparison: ast.expr, names: dict[Limit, str]) -> ast.expr:
    if not isinstance(comparison, ast.Compare):
        return comparison
    named = {at: ast.Name(names[x]) for at, x, _ in limits_in(comparison) if x in names}
    sides = enumerate([comparison.left, *comparison.comparators])
    left, *rest = (named.get(at, side) for at, side in sides)
    return ast.Compare(left, comparison.ops, rest)


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return None
