"""Writing fields, ranges and conditions as contract expressions."""

import ast
import math
import re
from collections import defaultdict

from wirevet.authoring.tele.conditions import names_in, substitute, tests_in
from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.gauges import UNVERIFIED, Gauge, Threshold
from wirevet.authoring.tele.limits import with_names
from wirevet.authoring.tele.places import EventPath, Places, path_expression


def _scopes(places: list[EventPath]) -> dict[EventPath, list[tuple[str, ...]]]:
    """For each kind of message, as a place without a path, the paths to try in it."""
    scopes = {}
    # Where a kind is named, that branch must come before the one for its whole event type.
    for scope in sorted(places, key=lambda place: (not place.kind, not place.event)):
        covering = (x.path for x in places if x.covers(scope._replace(path=x.path)))
        scopes[scope._replace(path=())] = list(dict.fromkeys(covering))
    return scopes


def source(field: Field, places: list[EventPath]) -> str:
    """Where a message holds the field. Of several places, the first with a value counts."""
    paths = {
        scope.guard: list(map(path_expression, each)) for scope, each in _scopes(places).items()
    }
    anywhere = paths.pop("", [])
    branches = [f"{_first([path_expression([field.key]), *anywhere])} if not is_event"]
    branches += [f"{_first(each)} if {guard}" for guard, each in paths.items()]
    return ("\nelse " if paths else " else ").join([*branches, _first(anywhere)])


def origins(field: Field, places: list[EventPath]) -> dict[tuple[str, ...], str]:
    """For each path that the field's value can come from, the test that it did."""
    if not places:
        return {(field.key,): ""}
    scopes = _scopes(places)
    branches = [(["not is_event"], [(field.key,), *scopes.get(EventPath(()), [])])]
    for scope, paths in scopes.items():
        narrower = [f"not ({x.guard})" for x in scopes if x != scope and scope.covers(x)]
        branches.append((["is_event", scope.guard, *narrower], paths))
    tests = defaultdict(list)
    for guards, paths in branches:
        for index, path in enumerate(paths):
            empty = [f"{path_expression(each)} == null" for each in paths[:index]]
            filled = [f"{path_expression(path)} != null"] if paths[1:] else []
            tests[path].append(" and ".join(filter(None, [*guards, *empty, *filled])))
    return {path: " or ".join(each) for path, each in tests.items()}


def _first(choices: list[str]) -> str:
    return f"coalesce({', '.join(choices)})" if choices[1:] else "".join(choices) or "null"


def measure(field: Field) -> str:
    """The expression for a field's current value: for a series, its newest entry."""
    return f"{field.name}[-1]" if field.kind == "series" else field.name


def has_value(field: Field) -> str:
    return f"is_number({measure(field)})" if field.is_numeric else f"{field.name} != null"


def within_range(field: Field) -> str:
    bounds, text = field.range, measure(field)
    if bounds.choices:
        return f"{text} in {list(bounds.choices)!r}"
    if math.isfinite(bounds.low):
        text = f"{bounds.low} {'<' if bounds.excludes_low else '<='} {text}"
    if math.isfinite(bounds.high):
        text = f"{text} {'<' if bounds.excludes_high else '<='} {bounds.high}"
    return "" if text == measure(field) else text


def level(gauge: Gauge, places: Places) -> str:
    """An expression for the label of the first row that holds, or null if there is no value."""
    keys = dict.fromkeys(key for each in gauge.by_precedence for key in each.keys)
    fields = [gauge.subject] if gauge.subject else [*map(gauge.field, keys)] or gauge.record.fields
    tests = (test for each in gauge.by_precedence if each.test for test in tests_in(each.test))
    nulls = [_write(x, gauge, places, None) for x in tests if isinstance(x, ast.Call)]
    nulls = [each for each in nulls if each != "false"]
    known = None if nulls else gauge.subject
    gate = " or ".join([*map(has_value, fields), *nulls]) or "false"
    steps = [
        f"{each.label!r} if {condition(each, gauge, places, known)}" for each in gauge.by_precedence
    ]
    rest = "'uncovered'" if gauge.defines_healthy else "'unrated'"
    alarms = sum(each.is_alarm for each in gauge.by_precedence)
    if gauge.has_unread_alarm:
        # Outside every row that is not an alarm, a value is in trouble whatever that one says.
        covered = [condition(x, gauge, places, known) for x in gauge.by_precedence[alarms:]]
        steps[alarms:] = [f"{UNVERIFIED!r} if {' or '.join(covered)}"] * bool(covered)
        rest = rest if gauge.defines_healthy else repr(UNVERIFIED)
    elif others := gauge.alarms_on_other_fields:
        doubts = [_write(x.test, gauge, places, known, in_doubt=True) for x in others if x.test]
        steps.insert(alarms, f"{UNVERIFIED!r} if {tidy(' or '.join(doubts))}")
    is_empty = re.sub(r"^not (\w+) != null$", r"\1 == null", tidy(f"not ({gate})"))
    return "\nelse ".join([f"null if {is_empty}", *steps, rest])


def condition(
    threshold: Threshold, gauge: Gauge, places: Places, known: Field | None = None
) -> str:
    """`known` is a field that is known to have a value."""
    assert threshold.test
    return tidy(_write(threshold.test, gauge, places, known))


def tidy(expression: str) -> str:
    return ast.unparse(ast.parse(expression))


def _write(
    test: ast.expr, gauge: Gauge, places: Places, known: Field | None, *, in_doubt: bool = False
) -> str:
    """With `in_doubt`, a comparison holds if one of its fields has no value."""
    fields = [gauge.field(key) for key in names_in(test)]
    match test:
        case ast.BoolOp(operator, parts):
            word = " and " if isinstance(operator, ast.And) else " or "
            written = [_write(part, gauge, places, known, in_doubt=in_doubt) for part in parts]
            if word == " or ":
                written = [each for each in written if each != "false"] or ["false"]
            return word.join(f"({each})" for each in written) if written[1:] else written[0]
        case ast.Call(ast.Name("is_nan")) if not fields[0].may_be_nan:
            return "false"  # the schema has rejected that message already
        case ast.Call():
            return _sent_without_value(fields[0], places[fields[0]])
    comparison = substitute(with_names(test, gauge.limits), {x.key: measure(x) for x in fields})
    # Ordering on null would skip every row, including those that do apply.
    is_numeric = not any(
        isinstance(node, ast.List) or isinstance(getattr(node, "value", None), str | bool)
        for node in ast.walk(test)
    )
    guards = [
        f"is_number({measure(field)})" if is_numeric else has_value(field)
        for field in fields
        if field is not known or field.kind == "any"
    ]
    if in_doubt:
        return " or ".join([*(f"not ({guard})" for guard in guards), comparison])
    return " and ".join([*guards, comparison])


def _sent_without_value(field: Field, places: list[EventPath]) -> str:
    tests = [f"not is_event and {field.key!r} in root"]
    for place in places:
        *steps, last = place.path
        parent = path_expression(steps)
        parts = [place.guard, f"is_object({parent})", f"{last!r} in {parent}"]
        tests.append(" and ".join(filter(None, parts)))
    return f"{field.name} == null and ({' or '.join(tests)})"
