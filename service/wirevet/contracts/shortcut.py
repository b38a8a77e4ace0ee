"""A faster way for the usual message: valid, of an expected version, and with nothing to report.

It decodes JSON straight into structs and runs the same rules on them. It can only accept: at
anything else it stops, having changed nothing, and the plain path takes that message.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import path_of
from wirevet.contracts.expressions.generate import Block, Expression, Function
from wirevet.contracts.expressions.simplify import Simplifier
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.structs import Place, UnsupportedError

_GIVE_UP = "break"


def write_shortcut(
    contract: CompiledContract, versions: Sequence[int], *, keeps: bool
) -> Function | None:
    """None if the contract can have none. With `keeps`, it also makes a store's rows.

    The function runs until a frame that it cannot accept. It gives how many it did accept of each
    version, and that frame. It skips fields unseen, so the caller must know that they are UTF-8
    and not nested too deeply.
    """
    if contract.follows_order or contract.reads_origin or contract.reads_text or contract.private:
        return None
    counts = "".join(f"accepted{version}, " for version in versions)
    function = Function("shortcut", "frames, run, rows")
    function.add(f"{counts.replace(',', ' =')}0")
    function.add("for line, raw in frames:")
    written = 0
    for version in versions:
        test = "" if version == versions[-1] else _looks_like(function, contract, version)
        with suppress(UnsupportedError):
            _write_version(function, contract, version, test, keeps=keeps)
            written += 1
    function.add(_GIVE_UP, 2)
    function.add(f"else: return ({counts}), None")
    function.add(f"return ({counts}), (line, raw)")
    return function if written else None


def _looks_like(function: Function, contract: CompiledContract, version: int) -> str:
    """A quick guess from the bytes. A wrong one costs only time: the struct tests the version."""
    versioning = contract.versioning
    others = [each.shape for number, each in versioning.schemas.items() if number != version]
    for name in versioning.schemas[version].shape.always_required:
        if not any(name in shape.declared for shape in others):
            return f"raw.rfind({json.dumps(name).encode()!r}) > 0"  # twice as fast as `in`
    tag = re.escape(json.dumps(versioning.field))
    pattern = rf"{tag}\s*:\s*{version}\b"
    if version == versioning.default:  # which need not be stated
        pattern = rf"{tag}\s*:\s*(?!{version}\b)\d"
    search = function.constant("states_version", re.compile(pattern.encode()).search)
    return f"{'not ' * (version == versioning.default)}{search}(raw)"


def _write_version(
    function: Function, contract: CompiledContract, version: int, test: str, *, keeps: bool
) -> None:
    root, section = _places(contract, version)
    depth = 3 if test else 2

    def resolve(tree: Node) -> Node | None:
        if tree.op == "found":
            return t.FALSE  # or else the shortcut has given up already
        if tree.op == "version":
            return t.constant(version)
        path = path_of(tree)
        if path is None or None in path.steps:
            return None
        place = section if path.base == "section" else root
        for step in path.steps:
            place = place.child(str(step))
        return place.read()

    def resolve_unchecked(tree: Node) -> Node | None:
        return t.member(t.variable("root"), tree.name) if tree.op == "field" else None

    with function.block(resolve, depth=depth) as block:
        if select := contract.program.select:
            selects = Simplifier(resolve_unchecked)(select.tree)
            _require(block, "select", selects)
        for condition in list(root.conditions()):
            _require(block, "a bound of the schema", condition)
        _write_steps(block, contract, version, keeps=keeps)
        decode = function.constant("decode", msgspec.json.Decoder(root.annotation()).decode)
        if test:
            function.add(f"if {test}:", 2)
        function.add(f"try: {root.variable} = {decode}(raw)", depth)
        function.add(f"except {function.constant('Refusal', msgspec.DecodeError)}: break", depth)
        for statement in root.assignments():
            function.add(statement, depth)
    function.add(f"accepted{version} += 1; continue", depth)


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
        if (fires := block.simplify(fires)) != t.FALSE and not _always_skips(fires):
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


def _always_skips(tree: Node) -> bool:
    """As when it computes with a field that this version does without. Raising Skip is slow."""
    if tree.op == "check" and tree.name != "bool" and tree.operands[0] == t.NONE:
        return True
    if tree.op in ("and", "or", "not", "check"):
        return _always_skips(tree.operands[0])
    first = next((each for each in tree.operands if not each.is_safe), None)
    return tree.op in ("ordering", "arithmetic") and first is not None and _always_skips(first)


def _evaluated(block: Block, name: str, expression: Expression) -> Node:
    if (tree := block.simplify(expression.tree)).is_safe:
        return tree
    block.comment(expression.key)
    with block.guarded(_GIVE_UP, tree, on_skip=f"{name} = None"):
        block.line(f"{name} = ", tree)
    return t.variable(name)
