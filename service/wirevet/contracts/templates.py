"""Message templates: text with `{expression}` or `{expression:format}` in it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from wirevet.contracts.functions import FAILURES, Skip
from wirevet.contracts.syntax import ExpressionError
from wirevet.contracts.text import excerpt, fixed, quote, shortest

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
    plus, decimals, percent = match["plus"], match["decimals"], match["unit"] == "%"

    def show(value: Any) -> str:
        if type(value) not in (int, float):
            return excerpt(value) if type(value) is str and spec != "json" else quote(value)
        number = value * 100 if percent else value
        text = shortest(number) if decimals is None else fixed(number, int(decimals))
        return ("+" if plus and text[0] != "-" else "") + text + ("%" if percent else "")

    return show


class _Placeholder(NamedTuple):
    evaluate: Evaluator
    show: Callable[[Any], str]


class Text:
    def __init__(
        self, text: str, compile_one: Callable[[str], Evaluator], formats: dict[str, str]
    ) -> None:
        """`formats` gives the display format of names that have one."""
        self._pieces: list[str | _Placeholder] = []
        for match in _PIECE.finditer(text):
            if match["stray"]:
                raise ExpressionError(f"a lone {match[0]} in {quote(text)}; double it to keep it")
            if not match["body"]:
                self._pieces.append(match[0][0] if match[0] in ("{{", "}}") else match[0])
                continue
            expression, colon, spec = match["body"].rpartition(":")
            if not colon or re.search(r"[\"')]", spec):  # the colon is inside the expression
                expression, spec = match["body"], formats.get(match["body"].strip(), "")
            self._pieces.append(_Placeholder(compile_one(expression), formatter(spec.strip())))

    def __call__(self, *scope: Any) -> str:
        text = ""
        for piece in self._pieces:
            if isinstance(piece, str):
                text += piece
                continue
            try:
                text += piece.show(piece.evaluate(*scope))
            except (Skip, *FAILURES):  # the finding matters more than its figure
                text += "null"
        return text


class Alternatives:
    def __init__(self, choices: list[tuple[Evaluator, Text]]) -> None:
        self._choices = choices

    def __call__(self, *scope: Any) -> str:
        for when, text in self._choices:
            with suppress(Skip, *FAILURES):
                if when(*scope):
                    return text(*scope)
        return ""
