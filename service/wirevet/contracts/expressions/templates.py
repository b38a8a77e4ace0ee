"""Message templates: text with `{expression}` or `{expression:format}` in it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from wirevet.contracts.expressions.functions import FAILURES, Skip
from wirevet.contracts.expressions.syntax import ExpressionError
from wirevet.text.numbers import fixed, shortest
from wirevet.text.quoting import excerpt, quote

Evaluator = Callable[[Any, Any, Any, Any, Any], Any]
"""A compiled expression. Its arguments are those named in `expressions.PARAMETERS`."""

Template = Callable[..., str]
"""Takes the same arguments."""

_PIECE = re.compile(r"\{\{|\}\}|\{(?P<body>[^{}]+)\}|[^{}]+|(?P<stray>.)", re.DOTALL)
_FORMAT = re.compile(r"json|(?P<plus>\+)?(?:\.(?P<decimals>\d\d?)(?P<unit>[f%]))?")


def formatter(spec: str) -> Callable[[Any], str]:
    match = _FORMAT.fullmatch(spec)
    if not match:
        raise ExpressionError(f"{quote(spec)} is not a format; use .2f, +.3f, .0% or json")
    plus, percent = match["plus"], match["unit"] == "%"
    decimals = None if match["decimals"] is None else int(match["decimals"])

    def show(value: Any) -> str:
        if type(value) is not float and type(value) is not int:
            return excerpt(value) if type(value) is str and spec != "json" else quote(value)
        number = value * 100 if percent else value
        text = shortest(number) if decimals is None else fixed(number, decimals)
        if plus and text[0] != "-":
            text = f"+{text}"
        return f"{text}%" if percent else text

    return show


def text_template(
    text: str, compile_one: Callable[[str], Evaluator], formats: dict[str, str]
) -> Template:
    """`formats` gives the display format of names that have one."""
    placeholders: list[tuple[str, Evaluator, Callable[[Any], str]]] = []
    words = ""
    for match in _PIECE.finditer(text):
        if match["stray"]:
            raise ExpressionError(f"a lone {match[0]} in {quote(text)}; double it to keep it")
        if not match["body"]:
            words += match[0][0] if match[0] in ("{{", "}}") else match[0]
            continue
        expression, colon, spec = match["body"].rpartition(":")
        if not colon or re.search(r"[\"')]", spec):  # the colon is inside the expression
            expression, spec = match["body"], formats.get(match["body"].strip(), "")
        placeholders.append((words, compile_one(expression), formatter(spec.strip())))
        words = ""

    def fill(root: Any, part: Any, run: Any, out: Any, item: Any = None) -> str:
        filled = ""
        for before, evaluate, show in placeholders:
            try:
                filled += before + show(evaluate(root, part, run, out, item))
            except (Skip, *FAILURES):  # the finding matters more than its figure
                filled += f"{before}null"
        return filled + words

    return fill


def first_that_applies(choices: list[tuple[Evaluator, Template]]) -> Template:
    def fill(*scope: Any) -> str:
        for when, template in choices:
            with suppress(Skip, *FAILURES):
                if when(*scope):
                    return template(*scope)
        return ""

    return fill
