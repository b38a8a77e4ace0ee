"""A faster way for the usual message: valid, of one version, and with nothing to report.

It decodes JSON straight into structs and runs the same rules on them. It can only accept: at
anything else it stops, having changed nothing, and the plain path takes that message.
"""

import msgspec

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import path_of
from wirevet.contracts.expressions.generate import Block, Expression, Function
from wirevet.contracts.expressions.simplify import Simplifier
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.structs import Place, UnsupportedError

_GIVE_UP = "break"


def write_shortcut(contract: CompiledContract, version: int, *, keeps: bool) -> Function | None:
    """None if the contract can have none. With `keeps`, it also makes a store's rows.

    The function runs until a frame that it cannot accept, and gives how many it did and that frame.
    It skips fields unseen, so the caller must know that they are UTF-8 and not nested too deeply.
    """
    if contract.follows_order or contract.reads_origin or contract.reads_text or contract.private:
        return None
    root, section = _places(contract, version)

    def resolve(tree: Node) -> Node | None:
        if tree.op == "found":
            return t.FALSE  # or else the shortcut has given up already
        path = path_of(tree)
        if path is None or None in path.steps:
            return None
        place = section if path.base == "section" else root
        for step in path.steps:
            place = place.child(str(step))
        return place.read()

    def resolve_unchecked(tree: Node) -> Node | None:
        return t.member(t.variable("root"), tree.name) if tree.op == "field" else None

    function = Function("shortcut", "frames, run, rows")
    function.add("accepted = 0")
    function.add("for line, raw in frames:")
    try:
        with function.block(resolve, depth=2) as block:
            if select := contract.program.select:
                selects = Simplifier(resolve_unchecked)(select.tree)
                _require(block, "select", selects)
            for condition in list(root.conditions()):
                _require(block, "a bound of the schema", condition)
            _write_steps(block, contract, version, keeps=keeps)
            decode = function.constant("decode", msgspec.json.Decoder(root.annotation()).decode)
            function.add(f"try: {root.variable} = {decode}(raw)", 2)
            function.add(f"except {function.constant('Refusal', msgspec.DecodeError)}: break", 2)
            for statement in root.assignments():
                function.add(statement, 2)
    except UnsupportedError:
        return None
    function.add("accepted += 1", 2)
    function.add("else: return accepted, None")
    function.add("return accepted, (line, raw)")
    return function


def _places(contract: CompiledContract, version: int) -> tuple[Place, Place]:
    versioning = contract.versioning
    section = root = Place(contract.shape, "message")
    root.apply({"type": "object"})
    root.apply(contract.envelope.document if contract.envelope else True)
    for step in versioning.path:
        section = section.require(step)
        section.apply({"type": "object"})
    section.apply(versioning.schemas[version].document)
    if field := versioning.field:
        stated = section.child(field) if version == versioning.default else section.require(field)
        stated.apply({"type": "integer", "minimum": version, "maximum": version})
    return root, section


def _require(block: Block, key: str, test: Node) -> None:
    if (test := block.simplify(t.negation(test))) != t.FALSE:
        block.comment(key)
        with block.guarded(_GIVE_UP, test, on_skip=_GIVE_UP):
            block.line("if ", test, f": {_GIVE_UP}")


def _write_steps(block: Block, contract: CompiledContract, version: int, *, keeps: bool) -> None:
    """Whatever can give up comes before anything is changed."""
    program = contract.program
    for rule in program.rules["message"]:
        fires = rule.when
        if rule.each:
            fires = t.node("loop", t.BOOL, rule.each, rule.when, name="any", value="item")
        if (fires := block.simplify(fires)) != t.FALSE:
            block.comment(rule.key)
            # A null skips one item, not the rest of them.
            with block.guarded(_GIVE_UP, fires, on_skip=_GIVE_UP if rule.each else "pass"):
                block.line("if ", fires, f": {_GIVE_UP}")
    values = program.values if keeps or contract.derives_values else []
    row = [_evaluated(block, f"value{number}", each) for number, each in enumerate(values)]
    view = contract.in_view if keeps else None
    in_view = _evaluated(block, "in_view", view) if view else t.TRUE
    samplings = program.samplings_of("messages")
    for each in samplings:
        each.write(block, rehearsal=_GIVE_UP)
    for each in samplings:
        each.write(block)
    if keeps:
        with block.when(in_view):
            cells = [piece for each in row for piece in (", ", each)]
            block.line(f"rows.append((line, {version!r}", *cells, "))")


def _evaluated(block: Block, name: str, expression: Expression) -> Node:
    if (tree := block.simplify(expression.tree)).is_safe:
        return tree
    block.comment(expression.key)
    with block.guarded(_GIVE_UP, tree, on_skip=f"{name} = None"):
        block.line(f"{name} = ", tree)
    return t.variable(name)
