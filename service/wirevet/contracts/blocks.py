"""Compiling `[block.NAME]`: state kept by key, and text that arrives in pieces."""

from contextlib import ExitStack
from typing import Any, NamedTuple

from wirevet.contracts.builder import Builder
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.generate import Block, Expression
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.schema import shape
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.steps import FindingTemplate
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_MEMBERS = ("line", "closed", "text", "value", "fault", "incomplete", "differs", "unoffered")
"""What a rule sees of an ended block, beside its fields."""
_CHANGE = ("key", "opens", "closes", "identity", "append", "whole", "tool")
"""The keys of a step, in the order in which `BlockTracker.apply` takes their values."""


class BlockStep(NamedTuple):
    """One way in which a message changes a block."""

    key: str
    loops: list[tuple[str, Node]]
    """Each variable and its array, outermost first."""
    when: Node
    change: list[Node]
    fields: dict[str, Node]

    def write(self, code: Block, name: str) -> None:
        when = code.simplify(self.when)
        arrays = [code.simplify(array) for _, array in self.loops]
        change = [code.simplify(each) for each in self.change]
        fields = [code.simplify(each) for each in self.fields.values()]
        pieces: list[str | Node] = [piece for each in change for piece in (each, ", ")]
        pieces.append("{")
        for field, tree in zip(self.fields, fields, strict=True):
            pieces += [f"{field!r}: ", tree, ", "]
        failed = f"report_once(out, {self.key!r}, error)"
        code.comment(self.key)
        with code.guarded(failed, *arrays), ExitStack() as loops:
            for (variable, _), array in zip(self.loops, arrays, strict=True):
                loops.enter_context(code.under(f"for {variable} in ", array))
            with code.guarded(failed, when, *change, *fields), code.when(when):
                code.line(f"changes.append(({name!r}, ", *pieces, "}))")


class BlockRule(NamedTuple):
    when: Expression
    template: FindingTemplate
    once: bool


class BlockType(NamedTuple):
    name: str
    steps: list[BlockStep]
    rules: list[BlockRule]
    is_json: bool
    default: bytes
    """The text of a block that got none."""
    schema: Schema | None


def write_changes(code: Block, types: list[BlockType]) -> bool:
    """Only gathers the changes, so that every expression sees the blocks as they were.

    Returns whether there can be any.
    """
    steps = [(each.name, step) for each in types for step in each.steps]
    steps = [(name, step) for name, step in steps if code.simplify(step.when) != t.FALSE]
    if steps:
        code.line("changes = []")
    for name, step in steps:
        step.write(code, name)
    return bool(steps)


def block_shapes(data: dict[str, Any]) -> dict[str, shape.Shape]:
    """The members that each block may have, so that a misspelt one is caught at load."""

    def shape_of(table: dict[str, Any]) -> shape.Shape:
        fields = [name for step in table.get("step", ()) for name in step.get("set", ())]
        members: dict[str, Any] = {name: {} for name in (*_MEMBERS, *table.get("fields", fields))}
        return shape.Shape([shape.Node({"properties": members}, None)])

    return {name: shape_of(table) for name, table in data.get("block", {}).items()}


def compile_blocks(builder: Builder) -> list[BlockType]:
    definition, tables = builder.definition, builder.definition.data.get("block", {})
    rules: dict[str, list[BlockRule]] = {name: [] for name in tables}
    for table in definition.data.get("rule", ()):
        key, name = f"rule {table['code']}", table.get("block")
        if (name is None) == (table.get("at") == "block_end"):
            raise definition.error(key, 'block and at = "block_end" go together')
        if name is None:
            continue
        if name not in tables:
            hint = did_you_mean(name, tables)
            raise definition.error(f"{key}: block", f"there is no block {quote(name)}{hint}")
        rules[name].append(_rule(builder, key, table))
    return [_block_type(builder, name, table, rules[name]) for name, table in tables.items()]


def _block_type(
    builder: Builder, name: str, table: dict[str, Any], rules: list[BlockRule]
) -> BlockType:
    key, schema = f"block.{name}", None
    if name in builder.vocabulary.pairs:
        raise builder.definition.error(key, "that name is in [pair] already")
    if "schema" in table:
        schema = Schema.from_file(*builder.definition.locate(table["schema"], f"{key}.schema"))
    steps = [
        _step(builder, name, f"{key}.step[{number}]", each)
        for number, each in enumerate(table.get("step", ()), 1)
    ]
    is_json = bool(table.get("json") or schema or any("tool" in e for e in table.get("step", ())))
    return BlockType(name, steps, rules, is_json, table.get("default", "").encode(), schema)


def _step(builder: Builder, name: str, key: str, table: dict[str, Any]) -> BlockStep:
    scope, each = Translator(builder.vocabulary, "message"), table.get("each", [])
    loops = []
    for depth, text in enumerate([each] if isinstance(each, str) else each):
        with builder.at(f"{key}.each"):
            loops.append((f"item{depth}", scope.each(text, f"item{depth}")))
    if "key" not in table:  # such a block comes whole
        table = table | {"opens": "true", "closes": "true"}

    def tree(member: str, default: str = "null") -> Node:
        is_test = member in ("when", "opens", "closes")
        text = table.get(member, default)
        return builder.expression(f"{key}.{member}", text, scope, "bool" if is_test else "any").tree

    fields, allowed = {}, builder.vocabulary.blocks[name].names
    for field, text in table.get("set", {}).items():
        if field in _MEMBERS or field not in allowed:
            problem = "is reserved" if field in _MEMBERS else f"is not in block.{name}.fields"
            raise builder.definition.error(f"{key}.set.{field}", f"that name {problem}")
        fields[field] = builder.expression(f"{key}.set.{field}", text, scope).tree
    return BlockStep(key, loops, tree("when", "true"), [*map(tree, _CHANGE)], fields)


def _rule(builder: Builder, key: str, table: dict[str, Any]) -> BlockRule:
    if table.get("rejects") or "each" in table:
        raise builder.definition.error(key, "a rule about a block takes no rejects and no each")
    words, name = builder.vocabulary, table["block"]
    scope = Translator(words, "end", item=name, item_shape=words.blocks[name])
    when = builder.expression(f"{key}: when", table["when"], scope, "bool")
    message = builder.template(f"{key}: message", table["message"], scope)
    template = FindingTemplate(table["code"], table["severity"], "", message)
    return BlockRule(when, template, table.get("once", False))
