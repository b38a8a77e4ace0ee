"""Evaluating a migration's `compute` on JSON text.

Plain arithmetic is done in decimal. In binary, 1.001 s would become 1000.9999999999999 ms, which
is no integer and does not convert back.
"""

import decimal
import json
from decimal import Decimal
from fractions import Fraction

from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.tree import Node, walk

_DIGITS = 60
_OPERATIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}


def compute(formula: Expression, text: str) -> str:
    """Null stays null. Raises what evaluating an expression can."""
    value = json.loads(text)
    if value is None:
        return text
    if type(value) not in (int, float) or not is_arithmetic(formula.tree):
        value = formula.evaluate(None, None, None, [], value)
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    context = decimal.Context(_DIGITS)
    try:
        result = _evaluate(formula.tree, Decimal(text), context)
    except decimal.DecimalException:
        raise ArithmeticError("it divides by zero, or the result is too large") from None
    if context.flags[decimal.Inexact]:
        result = Decimal(repr(float(result)))
    if not result.is_finite():
        raise OverflowError("the result is too large for a 64-bit float")
    result = result.normalize(context)
    return f"{result:f}" if abs(result.adjusted()) < _DIGITS else str(result)


def is_arithmetic(tree: Node) -> bool:
    return all(
        each.op in ("variable", "check")
        or (each.op == "literal" and type(each.value) in (int, float))
        or (each.op == "arithmetic" and each.name in _OPERATIONS)
        or (each.op, each.name) == ("call", "ratio")
        for each in walk(tree)
    )


def _evaluate(tree: Node, value: Decimal, context: decimal.Context) -> Decimal:
    if not tree.operands:
        return value if tree.op == "variable" else Decimal(repr(tree.value))
    *left, right = (_evaluate(each, value, context) for each in tree.operands)
    if tree.op == "check":
        return right
    operation = getattr(context, _OPERATIONS.get(tree.name, "divide"))
    result: Decimal = operation(left[0] if left else Decimal(0), right)
    return result


def as_line(tree: Node) -> tuple[Fraction, Fraction] | None:
    """Its scale and offset, if the formula is `value * scale + offset` in some spelling."""
    line = _line(tree) if is_arithmetic(tree) else None
    return line if line and line[0] else None


def _line(tree: Node) -> tuple[Fraction, Fraction] | None:
    zero = Fraction(0)
    if not tree.operands:
        return (Fraction(1), zero) if tree.op == "variable" else (zero, Fraction(repr(tree.value)))
    left, right = [(zero, zero), *map(_line, tree.operands)][-2:]
    if left is None or right is None or tree.op == "check":
        return right if left else None
    (a, b), (c, d) = left, right
    match tree.name:
        case "+":
            return a + c, b + d
        case "-":
            return a - c, b - d
        case "*":
            return None if a and c else (a * d + b * c, b * d)
    return None if c or not d else (a / d, b / d)
