"""Translating the calls in an expression: functions, aggregates and the special forms."""

import ast
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Protocol, cast

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.functions import FUNCTIONS, Kind
from wirevet.contracts.expressions.syntax import ExpressionError, Typed, require
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.expressions.vocabulary import (
    AGGREGATES,
    STAGE_OF,
    Aggregate,
    Population,
    Stage,
    Vocabulary,
)
from wirevet.text.quoting import quote

_SPECIAL = {
    "any": "any(TEST for NAME in ARRAY)",
    "all": "all(TEST for NAME in ARRAY)",
    "block": "block('NAME', KEY), in an expression about one message",
    "field": "field('NAME'), where there is one message",
    "found": "found('CODE', ...), in a rule or an aggregate",
    "line": "line(), where there is one message",
    "meta": "meta('NAME'), where there is one message",
    "remembered": "remembered(VALUE), where there is one message",
    "repeated": "repeated(VALUE), in a rule about one message",
    "version": "version(), in an expression about one checked message",
    **{name: f"{name}('PAIR'), in an end rule" for name in ("opened", "closed", "unmatched")},
}
_BLOCKS = t.node("memory", t.OBJECT, name="blocks")


class Scope(Protocol):
    """What a call needs of the translator that met it."""

    words: Vocabulary
    stage: Stage

    def translate(self, node: ast.expr) -> Typed: ...
    def checked(self, kind: Kind, node: ast.expr) -> Node: ...
    def coerce(self, kind: Kind, typed: Typed, node: ast.expr) -> Node: ...
    def field(self, name: str, other_names: list[str]) -> Typed: ...
    def loop(self, name: str, array: ast.expr) -> AbstractContextManager[Node]: ...
    def scanned(self, tree: Node) -> Node: ...
    def finished(self, tree: Node) -> Node: ...
    def for_samples(self, stage: Stage) -> "Scope": ...


def translate_call(
    scope: Scope, name: str, arguments: list[ast.expr], options: dict[str, ast.expr]
) -> Typed:
    require(name, [*FUNCTIONS, *AGGREGATES, *_SPECIAL], "function")
    if name in AGGREGATES and not (name in FUNCTIONS and len(arguments) > 1):
        return _aggregate(scope, name, arguments, options)
    if name == "repeated" and len(arguments) == 1 and scope.stage == "message":
        return _repeated(scope, arguments[0], options)
    if options:
        raise ExpressionError(f"{name}() takes no named arguments")
    if name in FUNCTIONS:
        return _function(scope, name, arguments)
    return _special(scope, name, arguments)


def _function(scope: Scope, name: str, arguments: list[ast.expr]) -> Typed:
    function = FUNCTIONS[name]
    extra = len(arguments) - len(function.takes)
    if extra < 0 or (extra and not function.repeats_last):
        least = "at least " if function.repeats_last else ""
        raise ExpressionError(f"{name}() takes {least}{len(function.takes)} argument(s)")
    kinds = function.takes + function.takes[-1:] * extra
    operands = [
        _pattern(scope, argument) if kind == "pattern" else scope.checked(kind, argument)
        for kind, argument in zip(kinds, arguments, strict=True)
    ]
    if function.scans:
        operands[0] = scope.scanned(operands[0])
    return Typed(t.call(name, t.TYPES_OF_KIND[function.gives], *operands), function.gives)


def _special(scope: Scope, name: str, arguments: list[ast.expr]) -> Typed:
    stage = scope.stage
    match name, arguments:
        case "any" | "all", [
            ast.GeneratorExp(test, [ast.comprehension(ast.Name(variable), array, [], 0)])
        ]:
            with scope.loop(variable, array) as element:
                operands = (element.value, scope.checked("bool", test))
            return Typed(t.node("loop", t.BOOL, *operands, name=name, value=element.name), "bool")
        case "line", [] if stage in ("raw", "message"):
            scope.words.used.add("line()")
            return Typed(t.node("line", t.NUMBER | t.NULL))
        case "version", [] if stage == "message":
            return Typed(scope.words.version)
        case "meta", [key] if stage in ("raw", "message"):
            scope.words.used.add("meta()")
            return Typed(t.node("meta", t.ANY, name=_text(scope, key)))
        case "field", [key] if stage in ("raw", "message"):
            return scope.field(_text(scope, key), [])
        case "remembered", [value] if stage == "message":
            return Typed(t.choice(t.IN_STREAM, scope.translate(value).tree, t.NONE))
        case "found", [_, *_] if stage in ("message", "end"):
            codes = tuple(_text(scope, each) for each in arguments)
            for code in codes:
                require(code, scope.words.codes, "finding code")
            return Typed(t.node("found", t.BOOL, name=stage, value=codes), "bool")
        case "block", [kind, key] if stage == "message":
            require(kind_name := _text(scope, kind), scope.words.blocks, "block")
            place = (_BLOCKS, t.constant(kind_name), scope.scanned(scope.translate(key).tree))
            tree = t.call("open_block", t.OBJECT | t.NULL, *place)
            return Typed(tree, "any", scope.words.blocks[kind_name])
        case "opened", [kind] if stage == "end" and _text(scope, kind) in scope.words.blocks:
            tree = t.call("blocks_opened", t.NUMBER, _BLOCKS, t.constant(_text(scope, kind)))
            return Typed(tree, "number")
        case "opened" | "closed" | "unmatched", [pair] if stage == "end":
            require(_text(scope, pair), scope.words.pairs, "pair")
            return Typed(t.node("pair", t.NUMBER, name=name, value=_text(scope, pair)), "number")
    raise ExpressionError(f"{name}() cannot be used like this; write {_SPECIAL[name]}")


def _repeated(scope: Scope, key: ast.expr, options: dict[str, ast.expr]) -> Typed:
    for option in options:
        require(option, ["per"], "option of repeated()")
    per = _text(scope, options["per"]) if options else "segment"
    require(per, ["segment", "stream"], "scope")
    scope.words.used.add("repeated()")
    scope.words.repeats += 1
    site, operand = str(scope.words.repeats), scope.scanned(scope.translate(key).tree)
    return Typed(t.node("repeated", t.BOOL, operand, name=site, value=per), "bool")


def _aggregate(
    scope: Scope, name: str, arguments: list[ast.expr], options: dict[str, ast.expr]
) -> Typed:
    if scope.stage not in ("end", "health"):
        raise ExpressionError(
            f"{name}() sums up many messages, so it belongs in an indicator or an end rule"
        )
    for option in options:
        require(option, ["where", "of"], f"option of {name}()")
    population = _text(scope, options["of"]) if "of" in options else "messages"
    allowed = [each for each in STAGE_OF if each != "streams" or scope.stage == "health"]
    require(population, allowed, "choice for of=")
    family, kinds = AGGREGATES[name]
    if name == "count" and not arguments:
        arguments = [ast.Constant(True)]
    if len(arguments) != len(kinds):
        raise ExpressionError(f"{name}() takes {len(kinds)} argument(s); filter with where=")
    where = options.get("where", ast.Constant(True))
    shown = ", ".join(ast.unparse(each) for each in arguments)
    # Stores hold summaries under this key, so its spelling can never change.
    key = f"{family}({shown}) of {population} where {ast.unparse(where)}"
    if key not in scope.words.aggregates:
        inner = scope.for_samples(STAGE_OF[population])
        trees, nullable = [], []
        for kind, argument in zip(kinds, arguments, strict=True):
            typed = inner.translate(argument)
            nullable.append(kind == "number" and typed.kind in ("any", "null"))
            trees.append(typed.tree if nullable[-1] else inner.coerce(kind, typed, argument))
        test, *trees = map(inner.finished, (inner.checked("bool", where), *trees))
        scope.words.aggregates[key] = Aggregate(
            key, family, cast(Population, population), test, tuple(trees), tuple(nullable)
        )
    gives: Kind = "number" if name == "count" else "any"
    aggregate = scope.words.aggregates[key]
    return Typed(t.node("aggregate", t.TYPES_OF_KIND[gives], name=name, value=aggregate), gives)


def _text(scope: Scope, node: ast.expr) -> str:
    """A string known at load: a literal, or a threshold or definition that is one."""
    tree = scope.translate(node).tree
    value = tree.value if tree.op == "literal" else None
    if not isinstance(value, str):
        raise ExpressionError(f"{quote(ast.unparse(node))} must be a fixed string")
    return value


def _pattern(scope: Scope, node: ast.expr) -> Node:

    pattern = _text(scope, node)
    if "\b" in pattern:
        raise ExpressionError("in quotes, \\b is a backspace; write the pattern as r'...'")
    return t.node("pattern", t.ANY, name=pattern, value=_compiled(pattern))


@lru_cache(maxsize=256)  # one object for one text, so that equal tests are equal trees
def _compiled(pattern: str) -> object:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        reason = error.args[0].decode(errors="replace") if type(error) is re2.error else error
        raise ExpressionError(f"not a pattern that matches in linear time: {reason}") from None
