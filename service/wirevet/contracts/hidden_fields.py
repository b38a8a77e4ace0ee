"""Finding values that take a field's name, so that a rule reads them in the field's place."""

import ast
from collections.abc import Iterator
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.syntax import parse
from wirevet.model.verdicts import Severity


def hidden_fields(contract: CompiledContract) -> Iterator[tuple[Severity, str]]:
    """It is an error where the rule reads a member of the field, which it can then never see."""
    data, fields = contract.definition.data, contract.shape.at(contract.versioning.path)
    for name, table in data.get("values", {}).items():
        source = parse(table.get("from", f"field({name!r})"))
        source_nodes = list(_nodes(source, data, set()))
        is_field = name in fields.names or any(_is_name(each, name) for each in source_nodes)
        if not is_field or _passes_on(source, name):
            continue
        members = {*fields.child(name).names, *_members(source_nodes, name)}
        for rule in data.get("rule", ()):
            texts = (rule[key] for key in ("when", "each") if key in rule)
            nodes = [node for text in texts for node in _nodes(parse(text), data, set())]
            if any(_is_name(each, name) for each in nodes):
                yield (
                    "warning" if members.isdisjoint(_members(nodes, name)) else "error",
                    f"values.{name} hides the field {name} from rule {rule['code']}; "
                    f"rename the value, or read the field as field('{name}')",
                )


def _nodes(tree: ast.AST, data: dict[str, Any], seen: set[str]) -> Iterator[ast.AST]:
    """Those of the definitions that it names too."""
    for node in ast.walk(tree):
        yield node
        if isinstance(node, ast.Name) and node.id in data.get("define", {}).keys() - seen:
            seen.add(node.id)
            yield from _nodes(parse(data["define"][node.id]), data, seen)


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _members(nodes: list[ast.AST], name: str) -> Iterator[object]:
    for node in nodes:
        match node:
            case ast.Attribute(base, key) | ast.Subscript(base, ast.Constant(key)):
                if _is_name(base, name):
                    yield key


def _passes_on(source: ast.AST, name: str) -> bool:
    """Whether the value is the field itself, at least for some messages."""
    match source:
        case ast.IfExp(_, body, orelse):
            return _passes_on(body, name) or _passes_on(orelse, name)
        case ast.Call(ast.Name("coalesce"), arguments):
            return any(_passes_on(each, name) for each in arguments)
    spellings = (name, f"root.{name}", f"root[{name!r}]", f"field({name!r})")
    return ast.unparse(source) in spellings
