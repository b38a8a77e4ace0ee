"""The typed tree of an expression, which analysis, simplification and generation all work on.

Nodes are immutable and compare by content, so a subexpression that occurs twice is one key of a
dict. Definitions and thresholds are already expanded, and every run-time type test is a node.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

Types = frozenset[str]
"""The JSON types that a value may have."""

NULL, BOOL, NUMBER, TEXT, LIST, OBJECT = (
    frozenset([name]) for name in ("null", "bool", "number", "text", "list", "object")
)
ANY = NULL | BOOL | NUMBER | TEXT | LIST | OBJECT
TYPES_OF_KIND = {"null": NULL, "bool": BOOL, "number": NUMBER, "text": TEXT, "any": ANY}

Op = Literal[
    "literal",  # `value`
    "list",  # of its operands
    "pattern",  # `value` is a compiled pattern, and `name` its text
    "variable",  # of the generated function
    "element",  # a loop's variable; `value` is the array's node
    "field",  # `name`, of the section
    "member",  # `name`, of its operand
    "meta",  # `name`, of the transport's metadata
    "version",  # its operand, which reads a version field, or else the default in `value`
    "line",
    "in_stream",
    "memory",  # prev or first
    "state",
    "fact",  # stream.NAME
    "counter",  # a count in a summary, such as accepted
    "pair",  # `value` is the pair, and `name` the count
    "aggregate",  # `value` is the Aggregate, and `name` the function
    "found",  # `value` holds the codes; `name` is "message" or "end"
    "repeated",  # `name` tells this use from others; `value` is its scope
    "check",  # its operand, which must be of the kind `name`
    "not",
    "and",
    "or",
    "if",  # test, yes, no
    "arithmetic",  # `name` is the symbol; one operand or two
    "ordering",  # likewise, of two numbers or two strings
    "equal",
    "contains",  # container, wanted
    "call",  # `name` is a run-time function
    "loop",  # `name` is any or all; array, test; `value` is the variable
]


class Node(NamedTuple):
    """Make one with `node`, which works out the members after `types`."""

    op: Op
    name: str
    operands: tuple["Node", ...]
    value: Any
    types: Types
    is_safe: bool
    """It cannot fail, skip or change anything, so it may be evaluated early, or not at all."""
    is_stable: bool
    """It has one value throughout the check of a message."""
    needs_stream: bool
    """It reads earlier messages, other than through `remembered`."""
    depth: int
    digest: int

    def __hash__(self) -> int:
        return self.digest  # a tuple would hash all that is below it again, each time


# Stderr may hold any text, and a summary any number, so what is read at an end is never safe.
_UNSAFE = {"check", "arithmetic", "repeated", "aggregate", "fact"}
_UNSTABLE = {"element", "found", "repeated"}
_OF_THE_STREAM = {"memory", "state", "repeated"}
_SAFE_CALLS = {"at", "items", "coalesce", "starts_with", "matches", "extract", "join"}
_SAFE_CALLS |= {"is_number", "is_text", "is_list", "is_object"}


def node(op: Op, types: Types, *operands: Node, name: str = "", value: Any = None) -> Node:
    is_safe = op not in _UNSAFE and (op != "call" or name in _SAFE_CALLS)
    if op == "contains" and operands[0].types & (NUMBER | BOOL):
        is_safe = False
    is_stable, needs_stream, depth = op not in _UNSTABLE, op in _OF_THE_STREAM, 0
    for each in operands:
        is_safe &= each.is_safe
        is_stable &= each.is_stable
        needs_stream |= each.needs_stream
        depth = max(depth, each.depth)
    if op == "if" and operands[0].op == "in_stream":
        needs_stream = False
    if op == "loop":
        is_stable = operands[0].is_stable and _varies_only_with(operands[1], {value})
    digest = hash((op, name, types, *[each.digest for each in operands]))
    return Node(
        op, name, operands, value, types, is_safe, is_stable, needs_stream, depth + 1, digest
    )


def _varies_only_with(tree: Node, variables: set[str]) -> bool:
    if tree.is_stable or tree.op in _UNSTABLE:
        return tree.is_stable or (tree.op == "element" and tree.name in variables)
    variables = variables | {tree.value} if tree.op == "loop" else variables
    return all(_varies_only_with(each, variables) for each in tree.operands)


def constant(value: Any) -> Node:
    if isinstance(value, list):
        return node("list", LIST, *map(constant, value))
    # Its name keeps 1 and 1.0 apart, which Python takes for equal.
    return node("literal", types_of(value), name=repr(value), value=value)


def types_of(value: Any) -> Types:
    known = {type(None): NULL, bool: BOOL, int: NUMBER, float: NUMBER, str: TEXT}
    return known.get(type(value), ANY)


TRUE, FALSE, NONE = constant(True), constant(False), constant(None)
IN_STREAM = node("in_stream", BOOL)


def variable(name: str, types: Types = ANY) -> Node:
    return node("variable", types, name=name)


def field(name: str, types: Types = ANY) -> Node:
    return node("field", types, name=name)


def member(base: Node, name: str, types: Types = ANY) -> Node:
    return node("member", types, base, name=name)


def version(stated: Node, default: int | None) -> Node:
    return node("version", NUMBER | NULL, stated, value=default)


def memory(name: str) -> Node:
    return node("memory", OBJECT | NULL, name=name)


def state(name: str, types: Types = ANY) -> Node:
    return node("state", types, name=name)


def call(name: str, types: Types, *operands: Node) -> Node:
    return node("call", types, *operands, name=name)


def check(kind: str, operand: Node) -> Node:
    return node("check", TYPES_OF_KIND[kind], operand, name=kind)


def negation(operand: Node) -> Node:
    return node("not", BOOL, operand)


def conjunction(*operands: Node) -> Node:
    return operands[0] if len(operands) == 1 else node("and", BOOL, *operands)


def choice(test: Node, yes: Node, no: Node) -> Node:
    return node("if", yes.types | no.types, test, yes, no)


def equal(left: Node, right: Node) -> Node:
    return node("equal", BOOL, left, right)


def contains(container: Node, wanted: Node) -> Node:
    return node("contains", BOOL, container, wanted)


def literals_in(tree: Node) -> list[Node] | None:
    """The items of a list that holds nothing but literals."""
    is_plain = tree.op == "list" and all(each.op == "literal" for each in tree.operands)
    return list(tree.operands) if is_plain else None


def walk(*trees: Node) -> Iterator[Node]:
    """Each distinct node once, before those that it holds."""
    pending, seen = list(reversed(trees)), set()
    while pending:
        if (each := pending.pop()) not in seen:
            seen.add(each)
            yield each
            pending += reversed(each.operands)
