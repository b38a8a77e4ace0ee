"""What compiled expressions call at run time. They can reach nothing else."""

import math
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple, NoReturn
from urllib.parse import unquote_plus

from wirevet.model.verdicts import Finding
from wirevet.text.numbers import shortest
from wirevet.text.quoting import describe

Kind = Literal["number", "bool", "text", "null", "any"]


class Skip(Exception):
    """Arithmetic or ordering met null, so the expression has no answer."""


# What evaluating an expression can raise, Skip aside. Each becomes a `rule_error`.
FAILURES = (ArithmeticError, TypeError, ValueError)


class Failed:
    """A shared value that was evaluated early, in vain. Only a rule that comes to it fails."""

    def __init__(self, error: Exception) -> None:
        self._error = error.with_traceback(None)

    def again(self) -> NoReturn:
        raise self._error


_MAX_LOOP_STEPS = 5_000_000
_CHARACTERS_A_STEP = 64


def get(value: Any, key: str) -> Any:
    return value.get(key) if type(value) is dict else None


def at(value: Any, key: Any) -> Any:
    if type(value) is list and (type(key) is int or (type(key) is float and key % 1 == 0)):
        try:
            return value[key if type(key) is int else int(key)]
        except IndexError:
            return None
    return get(value, key) if type(key) is str else None


def as_number(value: Any) -> Any:
    if type(value) is float or type(value) is int:
        return value
    raise Skip if value is None else TypeError(f"{describe(value)} is not a number")


def as_sample(number: float) -> float:
    if abs(number) <= sys.float_info.max:
        return number
    raise OverflowError("the result is too large for a 64-bit float")


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    raise Skip if value is None else TypeError(f"{describe(value)} is not a string")


def as_bool(value: Any) -> bool:
    if value is None or value is True or value is False:
        return value is True
    raise TypeError(f"{describe(value)} is neither true nor false")


def ratio(part: float, whole: float) -> float:
    """In a summary, a share of nothing is no data rather than an error."""
    if not whole:
        raise Skip
    return part / whole


def order(left: Any, right: Any) -> int:
    """-1, 0 or 1, for two numbers or two strings."""
    if left is None or right is None:
        raise Skip
    check = as_text if type(left) is str else as_number
    return int(check(left) > check(right)) - int(left < right)


def equal(left: Any, right: Any) -> bool:
    """Python takes true for 1, inside arrays and objects too."""
    if left != right:
        return False
    if type(left) is list:
        return all(map(equal, left, right))
    if type(left) is dict:
        return all(equal(value, right[key]) for key, value in left.items())
    return (type(left) is bool) == (type(right) is bool)


def contains(container: Any, wanted: Any) -> bool:
    if type(container) is list:
        return any(equal(item, wanted) for item in container)
    if type(container) is str or type(container) is dict:
        return type(wanted) is str and wanted in container
    if container is None:
        return False
    raise TypeError(f"{describe(container)} holds nothing to look in")


def items(value: Any) -> list[Any]:
    return value if type(value) is list else []


def affordable(value: Any, elements: list[Any]) -> Any:
    """`value`, unless reading all of it once for each of `elements` would take too long."""
    steps = len(value) // _CHARACTERS_A_STEP if type(value) is str else len(items(value))
    if steps * len(elements) > _MAX_LOOP_STEPS:
        raise ValueError("the message is too large to read one of its values again for every item")
    return value


def found(findings: Iterable[Finding], codes: tuple[str, ...]) -> bool:
    for finding in findings:  # noqa: SIM110 - a generator would cost more than the search
        if finding.code in codes:
            return True
    return False


class Origin(NamedTuple):
    """Where a message came from. Detection, which has no stream state, passes this as `run`."""

    line: int | None = None
    metadata: Mapping[str, Any] | None = None


def meta(run: Origin | None, name: str) -> Any:
    return run.metadata.get(name) if run and run.metadata else None


def open_block(trackers: Mapping[str, Any], name: str, key: Any) -> Any:
    return trackers[name].find(key)


def blocks_opened(trackers: Mapping[str, Any], name: str) -> Any:
    return trackers[name].opened


def rule_error(key: str, error: Exception) -> Finding:
    return Finding("rule_error", "error", "", f"{key} could not be evaluated: {error}")


def report_once(out: list[Finding], key: str, error: Exception) -> None:
    """Every item of an `each` may fail in the same way."""
    if (finding := rule_error(key, error)) not in out:
        out.append(finding)


def _length(value: Any) -> int:
    if type(value) in (str, list, dict):
        return len(value)
    raise Skip if value is None else TypeError(f"{describe(value)} has no length")


def _coalesce(*values: Any) -> Any:
    for value in values:
        if value is not None:
            return value
    return None


def _starts_with(text: Any, *prefixes: str) -> bool:
    return type(text) is str and text.startswith(prefixes)


def _matches(text: Any, pattern: Any) -> bool:
    return type(text) is str and pattern.search(text) is not None


def _extract(text: Any, pattern: Any) -> str | None:
    match = pattern.search(text) if type(text) is str else None
    return match and match.group(1 if pattern.groups else 0)


def _join(values: Any, separator: str) -> str | None:
    return separator.join(each for each in items(values) if type(each) is str) or None


def _keep_lines(text: Any, *patterns: Any) -> str | None:
    lines = text.splitlines() if type(text) is str else ()
    return "\n".join(line for line in lines if any(p.search(line) for p in patterns)) or None


def _drop_lines(text: Any, *patterns: Any) -> str | None:
    lines = text.splitlines() if type(text) is str else ()
    return "\n".join(line for line in lines if not any(p.search(line) for p in patterns)) or None


def _pluck(container: Any, key: str) -> list[Any]:
    elements = container.values() if type(container) is dict else items(container)
    return [value for each in elements if (value := get(each, key)) is not None]


def _total(values: Any) -> Any:
    numbers = [as_number(each) for each in items(values) if each is not None]
    return sum(numbers) if numbers else None


def _checksum(value: Any, before: float) -> int:
    """Strings chain: the checksum of two pieces is that of their joined text."""
    text = value if type(value) is str else repr(value)
    return zlib.crc32(text.encode(), int(before))


def _text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value) is list or type(value) is dict:
        raise TypeError(f"{describe(value)} cannot be written as text")
    return shortest(value) if type(value) is float else str(value).lower()


def _number(value: Any) -> float | None:
    if type(value) is not str:
        return value if type(value) in (int, float) else None
    for read in (int, float):
        with suppress(ValueError, OverflowError):
            return number if math.isfinite(number := read(value)) else None
    return None


def _url_parameter(url: Any, name: str) -> str | None:
    query = url.partition("#")[0].partition("?")[2] if type(url) is str else ""
    start = f"&{query}".find(f"&{name}=")
    return None if start < 0 else unquote_plus(query[start + len(name) + 1 :].partition("&")[0])


class Function(NamedTuple):
    call: Callable[..., Any]
    takes: tuple[Kind | Literal["pattern"], ...]
    gives: Kind
    repeats_last: bool = False
    scans: bool = False
    """Whether its time grows with the size of its first argument."""


FUNCTIONS = {
    "abs": Function(abs, ("number",), "number"),
    "sqrt": Function(math.sqrt, ("number",), "number"),
    "floor": Function(math.floor, ("number",), "number"),
    "min": Function(min, ("number", "number"), "number", repeats_last=True),
    "max": Function(max, ("number", "number"), "number", repeats_last=True),
    "len": Function(_length, ("any",), "number"),
    "coalesce": Function(_coalesce, ("any", "any"), "any", repeats_last=True),
    "text": Function(_text, ("any",), "any"),
    "number": Function(_number, ("any",), "any", scans=True),
    "url_parameter": Function(_url_parameter, ("any", "text"), "any", scans=True),
    "lower": Function(str.lower, ("text",), "text", scans=True),
    "starts_with": Function(_starts_with, ("any", "text"), "bool", repeats_last=True),
    "matches": Function(_matches, ("any", "pattern"), "bool", scans=True),
    "extract": Function(_extract, ("any", "pattern"), "any", scans=True),
    "join": Function(_join, ("any", "text"), "any", scans=True),
    "keep_lines": Function(_keep_lines, ("any", "pattern"), "any", repeats_last=True, scans=True),
    "drop_lines": Function(_drop_lines, ("any", "pattern"), "any", repeats_last=True, scans=True),
    "pluck": Function(_pluck, ("any", "text"), "any", scans=True),
    "total": Function(_total, ("any",), "any", scans=True),
    "checksum": Function(_checksum, ("any", "number"), "number", scans=True),
    "is_number": Function(lambda value: type(value) in (int, float), ("any",), "bool"),
    "is_text": Function(lambda value: type(value) is str, ("any",), "bool"),
    "is_list": Function(lambda value: type(value) is list, ("any",), "bool"),
    "is_object": Function(lambda value: type(value) is dict, ("any",), "bool"),
}


_CHECKS = (as_number, as_sample, as_text, as_bool, affordable)
_HELPERS = (at, get, ratio, order, equal, contains, items, found, meta, rule_error, report_once)

# The globals of generated code.
RUNTIME: dict[str, Any] = {
    "__builtins__": {each.__name__: each for each in (any, all, type, dict, list, str, int, float)},
    "NUMBERS": (int, float),
    "Skip": Skip,
    "Failed": Failed,
    "FAILURES": FAILURES,
    **{helper.__name__: helper for helper in (*_CHECKS, *_HELPERS, open_block, blocks_opened)},
    **{name: function.call for name, function in FUNCTIONS.items()},
}
