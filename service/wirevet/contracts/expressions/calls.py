"""Translating the calls in an expression: functions, aggregates and the special forms."""

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from wirevet.contracts.expressions.functions import FUNCTIONS, Kind
from wirevet.contracts.expressions.syntax import Code, ExpressionError, require
from wirevet.contracts.expressions.vocabulary import AGGREGATES, STAGE_OF, Aggregate, Population
from wirevet.text.quoting import quote

if TYPE_CHECKING:
    from wirevet.contracts.expressions.translate import Translator

_SPECIAL = {
    "any": "any(TEST for NAME in ARRAY)",
    "all": "all(TEST for NAME in ARRAY)",
    "field": "field('NAME'), where there is one message",
    "found": "found('CODE', ...), in a rule or an aggregate",
    "remembered": "remembered(VALUE), where there is one message",
    "repeated": "repeated(VALUE), in a rule about one message",
    **{name: f"{name}('PAIR'), in an end rule" for name in ("opened", "closed", "unmatched")},
}


def translate_call(
    scope: "Translator", name: str, arguments: list[ast.expr], options: dict[str, ast.expr]
) -> Code:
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


def _function(scope: "Translator", name: str, arguments: list[ast.expr]) -> Code:
    function = FUNCTIONS[name]
    extra = len(arguments) - len(function.takes)
    if extra < 0 or (extra and not function.repeats_last):
        least = "at least " if function.repeats_last else ""
        raise ExpressionError(f"{name}() takes {least}{len(function.takes)} argument(s)")
    kinds = function.takes + function.takes[-1:] * extra
    sources = [
        _pattern(scope, argument) if kind == "pattern" else scope.typed(kind, argument)
        for kind, argument in zip(kinds, arguments, strict=True)
    ]
    if function.scans:
        sources[0] = scope.scanned(sources[0])
    return Code(f"call_{name}({', '.join(sources)})", function.gives)


def _special(scope: "Translator", name: str, arguments: list[ast.expr]) -> Code:
    stage = scope.stage
    match name, arguments:
        case "any" | "all", [
            ast.GeneratorExp(test, [ast.comprehension(ast.Name(variable), array, [], 0)])
        ]:
            with scope.loop(variable, array) as header:
                return Code(f"{name}({scope.typed('bool', test)} {header})", "bool")
        case "field", [key] if stage in ("raw", "message"):
            return scope.field(_text(scope, key), [])
        case "remembered", [value] if stage == "message":
            needed, source = scope.needs_stream, scope.code(value).source
            scope.needs_stream = needed
            return Code(f"({source} if run.in_stream else None)")
        case "found", [_, *_] if stage in ("message", "end"):
            codes = tuple(_text(scope, each) for each in arguments)
            for code in codes:
                require(code, scope.words.codes, "finding code")
            if stage == "end":
                return Code(f"(not run.codes.isdisjoint({codes!r}))", "bool")
            return Code(f"(found(out, {codes!r}) if out else False)", "bool")
        case "opened" | "closed" | "unmatched", [pair] if stage == "end":
            require(_text(scope, pair), scope.words.pairs, "pair")
            return Code(f"run.pairs[{_text(scope, pair)!r}].{name}", "number")
    raise ExpressionError(f"{name}() cannot be used like this; write {_SPECIAL[name]}")


def _repeated(scope: "Translator", key: ast.expr, options: dict[str, ast.expr]) -> Code:
    for option in options:
        require(option, ["per"], "option of repeated()")
    per = _text(scope, options["per"]) if options else "segment"
    require(per, ["segment", "stream"], "scope")
    scope.needs_stream = True
    scope.words.used.add("repeated()")
    site = scope.words.constant(per)
    return Code(f"run.repeated({site!r}, {per!r}, {scope.scanned(scope.code(key).source)})", "bool")


def _aggregate(
    scope: "Translator", name: str, arguments: list[ast.expr], options: dict[str, ast.expr]
) -> Code:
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
    key = f"{family}({shown}) of {population} where {ast.unparse(where)}"
    if key not in scope.words.aggregates:
        inner = type(scope)(
            scope.words, STAGE_OF[population], has_part=not scope.words.part_is_optional
        )
        sample, is_present = _sample(inner, kinds, arguments)
        scope.words.aggregates[key] = Aggregate(
            key,
            family,
            cast(Population, population),
            sample,
            " and ".join([inner.typed("bool", where), *is_present]),
            inner.needs_stream,
        )
    scope.aggregates.append(key)
    return Code(f"part.result({key!r}, {name!r})", "number" if name == "count" else "any")


def _sample(
    scope: "Translator", kinds: Sequence[Kind], arguments: list[ast.expr]
) -> tuple[str, list[str]]:
    """Its source, and the tests that it needs. Most messages may have none, and `Skip` is slow."""
    members, tests = [], []
    for index, (kind, node) in enumerate(zip(kinds, arguments, strict=True)):
        code = scope.code(node)
        if kind == "number" and code.kind in ("any", "null"):
            tests.append(f"(sample{index} := {code.source}) is not None")
            code = Code(f"sample{index}")
        source = scope.coerce(kind, code, node)
        members.append(f"as_sample({source})" if kind == "number" else source)
    return f"({', '.join(members)})", tests


def _text(scope: "Translator", node: ast.expr) -> str:
    """A string known at load: a literal, or a threshold or definition that is one."""
    try:
        value = ast.literal_eval(scope.code(node).source)
    except ValueError:
        value = None
    if not isinstance(value, str):
        raise ExpressionError(f"{quote(ast.unparse(node))} must be a fixed string")
    return value


def _pattern(scope: "Translator", node: ast.expr) -> str:
    import re2

    pattern = _text(scope, node)
    if "\b" in pattern:
        raise ExpressionError("in quotes, \\b is a backspace; write the pattern as r'...'")
    options = re2.Options()
    options.log_errors = False
    try:
        return scope.words.constant(re2.compile(pattern, options))
    except (re2.error, UnicodeError) as error:
        reason = error.args[0].decode(errors="replace") if type(error) is re2.error else error
        raise ExpressionError(f"not a pattern that matches in linear time: {reason}") from None
