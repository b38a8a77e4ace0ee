"""From the text of an expression to its typed tree. Only a small subset of Python is let in."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.calls import translate_call
from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.expressions.syntax import ExpressionError, Typed, literal, parse, require
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.expressions.vocabulary import STREAM_FACTS, Expansion, Stage, Vocabulary
from wirevet.contracts.schema.shape import Shape
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_MAX_NODES = 20_000  # after definitions are expanded
FINDING_COUNTERS = ("flagged_messages", "flagged_runs", "ended_runs")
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
    element: Node


class Translator:
    """Resolves names and checks types in the expressions of one rule, value or indicator."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        stage: Stage,
        *,
        has_part: bool = True,
        item: str = "",
        item_shape: Shape | None = None,
        versions: Sequence[int] = (),
    ) -> None:
        """`item` is the name under which expressions see the variable `item`.

        `versions` are those to which a rule is limited.
        """
        self.words = vocabulary
        self.stage = stage
        self._versions = versions
        self._guaranteed = vocabulary.guaranteed if has_part and stage == "message" else {}
        self._variables = {item: Typed(t.variable("item"), "any", item_shape)} if item else {}
        self._loops: list[_Loop] = []
        self._expanding: list[str] = []
        self._named: list[str] = []
        """The definitions named so far."""
        self._nodes = 0

    def tree(self, text: str, kind: Kind = "any") -> Node:
        return self.finished(self.checked(kind, parse(text)))

    def finished(self, tree: Node) -> Node:
        """The last step for a whole tree, since only whole paths can be followed."""
        rewrite = self.words.across_versions
        return rewrite(tree, self._versions, is_raw=self.stage == "raw") if rewrite else tree

    def for_samples(self, stage: Stage) -> "Translator":
        """An aggregate also sees the messages that lack an optional section."""
        return Translator(self.words, stage, has_part=not self.words.part_is_optional)

    def each(self, text: str, variable: str = "item") -> Node:
        """The array of `NAME in ARRAY`. Later expressions can use NAME."""
        match parse(text):
            case ast.Compare(ast.Name(name), [ast.In()], [array]):
                return self.finished(self._bind(name, array, variable).value)
        raise ExpressionError(f"write it as NAME in ARRAY, not {quote(text)}")

    @contextmanager
    def loop(self, name: str, array: ast.expr) -> Iterator[Node]:
        """Yields the loop's element. Until the block ends, expressions can use it as `name`."""
        outer = dict(self._variables)
        yield self._bind(name, array, f"element{len(self._loops)}")
        self._variables = outer
        self._loops.pop()

    def scanned(self, tree: Node) -> Node:
        """For a value that is read to its end: doing so on every turn of a loop is quadratic."""
        if not self._loops:
            return tree
        reads = [each for each in t.walk(tree) if not each.operands and each.op != "literal"]
        for _, element in reversed(self._loops) if reads else ():
            if element in reads:
                break
            tree = t.call("affordable", tree.types, tree, element.value)
        return tree

    def _bind(self, name: str, array: ast.expr, variable: str) -> Node:
        base = array
        while isinstance(base, ast.Attribute | ast.Subscript):
            base = base.value
        if self._loops and getattr(base, "id", None) != (outer := self._loops[-1].name):
            raise ExpressionError(f"a loop inside a loop must run over a part of {outer}")
        tree, _, shape = self.translate(array)
        element = t.node("element", t.ANY, name=variable, value=t.call("items", t.LIST, tree))
        self._loops.append(_Loop(name, element))
        self._variables[name] = Typed(element, "any", shape and shape.child(0))
        return element

    def checked(self, kind: Kind, node: ast.expr) -> Node:
        return self.coerce(kind, self.translate(node), node)

    def coerce(self, kind: Kind, typed: Typed, node: ast.expr) -> Node:
        if kind in ("any", typed.kind):
            return typed.tree
        if typed.kind not in ("any", "null"):
            shown, found = quote(ast.unparse(node)), _WORDS[typed.kind]
            raise ExpressionError(f"{shown} is {found}, where {_WORDS[kind]} is needed")
        return t.check(kind, typed.tree)

    def translate(self, node: ast.expr) -> Typed:
        self._count(1)
        match node:
            case ast.Constant(value):
                return literal(value)
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute(ast.Name("stream"), fact) if self.stage == "end":
                require(fact, STREAM_FACTS, "fact about a stream")
                return Typed(t.node("fact", t.ANY, name=fact))
            case ast.Attribute(base, key) | ast.Subscript(base, ast.Constant(str(key))):
                tree, _, shape = self.translate(base)
                if shape:
                    _require_declared(key, shape, [])
                return Typed(t.member(tree, key), "any", shape and shape.child(key))
            case ast.Subscript(base, index):
                tree, _, shape = self.translate(base)
                item = t.call("at", t.ANY, tree, self.translate(index).tree)
                return Typed(item, "any", shape and shape.child(0))
            case ast.List(elements) | ast.Tuple(elements):
                return Typed(t.node("list", t.LIST, *[self.translate(e).tree for e in elements]))
            case ast.UnaryOp(ast.Not(), operand):
                return Typed(t.negation(self.checked("bool", operand)), "bool")
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self._arithmetic("-" if isinstance(sign, ast.USub) else "+", operand)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return self._arithmetic(_ARITHMETIC[type(operator)], left, right)
            case ast.BoolOp(operator, values):
                word: t.Op = "and" if isinstance(operator, ast.And) else "or"
                tests = [self.checked("bool", each) for each in values]
                return Typed(t.node(word, t.BOOL, *tests), "bool")
            case ast.Compare(left, operators, rest):
                pairs = zip([left, *rest], operators, rest, strict=False)
                return Typed(t.conjunction(*[self._compare(*each) for each in pairs]), "bool")
            case ast.IfExp(test, body, orelse):
                yes, no = self.translate(body), self.translate(orelse)
                tree = t.choice(self.checked("bool", test), yes.tree, no.tree)
                return Typed(tree, yes.kind if yes.kind == no.kind else "any")
            case ast.Call(ast.Name(name), arguments, keywords):
                options = {each.arg or "**": each.value for each in keywords}
                return translate_call(self, name, arguments, options)
        hint = "; call functions by name, as in lower(NAME)" if isinstance(node, ast.Call) else ""
        raise ExpressionError(f"{quote(ast.unparse(node))} is not allowed in an expression{hint}")

    def _arithmetic(self, symbol: str, *nodes: ast.expr) -> Typed:
        numbers = [self.checked("number", each) for each in nodes]
        if symbol == "/" and self.stage in ("end", "health"):
            return Typed(t.call("ratio", t.NUMBER, *numbers), "number")
        return Typed(t.node("arithmetic", t.NUMBER, *numbers, name=symbol), "number")

    def _name(self, name: str) -> Typed:
        words, stage = self.words, self.stage
        if name in self._variables:
            return self._variables[name]
        if name in _LITERALS:
            return literal(_LITERALS[name])
        if name in words.thresholds:
            words.used.add(name)
            return literal(words.thresholds[name])
        macros = words.definitions if stage == "raw" else words.definitions | words.values
        if name in macros:
            self._named.append(name)
            if name not in self._expanding:  # inside its own, a name is the field
                return self._definition(name, macros[name])
        if name in ("prev", "first", *words.states) and stage in ("message", "end"):
            words.used.add(name)
            if name in words.states:
                return Typed(t.state(name))
            return Typed(t.memory(name), "any", words.part_shape)
        known = [*words.thresholds, *macros, *words.states]
        if stage == "health" and name in FINDING_COUNTERS:
            return Typed(t.node("counter", t.NUMBER, name=f"findings.{name}"), "number")
        if stage in ("end", "health"):
            if name not in ("accepted", "rejected"):
                hint = did_you_mean(name, [*known, "accepted", "rejected"])
                hint = hint or f"; to use a message's field here, aggregate it, as in last({name})"
                raise ExpressionError(f"{quote(name)} is not known here{hint}")
            return Typed(t.node("counter", t.NUMBER, name=name), "number")
        if name == "root":
            shape = words.message_shape if stage == "message" else None
            return Typed(t.variable("root"), "any", shape)
        return self.field(name, known)

    def _definition(self, name: str, text: str) -> Typed:
        """Translated once for each setting in which it could mean something else."""
        words = self.words
        setting = (name, self.stage, bool(self._guaranteed), *self._variables.items(), *self._loops)
        known = words.expansions.get(setting)
        if known and known.named.isdisjoint(self._expanding):
            self._named += known.named
            self._count(known.size)
            return known.typed
        named, nodes, repeats = len(self._named), self._nodes, words.repeats
        typed = self._expand(name, text)
        known = Expansion(typed, self._nodes - nodes, frozenset(self._named[named:]))
        if words.repeats == repeats and known.named.isdisjoint(self._expanding):
            words.expansions[setting] = known
        return typed

    def _count(self, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > _MAX_NODES:
            raise ExpressionError("the expression is too long")

    def _expand(self, name: str, text: str) -> Typed:
        self.words.used.add(name)
        self._expanding.append(name)
        try:
            return self.translate(parse(text))
        except ExpressionError as error:
            raise ExpressionError(f"in {name}: {error}") from None
        finally:
            self._expanding.pop()

    def field(self, name: str, other_names: list[str]) -> Typed:
        if self.stage == "raw":
            return Typed(t.field(name))
        shape = self.words.part_shape
        _require_declared(name, shape, other_names)
        if kind := self._guaranteed.get(name):
            return Typed(t.field(name, t.TYPES_OF_KIND[kind]), kind)
        return Typed(t.field(name), "any", shape.child(name))

    def _compare(self, left_node: ast.expr, operator: ast.cmpop, right_node: ast.expr) -> Node:
        left, right = self.translate(left_node), self.translate(right_node)
        if symbol := _ORDERING.get(type(operator)):
            kinds = {left.kind, right.kind}
            kind: Kind = "text" if "text" in kinds else "number"
            if kinds == {"any"}:
                operands = (t.call("order", t.NUMBER, left.tree, right.tree), t.constant(0))
            else:
                operands = (
                    self.coerce(kind, left, left_node),
                    self.coerce(kind, right, right_node),
                )
            return t.node("ordering", t.BOOL, *operands, name=symbol)
        if isinstance(operator, ast.In | ast.NotIn):
            test = t.contains(self.scanned(right.tree), left.tree)
        else:
            test = t.equal(left.tree, right.tree)
        return t.negation(test) if isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn) else test


def _require_declared(name: str, shape: Shape, other_names: list[str]) -> None:
    """A misspelt field would read as null for ever, and its rule would never fire."""
    if shape.names and name not in shape.names:
        hint = did_you_mean(name, [*shape.names, *other_names]) or "; add it to the schema"
        raise ExpressionError(f"no schema declares the field {quote(name)}{hint}")
