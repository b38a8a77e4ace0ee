"""Parsing a threshold condition, in any of its usual notations, into a syntax tree.

Every word of the cell must be accounted for: `count > 0 (rare)` is not `count > 0`.
"""

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Callable

from wirevet.authoring.tele.fields import NUMBER, straighten

SAME_SUBJECT = "_"

_MAX_LENGTH = 400
_PLACEHOLDER = re.compile(r"(?i)n/a\b.*|never|[-\u2014]*|\(?no (?:explicit )?thresholds?\b.*")
_STRING = re.compile(r"(\"[^\"\\]*\"|'[^'\\]*')")
_UNSIGNED = rf"(?<![\w.]){NUMBER.removeprefix('[-+]?')}"
_UNIT = r"(?: ?(?:%|m?s))?"


def _span(span: re.Match[str]) -> str:
    """In `80-90%`, the unit is that of both ends."""
    low, low_unit, high, unit = span.groups()
    return f"{low}{low_unit or unit} <= value <= {high}{unit or low_unit}"


_REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?i)^non-empty string$", "value != ''"),
    (r"(?i)^empty string$", "value == ''"),
    (rf"^({_UNSIGNED})({_UNIT}) ?- ?({_UNSIGNED})({_UNIT})$", _span),
    (rf"^({NUMBER})({_UNIT}) to ({NUMBER})({_UNIT})$", _span),
    (rf"-?\b[A-Z]+(?:_[A-Z]+)+ \(({NUMBER})\)", r"\1"),
    (r"\u2264|&le;", "<="),
    (r"\u2265|&ge;", ">="),
    (r"\u2260", "!="),
    (r"&lt;", "<"),
    (r"&gt;", ">"),
    (r"(?<![<>=!])=(?!=)", "=="),
    (r"&&|\bAND\b", " and "),
    (r"\|\||\bOR\b", " or "),
    (r"\|([^|]+)\|", r"abs(\1)"),
    (r"(?i)\b(?:true|false|none)\b", lambda word: word[0].capitalize()),
    (r"(?i)\bnan(?:/inf)?\b", "NaN"),
    (r"[\u03b1-\u03c9]", lambda letter: unicodedata.name(letter[0]).split()[-1].lower()),
    (rf"({_UNSIGNED}) ?%", r"percent(\1)"),
    (rf"({_UNSIGNED}) ?(?:s|secs?|seconds?)\b", r"seconds(\1)"),
    (rf"({_UNSIGNED}) ?(?:ms|milliseconds?)\b", r"milliseconds(\1)"),
    (r"(^|\b(?:and|or)\b)([ (]*)(?=[<>]|[=!]=)", rf"\1\2 {SAME_SUBJECT} "),
]


class ConditionError(Exception):
    """A condition cannot be understood. The message says why."""


def is_placeholder(cell: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(straighten(cell).strip("`* ")))


def parse(cell: str) -> ast.expr:
    if len(cell) > _MAX_LENGTH:
        raise ConditionError("it is too long")
    text = re.sub(r"`([^`]*)`", _unquote, straighten(cell)).strip()
    # Strings are set aside, so that no rewrite reaches into one.
    strings = iter(_STRING.findall(text))
    text = _STRING.sub("$", _without_repeated_percentage(text))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    try:
        if "#" in text or not text.isascii():  # Python would take a # to start a comment
            raise SyntaxError
        text = re.sub(r"\$", lambda _: next(strings, "$"), text)
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ConditionError("it is, or is qualified by, prose") from None


def _unquote(span: re.Match[str]) -> str:
    """Backticks group as brackets do."""
    is_compound = re.search(r"(?i) (?:and|or) ", span[1]) and span[0] != span.string
    return f"({span[1]})" if is_compound else span[1]


def _without_repeated_percentage(text: str) -> str:
    """In `< 0.05 (5%)`, the bracket only repeats the number."""
    gloss = re.fullmatch(rf"(.*[ <>=]({NUMBER})) \(({NUMBER})%\+?\)", text)
    return gloss[1] if gloss and math.isclose(float(gloss[2]) * 100, float(gloss[3])) else text
