"""Message templates: text with `{expression}` or `{expression:format}` in it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from wirevet.contracts.expressions.functions import FAILURES, Skip
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.syntax import ExpressionError
from wirevet.contracts.expressions.tree import Node
from wirevet.text.numbers import fixed, shortest
from wirevet.text.quoting import excerpt, quote

_PIECE = re.compile(r"\{\{|\}\}|\{(?P<body>[^{}]+)\}|[^{}]+|(?P<stray>.)", re.DOTALL)
_FORMAT = re.compile(r"json|(?P<plus>\+)?(?:\.(?P<decimals>\d\d?)(?P<unit>[f%]))?")
_MAX_HELD_CHARACTERS = 240

Held = str | list[str]
"""A template filled in, or the values to fill it in with."""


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


class Placeholder(NamedTuple):
    before: str
    expression: Expression
    show: Callable[[Any], str]


class Text(NamedTuple):
    """One wording of a template, and when it applies."""

    when: Expression | None
    placeholders: list[Placeholder]
    end: str


class Template:
    """Called like an expression, it gives the first of its texts that applies, filled in."""

    def __init__(self, texts: list[Text]) -> None:
        self._texts = texts

    def unless(self, when: Expression, text: str) -> "Template":
        return Template([Text(when, [], text), *self._texts])

    @property
    def trees(self) -> list[Node]:
        tests = [text.when.tree for text in self._texts if text.when]
        return tests + [each.expression.tree for text in self._texts for each in text.placeholders]

    def __call__(self, root: Any, part: Any, run: Any, out: Any, item: Any = None) -> str:
        for when, placeholders, end in self._texts:
            try:
                if when and not when.evaluate(root, part, run, out, item):
                    continue
            except (Skip, *FAILURES):
                continue
            filled = ""
            for before, expression, show in placeholders:
                try:
                    filled += before + show(expression.evaluate(root, part, run, out, item))
                except (Skip, *FAILURES):  # the finding matters more than its figure
                    filled += f"{before}null"
            return filled + end
        return ""

    def hold(self, root: Any, part: Any, run: Any, out: Any, item: Any) -> Held:
        """For a text that is seldom shown: masking and quoting short strings wait for `render`."""
        values = []
        if len(self._texts) == 1 and not self._texts[0].when:
            for _, expression, _ in self._texts[0].placeholders:
                try:
                    value = expression.evaluate(root, part, run, out, item)
                except (Skip, *FAILURES):
                    break
                if type(value) is not str or len(value) > _MAX_HELD_CHARACTERS:
                    break
                values.append(value)
            else:
                return values
        return self(root, part, run, out, item)

    def render(self, held: Held) -> str:
        if isinstance(held, str):
            return held
        _, placeholders, end = self._texts[0]
        pieces = zip(placeholders, held, strict=True)
        return "".join(each.before + each.show(value) for each, value in pieces) + end


def read_text(
    when: Expression | None,
    text: str,
    compile_one: Callable[[str], Expression],
    formats: dict[str, str],
) -> Text:
    """`formats` gives the display format of names that have one."""
    placeholders: list[Placeholder] = []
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
        placeholders.append(Placeholder(words, compile_one(expression), formatter(spec.strip())))
        words = ""
    return Text(when, placeholders, words)
