"""Translating a whitelisted subset of Python expressions into safe Python source.

No text of a contract reaches the output except through `repr`. The source refers to five
variables: `root` (the message, or the facts of a stream's end), `part` (the checked section, or
a summary), `run` (the stream's memory), `out` (the findings so far) and `item` (the element of an
`each`, or an indicator's value). `it` holds a value while its type is tested.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from wirevet.contracts.expressions.calls import translate_call
from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.expressions.syntax import Code, ExpressionError, literal, parse, require
from wirevet.contracts.expressions.vocabulary import STREAM_FACTS, Stage, Vocabulary
from wirevet.contracts.schema.shape import Shape
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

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
_WORDS = {"number": "a number", "bool": "true or false", "text": "a string", "null": "null"}


class _Loop(NamedTuple):
    name: str
    variable: str
    elements: str


class Translator:
    """Translates the expressions of one rule, value or indicator."""

    def __init__(
        self, vocabulary: Vocabulary, stage: Stage, *, has_part: bool = True, item: str = ""
    ) -> None:
        """`item` is the name under which expressions see the variable `item`."""
        self.words = vocabulary
        self.stage = stage
        self._guaranteed = vocabulary.guaranteed if has_part and stage == "message" else {}
        self._variables: dict[str, Code] = {item: Code("item")} if item else {}
        self._loops: list[_Loop] = []
        self._expanding: list[str] = []
        self._nodes = 0
        self._in_iterable = False
        """Python allows no `:=` in what a generator runs over."""
        self.needs_stream = False
        self.counts_messages = False
        self.aggregates: list[str] = []

    def source(self, text: str, kind: Kind = "any") -> str:
        return self.typed(kind, parse(text))

    def each(self, text: str) -> str:
        """Translate `NAME in ARRAY`, and let later expressions use NAME."""
        match parse(text):
            case ast.Compare(ast.Name(name), [ast.In()], [array]):
                return self._bind(name, array, "item")
        raise ExpressionError(f"write it as NAME in ARRAY, not {quote(text)}")

    @contextmanager
    def loop(self, name: str, array: ast.expr) -> Iterator[str]:
        """Yields a `for` clause. Until the block ends, expressions can use `name`."""
        outer, variable = dict(self._variables), f"element{len(self._loops)}"
        yield f"for {variable} in {self._bind(name, array, variable)}"
        self._variables = outer
        self._loops.pop()

    def scanned(self, source: str) -> str:
        """For a value that is read to its end: doing so on every turn of a loop is quadratic."""
        if not self._loops:
            return source
        names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        for loop in reversed(self._loops) if names else ():
            if loop.variable in names:
                break
            source = f"affordable({source}, {loop.elements})"
        return source

    def _bind(self, name: str, array: ast.expr, variable: str) -> str:
        base = array
        while isinstance(base, ast.Attribute | ast.Subscript):
            base = base.value
        if self._loops and getattr(base, "id", None) != (outer := self._loops[-1].name):
            raise ExpressionError(f"a loop inside a loop must run over a part of {outer}")
        outer_state, self._in_iterable = self._in_iterable, True
        code = self.code(array)
        self._in_iterable = outer_state
        self._loops.append(_Loop(name, variable, f"items({code.source})"))
        self._variables[name] = Code(variable, "any", code.shape and code.shape.child(0))
        return self._loops[-1].elements

    def typed(self, kind: Kind, node: ast.expr) -> str:
        return self.coerce(kind, self.code(node), node)

    def coerce(self, kind: Kind, code: Code, node: ast.expr) -> str:
        if kind in ("any", code.kind):
            return code.source
        if code.kind not in ("any", "null"):
            shown = quote(ast.unparse(node))
            raise ExpressionError(f"{shown} is {_WORDS[code.kind]}, where {_WORDS[kind]} is needed")
        if kind == "number" and not self._in_iterable:  # the usual case costs no call
            return f"(it if type(it := {code.source}) in NUMBERS else as_number(it))"
        return f"as_{kind}({code.source})"

    def code(self, node: ast.expr) -> Code:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise ExpressionError("the expression is too long")
        match node:
            case ast.Constant(value):
                return literal(value)
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute(ast.Name("stream"), fact) if self.stage == "end":
                require(fact, STREAM_FACTS, "fact about a stream")
                return Code(f"root[{fact!r}]")
            case ast.Attribute(base, key) | ast.Subscript(base, ast.Constant(str(key))):
                return self._member(self.code(base), key)
            case ast.Subscript(base, index):
                array = self.code(base)
                source = f"at({array.source}, {self.code(index).source})"
                return Code(source, "any", array.shape and array.shape.child(0))
            case ast.List(elements) | ast.Tuple(elements):
                return Code(f"[{', '.join(self.code(each).source for each in elements)}]")
            case ast.UnaryOp(ast.Not(), operand):
                return Code(f"(not {self.typed('bool', operand)})", "bool")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                symbol = "-" if isinstance(sign, ast.USub) else "+"
                return Code(f"({symbol}{self.typed('number', operand)})", "number")
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                operands = (self.typed("number", left), self.typed("number", right))
                if isinstance(operator, ast.Div) and self.stage in ("end", "health"):
                    return Code(f"ratio({', '.join(operands)})", "number")
                return Code(f"({f' {_ARITHMETIC[type(operator)]} '.join(operands)})", "number")
            case ast.BoolOp(operator, values):
                word = " and " if isinstance(operator, ast.And) else " or "
                return Code(f"({word.join(self.typed('bool', each) for each in values)})", "bool")
            case ast.Compare(left, operators, rest):
                pairs = zip([left, *rest], operators, rest, strict=False)
                return Code(f"({' and '.join(self._compare(*each) for each in pairs)})", "bool")
            case ast.IfExp(test, body, orelse):
                yes, no = self.code(body), self.code(orelse)
                source = f"({yes.source} if {self.typed('bool', test)} else {no.source})"
                return Code(source, yes.kind if yes.kind == no.kind else "any")
            case ast.Call(ast.Name(name), arguments, keywords):
                options = {each.arg or "**": each.value for each in keywords}
                return translate_call(self, name, arguments, options)
        hint = "; call functions by name, as in lower(NAME)" if isinstance(node, ast.Call) else ""
        raise ExpressionError(f"{quote(ast.unparse(node))} is not allowed in an expression{hint}")

    def _name(self, name: str) -> Code:
        words, stage = self.words, self.stage
        if name in self._variables:
            return self._variables[name]
        if name in _LITERALS:
            return literal(_LITERALS[name])
        if name in words.thresholds:
            words.used.add(name)
            return literal(words.thresholds[name])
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
        return self.field(name, known)

    def _expand(self, name: str, text: str) -> Code:
        self.words.used.add(name)
        self._expanding.append(name)
        try:
            return self.code(parse(text))
        except ExpressionError as error:
            raise ExpressionError(f"in {name}: {error}") from None
        finally:
            self._expanding.pop()

    def field(self, name: str, other_names: list[str]) -> Code:
        if self.stage == "raw":
            return Code(f"part.get({name!r})")
        shape = self.words.part_shape
        _require_declared(name, shape, other_names)
        if name in self._guaranteed:
            return Code(f"part[{name!r}]", self._guaranteed[name])
        return Code(f"part.get({name!r})", "any", shape.child(name))

    def _member(self, base: Code, key: str) -> Code:
        if base.shape:
            _require_declared(key, base.shape, [])
        source = f"(it.get({key!r}) if type(it := {base.source}) is dict else None)"
        if self._in_iterable:
            source = f"get({base.source}, {key!r})"
        return Code(source, "any", base.shape and base.shape.child(key))

    def _compare(self, left_node: ast.expr, operator: ast.cmpop, right_node: ast.expr) -> str:
        left, right = self.code(left_node), self.code(right_node)
        kinds = {left.kind, right.kind}
        if type(operator) in _ORDERING:
            symbol = _ORDERING[type(operator)]
            if kinds == {"any"}:
                return f"order({left.source}, {right.source}) {symbol} 0"
            kind: Kind = "text" if "text" in kinds else "number"
            operands = (self.coerce(kind, left, left_node), self.coerce(kind, right, right_node))
            return f" {symbol} ".join(operands)
        if isinstance(operator, ast.In | ast.NotIn):
            if isinstance(right_node, ast.List | ast.Tuple) and all(
                isinstance(getattr(each, "value", None), str) for each in right_node.elts
            ):
                test = f"{left.source} in {right.source}"
            else:
                test = f"contains({self.scanned(right.source)}, {left.source})"
        elif kinds & {"text", "null"} or (len(kinds) == 1 and kinds != {"any"}):
            test = f"{left.source} == {right.source}"
        elif right.source in ("True", "False") and left.kind == "any":
            test = f"{left.source} is {right.source}"
        else:  # Python would take true for 1
            test = f"equal({left.source}, {right.source})"
        return f"not ({test})" if isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn) else test


def _require_declared(name: str, shape: Shape, other_names: list[str]) -> None:
    """A misspelt field would read as null for ever, and its rule would never fire."""
    if shape.names and name not in shape.names:
        hint = did_you_mean(name, [*shape.names, *other_names]) or "; add it to the schema"
        raise ExpressionError(f"no schema declares the field {quote(name)}{hint}")
