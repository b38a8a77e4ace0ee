"""Writing trees out as Python, and compiling that.

No text of a contract reaches the source except through `repr`. The source refers to five
variables: `root` (the message, or the facts of a stream's end), `part` (the checked section, or
a summary), `run` (the stream's state), `out` (the findings so far) and `item` (the element of an
`each`, or an indicator's value). `it` holds a value while its type is tested.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import shared
from wirevet.contracts.expressions.functions import FAILURES, RUNTIME, Skip, rule_error
from wirevet.contracts.expressions.simplify import Known, Lookup, Simplifier
from wirevet.contracts.expressions.tree import Node
from wirevet.model.verdicts import Finding

_INDENT = "    "


class Function:
    """One generated function: its source, and the objects that the source names."""

    def __init__(self, name: str, parameters: str) -> None:
        self._name = name
        self._lines = [f"def {name}({parameters}):"]
        self._constants: dict[int, tuple[str, object]] = {}

    def constant(self, role: str, value: object) -> str:
        """Make an object available to the code, and return its name there."""
        return self._constants.setdefault(id(value), (f"{role}{len(self._constants)}", value))[0]

    def add(self, line: str, depth: int = 1) -> None:
        self._lines.append(_INDENT * depth + line)

    @contextmanager
    def block(self, *known: Known | Lookup, depth: int = 1) -> Iterator["Block"]:
        """Statements that share their subexpressions, so the stream's state must hold still."""
        block = Block(self, known)
        yield block
        for indent, line in block.render():
            self.add(line, depth + indent)

    @property
    def source(self) -> str:
        return "\n".join(self._lines)

    def compile(self) -> Callable[..., Any]:
        namespace: dict[str, Any] = RUNTIME | dict(self._constants.values())
        exec(compile(self.source, f"<generated {self._name}>", "exec"), namespace)
        function: Callable[..., Any] = namespace[self._name]
        return function


class Block:
    """Lines made of text and of trees. Pass each tree through `simplify` before writing it."""

    def __init__(self, function: Function, known: tuple[Known | Lookup, ...]) -> None:
        self.constant = function.constant
        self._simplifiers = [Simplifier(each) for each in known or [{}]]
        self._lines: list[tuple[int, tuple[str | Node, ...]]] = []
        self._depth = 0

    def simplify(self, tree: Node) -> Node:
        for simplifier in self._simplifiers:
            tree = simplifier(tree)
        return tree

    def line(self, *pieces: str | Node) -> None:
        self._lines.append((self._depth, pieces))

    def comment(self, key: str) -> None:
        self.line(f"# {repr(key)[1:-1]}")

    @contextmanager
    def under(self, *header: str | Node) -> Iterator[None]:
        self.line(*header, ":")
        self._depth += 1
        yield
        self._depth -= 1

    @contextmanager
    def when(self, test: Node) -> Iterator[None]:
        if test == t.TRUE:
            yield
        else:
            with self.under("if ", test):
                yield

    @contextmanager
    def guarded(self, on_failure: str, *trees: Node, on_skip: str = "pass") -> Iterator[None]:
        """For statements that evaluate `trees`: null skips them, and a failure is handled."""
        if all(tree.is_safe for tree in trees):
            yield
            return
        with self.under("try"):
            yield
        self.line(f"except Skip: {on_skip}")
        self.line(f"except FAILURES as error: {on_failure}")

    def render(self) -> Iterator[tuple[int, str]]:
        writer = _Writer(self.constant)
        trees = [each for _, pieces in self._lines for each in pieces if isinstance(each, Node)]
        for number, tree in enumerate(shared(trees), 1):
            name, source = f"v{number}", writer.bare(tree)
            if tree.is_safe:
                yield 0, f"{name} = {source}"
                writer.names[tree] = name
            else:
                yield 0, f"try: {name} = {source}"
                yield 0, f"except (Skip, *FAILURES) as error: {name} = Failed(error)"
                writer.names[tree] = f"({name}.again() if type({name}) is Failed else {name})"
        for depth, pieces in self._lines:
            yield depth, "".join(e if isinstance(e, str) else writer.bare(e) for e in pieces)


class _Writer:
    def __init__(self, constant: Callable[[str, object], str]) -> None:
        self.names: dict[Node, str] = {}
        self._constant = constant
        self._in_iterable = False
        """Python allows no `:=` in what a generator runs over."""

    def operand(self, tree: Node) -> str:
        """Source that can stand beside any operator."""
        if name := self.names.get(tree):
            return name
        if not tree.operands:
            return self._leaf(tree)
        source, is_atom = self._branch(tree)
        return source if is_atom else f"({source})"

    def bare(self, tree: Node) -> str:
        """Source for a place that takes a whole expression."""
        return self.names.get(tree) or (
            self._branch(tree)[0] if tree.operands else self._leaf(tree)
        )

    def _leaf(self, tree: Node) -> str:
        name = tree.name
        match tree.op:
            case "literal":
                return repr(tree.value)
            case "list":
                return "[]"
            case "pattern":
                return self._constant("pattern", tree.value)
            case "field":
                return f"part.get({name!r})" if tree.types & t.NULL else f"part[{name!r}]"
            case "meta":
                return f"meta(run, {name!r})"
            case "line":
                return "(run.line if run else None)"
            case "in_stream":
                return "run.in_stream"
            case "memory":
                return f"run.{name}"
            case "state":
                return f"run.state[{name!r}]"
            case "fact":
                return f"root[{name!r}]"
            case "counter":
                return f"part.{name}"
            case "pair":
                return f"run.pairs[{tree.value!r}].{name}"
            case "aggregate":
                return f"part.result({tree.value.key!r}, {name!r})"
            case "found" if name == "end":
                return f"(not run.codes.isdisjoint({tree.value!r}))"
            case "found":
                return f"(found(out, {tree.value!r}) if out else False)"
        return name  # a variable, whose name the compiler chose

    def _branch(self, tree: Node) -> tuple[str, bool]:
        """Its source, and whether that needs no brackets around it."""
        name, first, last = tree.name, tree.operands[0], tree.operands[-1]
        match tree.op:
            case "list":
                return f"[{', '.join(map(self.bare, tree.operands))}]", True
            case "member" | "check" | "call":
                return self._inline(tree) or (self._call(tree), True)
            case "version":
                stated = self.operand(first)
                return f"{tree.value!r} if {stated} is None else {stated}", False
            case "not":
                return self._negated(first), False
            case "and" | "or":
                return f" {tree.op} ".join(map(self.operand, tree.operands)), False
            case "if":
                test, yes, no = map(self.operand, tree.operands)
                return f"{yes} if {test} else {no}", False
            case "arithmetic" if len(tree.operands) == 1:
                return name + self.operand(first), False
            case "arithmetic" | "ordering":
                return f"{self.operand(first)} {name} {self.operand(last)}", False
            case "equal" | "contains":
                if parts := self._comparison(tree):
                    return " ".join(parts), False
                return f"{tree.op}({self.bare(first)}, {self.bare(last)})", True
            case "repeated":
                return f"run.repeated({name!r}, {tree.value!r}, {self.bare(first)})", True
        outer, self._in_iterable = self._in_iterable, True
        array = self.operand(first)
        self._in_iterable = outer
        return f"{name}({self.operand(last)} for {tree.value} in {array})", True

    def _call(self, tree: Node) -> str:
        arguments = ", ".join(map(self.bare, tree.operands))
        if tree.op == "member":
            return f"get({arguments}, {tree.name!r})"
        return f"{'as_' if tree.op == 'check' else ''}{tree.name}({arguments})"

    def _inline(self, tree: Node) -> tuple[str, bool] | None:
        """The usual case of the commonest functions, since a call costs more than they do."""
        first, *others = tree.operands
        is_named = first.op in ("variable", "element") or (first.is_safe and first in self.names)
        if self._in_iterable and not is_named:
            return None
        it = self.operand(first) if is_named else "it"

        def bound() -> str:
            return it if is_named else f"(it := {self.bare(first)})"

        match tree.op, tree.name:
            case "member", key:
                return f"{it}.get({key!r}) if type({bound()}) is dict else None", False
            case "check", kind if first.types <= tree.types | t.NULL:
                return f"{it} if {bound()} is not None else as_{kind}({it})", False
            case "check", "number":
                return f"{it} if type({bound()}) in NUMBERS else as_number({it})", False
            case "call", "items":
                return f"{it} if type({bound()}) is list else ()", False
            case "call", "matches":
                pattern = self.operand(others[0])
                return f"type({bound()}) is str and {pattern}.search({it}) is not None", False
        return None

    def _comparison(self, tree: Node) -> tuple[str, str, str] | None:
        """Python's own operator, wherever it cannot take true for 1."""
        left, right = tree.operands
        if tree.op == "contains":
            items = t.literals_in(left)
            if items is None or not all(_compare_plainly(right, each) for each in items):
                return None
            return self.operand(right), "in", repr(tuple(each.value for each in items))
        if right in (t.NONE, t.TRUE, t.FALSE) and left.op not in ("literal", "arithmetic", "list"):
            return self.operand(left), "is", self.operand(right)
        if _compare_plainly(left, right):
            return self.operand(left), "==", self.operand(right)
        return None

    def _negated(self, tree: Node) -> str:
        is_test = tree.op in ("equal", "contains") and tree not in self.names
        if is_test and (parts := self._comparison(tree)):
            opposite = {"is": "is not", "==": "!=", "in": "not in"}[parts[1]]
            return f"{parts[0]} {opposite} {parts[2]}"
        return f"not {self.operand(tree)}"


def _compare_plainly(left: Node, right: Node) -> bool:
    if left.types & right.types & (t.LIST | t.OBJECT):
        return False
    return not any(
        a.types & t.BOOL and b.types & t.NUMBER for a, b in ((left, right), (right, left))
    )


class Expression:
    """One expression on its own. It is compiled when first used, which many never are."""

    def __init__(self, key: str, tree: Node) -> None:
        self.key = key
        self.tree = tree

    @cached_property
    def evaluate(self) -> Callable[[Any, Any, Any, Any, Any], Any]:
        """Raises Skip, or one of FAILURES."""
        function = Function("evaluate", "root, part, run, out, item")
        with function.block() as block:
            block.line("return ", block.simplify(self.tree))
        return function.compile()

    def __call__(self, root: Any, part: Any, run: Any, out: list[Finding], item: Any = None) -> Any:
        """The value, or null when there is none. A failure is added to `out`."""
        try:
            return self.evaluate(root, part, run, out, item)
        except Skip:
            return None
        except FAILURES as error:
            out.append(rule_error(self.key, error))
            return None
