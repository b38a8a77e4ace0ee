"""Specialising a tree: putting in what is known, and working out what follows from it.

The result gives the same value, skips or fails just as the original does. So an operand is
dropped only if it is safe, or would not have been evaluated.
"""

from collections.abc import Callable

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.functions import equal
from wirevet.contracts.expressions.tree import FALSE, NONE, TRUE, Node

Known = dict[Node, Node]
"""For some nodes, what stands in their place: a constant, or a read with narrower types."""


Lookup = Callable[[Node], Node | None]
"""The same, node by node. It is asked only about those that can be reached."""


class Simplifier:
    def __init__(self, known: Known | Lookup) -> None:
        self._lookup = known.get if isinstance(known, dict) else known
        self._done: Known = {}

    def __call__(self, tree: Node) -> Node:
        if (result := self._done.get(tree)) is None:
            result = self._lookup(tree) or (self._rebuilt(tree) if tree.operands else tree)
            self._done[tree] = result
        return result

    def _rebuilt(self, tree: Node) -> Node:
        operands = map(self, tree.operands)  # lazy, so that what is cut off costs nothing
        if tree.op in ("and", "or"):
            neutral, decisive = (TRUE, FALSE) if tree.op == "and" else (FALSE, TRUE)
            kept = []
            for each in operands:
                if each != neutral:
                    kept.append(each)
                if each == decisive:
                    if all(earlier.is_safe for earlier in kept):
                        return decisive
                    break
            return t.node(tree.op, t.BOOL, *kept) if kept[1:] else kept[0] if kept else neutral
        if tree.op == "if" and (test := next(operands)) in (TRUE, FALSE):
            return self(tree.operands[1 if test == TRUE else 2])
        if tree.op == "if":
            yes, no = operands
            return yes if yes == no and test.is_safe else t.choice(test, yes, no)
        return _folded(t.node(tree.op, tree.types, *operands, name=tree.name, value=tree.value))


def _folded(tree: Node) -> Node:
    match tree:
        case Node("check", _, (operand,)) if operand.types <= tree.types:
            return operand
        case Node("check", "bool", (operand,)) if operand.types <= t.BOOL | t.NULL:
            return _folded(t.equal(operand, TRUE))
        case Node("not", _, (Node("literal", value=value),)):
            return t.constant(not value)
        case Node("not", _, (Node("not", _, (operand,)),)):
            return operand
        case Node("arithmetic", "-", (Node("literal", value=number),)):
            return t.constant(-number)
        case Node("call", "coalesce", operands):
            return _coalesce([each for each in operands if each != NONE])
        case Node("ordering", symbol, (Node("call", "order", (left, right)), _)) if (
            left.types | right.types <= t.NUMBER | t.NULL and left.is_safe and right.is_safe
        ):
            numbers = (_folded(t.check("number", each)) for each in (left, right))
            return t.node("ordering", t.BOOL, *numbers, name=symbol)
    return _decided(tree) if tree.is_safe else tree


def _decided(tree: Node) -> Node:
    """For a safe node: its value, if the operands' values or types settle it."""
    match tree:
        case Node("equal", _, (Node("literal", value=left), Node("literal", value=right))):
            return t.constant(equal(left, right))
        case Node("equal", _, (left, right)) if not left.types & right.types:
            return FALSE
        case Node("contains", _, (container, Node("literal", value=wanted))):
            if (items := t.literals_in(container)) is not None:
                return t.constant(any(equal(each.value, wanted) for each in items))
        case Node("member", _, (base,)) if not base.types & t.OBJECT:
            return NONE
        case Node("call", "matches" | "starts_with", (text, *_)) if not text.types & t.TEXT:
            return FALSE
        case Node("call", "extract", (text, _)) if not text.types & t.TEXT:
            return NONE
    return tree


def _coalesce(operands: list[Node]) -> Node:
    if len(operands) < 2:
        return operands[0] if operands else NONE
    types = frozenset().union(*(each.types for each in operands))
    if any(not each.types & t.NULL for each in operands):
        types -= t.NULL
    return t.call("coalesce", types, *operands)
