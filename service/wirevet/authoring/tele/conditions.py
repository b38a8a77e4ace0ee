"""Resolving a parsed condition: which field each name is, and each number's unit.

The result is a tree of `and`, `or`, comparisons, `is_null(key)` and `is_nan(key)`, whose names are
the keys of fields.
"""

import ast
import copy
import re
import sys
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.parsing import SAME_SUBJECT, ConditionError

_UNITS = ("percent", "seconds", "milliseconds")
_TIME_UNITS = {"seconds": (r"s\b|sec", 0), "milliseconds": (r"ms\b|millisec", -3)}
_SCALARS = {"number": float, "integer": float, "series": float, "boolean": bool, "string": str}


class ConditionResolver:
    """Binds the names in a record's conditions to its fields, and converts units."""

    def __init__(
        self,
        fields: list[Field],
        subject: Field | None,
        own_names: set[str],
        siblings: dict[str, Field],
    ) -> None:
        """A name that is none of these is read as one more field of the message."""
        self._siblings = siblings
        self._fields = {field.key: field for field in fields}
        self._subject = subject
        self._own_names = own_names
        self._last_subject: ast.expr = ast.Name("value")

    def read(self, tree: ast.expr) -> ast.expr:
        self._last_subject = ast.Name("value")
        return self._test(tree)

    def _test(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.BoolOp(operator, parts):
                return ast.BoolOp(operator, [self._test(part) for part in parts])
            case ast.Name("NaN"):
                return _call("is_nan", self._name("value"))
            case ast.Call(ast.Name("isnan"), [ast.Name(name)], []):
                return _call("is_nan", self._name(name))
            case ast.Constant(None):
                return _call("is_null", self._name("value"))
            case ast.Compare(ast.Name(name), [ast.Is() | ast.Eq()], [ast.Constant(None)]):
                return _call("is_null", self._name(name))
            case ast.Constant(str() | bool()):
                return self._comparison([ast.Name("value"), node], [ast.Eq()])
            case ast.Compare(left, [ast.Is()], [ast.Constant(bool()) as right]):
                return self._comparison([left, right], [ast.Eq()])
            case ast.Compare(ast.Name(name), operators, rest) if name == SAME_SUBJECT:
                return self._comparison([self._last_subject, *rest], operators)
            case ast.Compare(left, operators, rest):
                return self._comparison([left, *rest], operators)
        raise ConditionError("it is, or is qualified by, prose")

    def _comparison(self, sides: list[ast.expr], operators: list[ast.cmpop]) -> ast.expr:
        match sides, operators:
            case [ast.Name(name), ast.Constant(str() | bool() as value)], [ast.Eq() | ast.NotEq()]:
                return ast.Compare(self._name(name, type(value)), operators, sides[1:])
            case [ast.Name(name), ast.Tuple(items) | ast.List(items) | ast.Set(items)], [
                ast.In() | ast.NotIn()
            ] if all(isinstance(x, ast.Constant) and isinstance(x.value, str) for x in items):
                return ast.Compare(self._name(name, str), operators, [ast.List(items)])
        if any(isinstance(each, ast.Is | ast.IsNot | ast.In | ast.NotIn) for each in operators):
            raise ConditionError("it is, or is qualified by, prose")
        subjects = [side for side in sides if names_in(side)]
        if not subjects:
            raise ConditionError("it names no field")
        self._last_subject = subjects[0]
        measured = self._fields.get(self._name(names_in(subjects[0])[0]).id)
        left, *rest = (self._quantity(side, measured) for side in sides)
        return ast.Compare(left, operators, rest)

    def _quantity(self, node: ast.expr, measured: Field | None) -> ast.expr:
        match node:
            case ast.Name(name) if name.lower() not in ("nan", "inf", "infinity", SAME_SUBJECT):
                return self._name(name, float)
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                if number <= sys.float_info.max:
                    return node
            case ast.Call(ast.Name(unit), [ast.Constant(int() | float() as n)], []) if (
                unit in _UNITS
            ):
                return self._quantity(ast.Constant(_scaled(n, unit, measured)), measured)
            case ast.Call(ast.Name("abs"), [inner], []):
                return _call("abs", self._quantity(inner, measured))
            case ast.UnaryOp(ast.UAdd(), inner):
                return self._quantity(inner, measured)
            case ast.UnaryOp(ast.USub() as sign, inner):
                return ast.UnaryOp(sign, self._quantity(inner, measured))
            # No division, since `events/sec` is a unit; nor two numbers, since `5-10` is a span.
            case ast.BinOp(a, ast.Add() | ast.Sub() | ast.Mult() as operator, b) if names_in(node):
                return ast.BinOp(self._quantity(a, measured), operator, self._quantity(b, measured))
        raise ConditionError("it compares something other than a field or a number")

    def _name(self, name: str, compared_with: type | None = None) -> ast.Name:
        if name in self._own_names and name not in self._fields:
            if self._subject is None:
                raise ConditionError("it does not say which of the record's fields it means")
            name = self._subject.key
        field = self._fields.get(name) or self._siblings.get(name)
        name, kind = (field.key, field.kind) if field else (name, "any")
        if compared_with and kind != "any" and _SCALARS.get(kind) is not compared_with:
            raise ConditionError(f"the comparison does not suit the type of {name}")
        return ast.Name(name)


def _call(function: str, argument: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), [argument], [])


def _scaled(number: float, unit: str, field: Field | None) -> float:
    units = field.units.lower() if field else ""
    if unit in _TIME_UNITS:
        for spelling, power in _TIME_UNITS.values():
            # A field that only a condition names is taken to be in seconds.
            if re.match(spelling, units if field else "s"):
                shift = _TIME_UNITS[unit][1] - power
                return float(Decimal(repr(number)).scaleb(shift)) if shift else number
    elif field and field.range.high == 1:
        return float(Decimal(repr(number)).scaleb(-2))
    elif re.match(r"percent|%", units) and not re.search(r"\b0(\.0)? ?(-|to) ?1(\.0)?\b", units):
        return number
    raise ConditionError(f"it is in {unit}, and nothing says that the field is")


@lru_cache(maxsize=1024)
def names_in(tree: ast.expr) -> tuple[str, ...]:
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return tuple(dict.fromkeys(node.id for node in names if node not in functions))


def tests_in(tree: ast.expr) -> list[ast.expr]:
    if isinstance(tree, ast.BoolOp):
        return [test for part in tree.values for test in tests_in(part)]
    return [tree]


def holds(tree: ast.expr, values: Mapping[str, Any]) -> bool:
    """A comparison with a field that has no value does not hold."""
    if isinstance(tree, ast.BoolOp):
        combine = all if isinstance(tree.op, ast.And) else any
        return combine(holds(part, values) for part in tree.values)
    if isinstance(tree, ast.Call) or any(values.get(key) is None for key in names_in(tree)):
        return False
    try:
        return bool(_compiled(tree)(*(values[key] for key in names_in(tree))))
    except (TypeError, ArithmeticError):
        return False


@lru_cache(maxsize=1024)
def _compiled(comparison: ast.expr) -> Any:
    """Compile a comparison. It is safe: the resolver admits only names, literals and arithmetic."""
    names = {key: f"x{index}" for index, key in enumerate(names_in(comparison))}
    source = f"lambda {', '.join(names.values())}: {substitute(comparison, names)}"
    return eval(source, {"__builtins__": {"abs": abs, "true": True, "false": False}})


def substitute(comparison: ast.expr, names: dict[str, str]) -> str:
    """The comparison as a contract expression, with each key replaced as `names` says."""
    return ast.unparse(_Substitution(names).visit(copy.deepcopy(comparison)))


class _Substitution(ast.NodeTransformer):
    def __init__(self, names: dict[str, str]) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(self._names.get(node.id, node.id))

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Name(str(node.value).lower()) if isinstance(node.value, bool) else node
