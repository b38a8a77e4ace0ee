"""Whether a formula is true of a given value."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import jsonschema_rs

from wirevet.compat.logic.formula import KINDS, Formula, among, exact
from wirevet.contracts.schema.patterns import BACKTRACKING


class NotModelledError(Exception):
    """A schema uses something that formulas cannot express. The message says what."""


def holds(formula: Formula, value: Any) -> bool:
    arguments = formula.arguments
    if formula.kind and formula.kind != KINDS[type(value)]:
        return False
    match formula.operator:
        case "and":
            return all(holds(each, value) for each in arguments)
        case "not":
            return not holds(arguments[0], value)
        case "later":
            return holds(arguments[0](), value)
        case "opaque":
            raise NotModelledError(arguments[0])
        case "is":
            return True
        case "among":
            return (exact(value) if formula.kind == "number" else value) in arguments[0]
        case "above":
            bound, or_equal = arguments
            return bool(exact(value) >= bound if or_equal else exact(value) > bound)
        case "multiple":
            return not exact(value) % arguments[0]
        case "no_point":
            return type(value) is int
        case "size":
            return bool(len(value) >= arguments[0])
        case "pattern":
            return matcher(arguments[0])(value)
        case "format":
            return _test(arguments[0])(value)
        case "field":
            return arguments[0] in value and holds(arguments[1], value[arguments[0]])
        case "some_field":
            names, inner = arguments
            return any(holds(names, name) and holds(inner, each) for name, each in value.items())
        case "item":
            return arguments[0] < len(value) and holds(arguments[1], value[arguments[0]])
        case "count":
            start, inner, at_least = arguments
            return bool(sum(holds(inner, each) for each in value[start:]) >= at_least)
        case "repeats":
            return len({among([each]) for each in value}) < len(value)


@cache
def matcher(pattern: str) -> Callable[[str], bool]:
    return _test(json.dumps({"pattern": pattern}))


@cache
def _test(schema: str) -> Callable[[Any], bool]:
    return jsonschema_rs.validator_for(
        json.loads(schema), validate_formats=True, pattern_options=BACKTRACKING
    ).is_valid
