"""Translating a whitelisted subset of Python expressions into safe Python source.

No text of a contract reaches the output except through `repr`. The source refers to five
variables: `root` (the message, or the facts of a stream's end), `part` (the checked section, or
a summary), `run` (the stream's memory), `out` (the findings so far) and `item` (the element of an
`each`, or an indicator's value).
"""

import ast
import math
from typing import Any, NamedTuple, cast

from wirevet.contracts.functions import FUNCTIONS, Kind
from wirevet.contracts.shape import Shape
from wirevet.contracts.text import did_you_mean, either, quote
from wirevet.contracts.vocabulary import (
    AGGREGATES,
    STAGE_OF,
    STREAM_FACTS,
    Aggregate,
    Population,
    Stage,
    Vocabulary,
)

PARAMETERS = "root, part, run, out, item"

_MAX_NODES = 5000  # after definitions are expanded
_LITERALS = {"true": True, "false": False, "null": None}
_ARITHMETIC = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
}
_ORDERING = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_PAIR_COUNTS = ("opened", "closed", "unmatched")
_SPECIAL = ("any", "all", "field", "found", "repeated", *_PAIR_COUNTS)
_WORDS = {"number": "a number", "bool": "true or false", "text": "a string", "null": "null"}


class ExpressionError(Exception):
    """A mistake in an expression. The loader adds the file and the key."""


class Code(NamedTuple):
    source: str
    kind: Kind = "any"
    shape: Shape | None = None


def parse(text: str) -> ast.expr:
    try:
        return ast.parse(f"({text}\n)", mode="eval").body
    except SyntaxError as error:
        hint = ""
        if "&&" in text or "||" in text:
            hint = "; write and, or, not"
        elif "'=='" in error.msg:
            error.msg = "compare with =="
        raise ExpressionError(f"cannot read {quote(text, 120)}: {error.msg}{hint}") from None
    except (ValueError, RecursionError, MemoryError):
        raise ExpressionError(f"cannot read {quote(text, 120)}") from None


class Translator:
    """Translates the expressions of one rule, value or indicator."""

    def __init__(
        self, vocabulary: Vocabulary, stage: Stage, *, has_part: bool = True, item: str = ""
    ) -> None:
        """`item` is the name under which expressions see the variable `item`."""
        self._words = vocabulary
        self._stage = stage
        self._guaranteed = vocabulary.guaranteed if has_part and stage == "message" else {}
        self._variables: dict[str, Code] = {item: Code("item")} if item else {}
        self._loops: list[str] = []
        self._expanding: list[str] = []
        self._nodes = 0
        self.needs_stream = False
        self.counts_messages = False
        self.aggregates: list[str] = []

    def source(self, text: str, kind: Kind = "any") -> str:
        return self._as(kind, parse(text))

    def each(self, text: str) -> str:
        """Translate `NAME in ARRAY`, and let later expressions use NAME."""
        match parse(text):
            case ast.Compare(ast.Name(name), [ast.In()], [array]):
                return self._bind(name, array, "item")
        raise ExpressionError(f"write it as NAME in ARRAY, not {quote(text)}")

    def _bind(self, name: str, array: ast.expr, variable: str) -> str:
        base = array
        while isinstance(base, ast.Attribute | ast.Subscript):
            base = base.value
        if self._loops and getattr(base, "id", None) != self._loops[-1]:
            raise ExpressionError(f"a loop inside a loop must run over a part of {self._loops[-1]}")
        code = self._code(array)
        self._loops.append(name)
        self._variables[name] = Code(variable, "any", code.shape and code.shape.child(0))
        return f"items({code.source})"

    def _as(self, kind: Kind, node: ast.expr) -> str:
        return self._coerce(kind, self._code(node), node)

    def _coerce(self, kind: Kind, code: Code, node: ast.expr) -> str:
        if kind in ("any", code.kind):
            return code.source
        if code.kind not in ("any", "null"):
            shown = quote(ast.unparse(node))
            raise ExpressionError(f"{shown} is {_WORDS[code.kind]}, where {_WORDS[kind]} is needed")
        return f"as_{kind}({code.source})"

    def _code(self, node: ast.expr) -> Code:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise ExpressionError("the expression is too long")
        match node:
            case ast.Constant(value):
                return _literal(value)
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute(ast.Name("stream"), fact) if self._stage == "end":
                _require(fact, STREAM_FACTS, "fact about a stream")
                return Code(f"root[{fact!r}]")
            case ast.Attribute(base, key) | ast.Subscript(base, ast.Constant(str(key))):
                return self._member(self._code(base), key)
            case ast.Subscript(base, index):
                array = self._code(base)
                source = f"at({array.source}, {self._code(index).source})"
                return Code(source, "any", array.shape and array.shape.child(0))
            case ast.List(elements) | ast.Tuple(elements):
                return Code(f"[{', '.join(self._code(each).source for each in elements)}]")
            case ast.UnaryOp(ast.Not(), operand):
                return Code(f"(not {self._as('bool', operand)})", "bool")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                symbol = "-" if isinstance(sign, ast.USub) else "+"
                return Code(f"({symbol}{self._as('number', operand)})", "number")
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                operands = (self._as("number", left), self._as("number", right))
                if isinstance(operator, ast.Div) and self._stage in ("end", "health"):
                    return Code(f"ratio({', '.join(operands)})", "number")
                return Code(f"({f' {_ARITHMETIC[type(operator)]} '.join(operands)})", "number")
            case ast.BoolOp(operator, values):
                word = " and " if isinstance(operator, ast.And) else " or "
                return Code(f"({word.join(self._as('bool', each) for each in values)})", "bool")
            case ast.Compare(left, operators, rest):
                pairs = zip([left, *rest], operators, rest, strict=False)
                return Code(f"({' and '.join(self._compare(*each) for each in pairs)})", "bool")
            case ast.IfExp(test, body, orelse):
                yes, no = self._code(body), self._code(orelse)
                source = f"({yes.source} if {self._as('bool', test)} else {no.source})"
                return Code(source, yes.kind if yes.kind == no.kind else "any")
            case ast.Call(ast.Name(name), arguments, keywords):
                return self._call(
                    name, arguments, {each.arg or "**": each.value for each in keywords}
                )
        raise ExpressionError(f"{quote(ast.unparse(node))} is not allowed in an expression")

    def _name(self, name: str) -> Code:
        words, stage = self._words, self._stage
        if name in self._variables:
            return self._variables[name]
        if name in _LITERALS:
            return _literal(_LITERALS[name])
        if name in words.thresholds:
            words.used.add(name)
            return _literal(words.thresholds[name])
        macros = words.definitions if stage == "raw" else words.definitions | words.values
        if name in macros and name not in self._expanding:  # inside its own, a name is the field
            return self._expand(name, macros[name])
        if name in ("prev", "first", *words.states) and stage in ("message", "end"):
            self.needs_stream = True
            words.used.add(name)
            if name in words.states:
                return Code(f"run.state[{name!r}]")
            return Code(f"run.{name}", "any", words.part_shape)
        known = [*words.thresholds, *macros, *words.states]
        if stage in ("end", "health"):
            if name not in ("accepted", "rejected"):
                hint = did_you_mean(name, [*known, "accepted", "rejected"])
                hint = hint or f"; to use a message's field here, aggregate it, as in last({name})"
                raise ExpressionError(f"{quote(name)} is not known here{hint}")
            self.counts_messages = True
            return Code(f"part.{name}", "number")
        if name == "root":
            return Code("root", "any", words.message_shape if stage == "message" else None)
        return self._field(name, known)

    def _expand(self, name: str, text: str) -> Code:
        self._words.used.add(name)
        self._expanding.append(name)
        try:
            return self._code(parse(text))
        except ExpressionError as error:
            raise ExpressionError(f"in {name}: {error}") from None
        finally:
            self._expanding.pop()

    def _field(self, name: str, other_names: list[str]) -> Code:
        if self._stage == "raw":
            return Code(f"part.get({name!r})")
        shape = self._words.part_shape
        _require_declared(name, shape, other_names)
        if name in self._guaranteed:
            return Code(f"part[{name!r}]", self._guaranteed[name])
        return Code(f"part.get({name!r})", "any", shape.child(name))

    def _member(self, base: Code, key: str) -> Code:
        if base.shape:
            _require_declared(key, base.shape, [])
        return Code(f"get({base.source}, {key!r})", "any", base.shape and base.shape.child(key))

    def _compare(self, left_node: ast.expr, operator: ast.cmpop, right_node: ast.expr) -> str:
        left, right = self._code(left_node), self._code(right_node)
        kinds = {left.kind, right.kind}
        if type(operator) in _ORDERING:
            symbol = _ORDERING[type(operator)]
            if kinds == {"any"}:
                return f"order({left.source}, {right.source}) {symbol} 0"
            kind: Kind = "text" if "text" in kinds else "number"
            operands = (self._coerce(kind, left, left_node), self._coerce(kind, right, right_node))
            return f" {symbol} ".join(operands)
        if isinstance(operator, ast.In | ast.NotIn):
            if isinstance(right_node, ast.List | ast.Tuple) and all(
                isinstance(getattr(each, "value", None), str) for each in right_node.elts
            ):
                test = f"{left.source} in {right.source}"
            else:
                test = f"contains({right.source}, {left.source})"
        elif kinds & {"text", "null"} or (len(kinds) == 1 and kinds != {"any"}):
            test = f"{left.source} == {right.source}"
        else:  # Python would take true for 1
            test = f"equal({left.source}, {right.source})"
        return f"not ({test})" if isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn) else test

    def _call(self, name: str, arguments: list[ast.expr], options: dict[str, ast.expr]) -> Code:
        _require(name, [*FUNCTIONS, *AGGREGATES, *_SPECIAL], "function")
        if name in AGGREGATES and not (name in FUNCTIONS and len(arguments) > 1):
            return self._aggregate(name, arguments, options)
        if name == "repeated" and len(arguments) == 1 and self._stage == "message":
            return self._repeated(arguments[0], options)
        if options:
            raise ExpressionError(f"{name}() takes no named arguments")
        if name in FUNCTIONS:
            return self._function(name, arguments)
        return self._special(name, arguments)

    def _function(self, name: str, arguments: list[ast.expr]) -> Code:
        function = FUNCTIONS[name]
        extra = len(arguments) - len(function.takes)
        if extra < 0 or (extra and not function.repeats_last):
            least = "at least " if function.repeats_last else ""
            raise ExpressionError(f"{name}() takes {least}{len(function.takes)} argument(s)")
        sources = [
            self._pattern(argument) if kind == "pattern" else self._as(kind, argument)
            for kind, argument in zip(
                function.takes + function.takes[-1:] * extra, arguments, strict=True
            )
        ]
        return Code(f"call_{name}({', '.join(sources)})", function.gives)

    def _special(self, name: str, arguments: list[ast.expr]) -> Code:
        stage = self._stage
        match name, arguments:
            case "any" | "all", [
                ast.GeneratorExp(test, [ast.comprehension(ast.Name(variable), array, [], 0)])
            ]:
                outer, element = dict(self._variables), f"element{len(self._loops)}"
                elements = self._bind(variable, array, element)
                source = f"{name}({self._as('bool', test)} for {element} in {elements})"
                self._variables = outer
                self._loops.pop()
                return Code(source, "bool")
            case "field", [key] if stage in ("raw", "message"):
                return self._field(self._text(key), [])
            case "found", [_, *_] if stage in ("message", "end"):
                codes = tuple(self._text(each) for each in arguments)
                for code in codes:
                    _require(code, self._words.codes, "finding code")
                if stage == "end":
                    return Code(f"(not run.codes.isdisjoint({codes!r}))", "bool")
                return Code(f"(found(out, {codes!r}) if out else False)", "bool")
            case "opened" | "closed" | "unmatched", [pair] if stage == "end":
                _require(self._text(pair), self._words.pairs, "pair")
                return Code(f"run.pairs[{self._text(pair)!r}].{name}", "number")
        usage = "any(TEST for NAME in ARRAY)" if name in ("any", "all") else "docs/expressions.md"
        raise ExpressionError(f"{name}() cannot be used like this, or not here; see {usage}")

    def _repeated(self, key: ast.expr, options: dict[str, ast.expr]) -> Code:
        for option in options:
            _require(option, ["per"], "option of repeated()")
        per = self._text(options["per"]) if options else "segment"
        _require(per, ["segment", "stream"], "scope")
        self.needs_stream = True
        site = self._words.constant(per)
        return Code(f"run.repeated({site!r}, {per!r}, {self._code(key).source})", "bool")

    def _aggregate(
        self, name: str, arguments: list[ast.expr], options: dict[str, ast.expr]
    ) -> Code:
        if self._stage not in ("end", "health"):
            raise ExpressionError(
                f"{name}() sums up many messages, so it belongs in an indicator or an end rule"
            )
        for option in options:
            _require(option, ["where", "of"], f"option of {name}()")
        population = self._text(options["of"]) if "of" in options else "messages"
        allowed = [each for each in STAGE_OF if each != "streams" or self._stage == "health"]
        _require(population, allowed, "choice for of=")
        family, kinds = AGGREGATES[name]
        if name == "count" and not arguments:
            arguments = [ast.Constant(True)]
        if len(arguments) != len(kinds):
            raise ExpressionError(f"{name}() takes {len(kinds)} argument(s); filter with where=")
        where = options.get("where", ast.Constant(True))
        shown = ", ".join(ast.unparse(each) for each in arguments)
        key = f"{family}({shown}) of {population} where {ast.unparse(where)}"
        if key not in self._words.aggregates:
            inner = Translator(
                self._words, STAGE_OF[population], has_part=not self._words.part_is_optional
            )
            sample = ", ".join(map(inner._as, kinds, arguments))
            self._words.aggregates[key] = Aggregate(
                key,
                family,
                cast(Population, population),
                f"({sample})",
                inner._as("bool", where),
                inner.needs_stream,
            )
        self.aggregates.append(key)
        return Code(f"part.result({key!r}, {name!r})", "number" if name == "count" else "any")

    def _text(self, node: ast.expr) -> str:
        """A string known at load: a literal, or a threshold or definition that is one."""
        try:
            value = ast.literal_eval(self._code(node).source)
        except ValueError:
            value = None
        if not isinstance(value, str):
            raise ExpressionError(f"{quote(ast.unparse(node))} must be a fixed string")
        return value

    def _pattern(self, node: ast.expr) -> str:
        import re2

        options = re2.Options()
        options.log_errors = False
        try:
            return self._words.constant(re2.compile(self._text(node), options))
        except (re2.error, UnicodeError) as error:
            reason = error.args[0].decode(errors="replace") if type(error) is re2.error else error
            raise ExpressionError(f"not a pattern that matches in linear time: {reason}") from None


def _literal(value: Any) -> Code:
    if value is None or isinstance(value, bool | str):
        kind: Kind = "null" if value is None else "bool" if isinstance(value, bool) else "text"
        return Code(repr(value), kind)
    if isinstance(value, int | float) and abs(value) < 1e308 and not math.isnan(value):
        return Code(f"({value!r})", "number")
    if isinstance(value, list):
        return Code(f"[{', '.join(_literal(each).source for each in value)}]")
    raise ExpressionError("only finite numbers, strings, true, false and null can be written")


def _require(name: str, known: Any, what: str) -> None:
    if name not in known:
        hint = did_you_mean(name, known) or (f"; use {either(sorted(set(known)))}" if known else "")
        raise ExpressionError(f"{quote(name)} is not a known {what}{hint}")


def _require_declared(name: str, shape: Shape, other_names: list[str]) -> None:
    """A misspelt field would read as null for ever, and its rule would never fire."""
    if shape.names and name not in shape.names:
        hint = did_you_mean(name, [*shape.names, *other_names]) or "; add it to the schema"
        raise ExpressionError(f"no schema declares the field {quote(name)}{hint}")
