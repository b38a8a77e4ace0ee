"""One schema for a contract's whole messages: envelope, versions, discriminators and `select`."""

import ast
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.syntax import parse
from wirevet.contracts.schema.normal_form import NormalForm
from wirevet.contracts.schema_set import having, scope_of

_LITERALS = {"true": True, "false": False}
_OBJECT = {"type": "object"}
_SECTIONS_TO_ONE_ABSENT = 4


def message_schema(contract: CompiledContract, form: NormalForm) -> dict[str, Any]:
    data, versioning = contract.definition.data, contract.versioning
    sections = []
    for version, schema in versioning.schemas.items():
        parts = [form.add(schema)]
        parts += [
            _known_tags(table, schema.shape.always_required)
            for table in data.get("discriminator", ())
        ]
        if versioning.field:
            is_required = version != versioning.default
            gate = having([versioning.field], {"const": version}, strict=is_required)
            parts.append(_OBJECT | gate)
        sections.append(having(versioning.path, {"allOf": parts}))
    if versioning.optional and versioning.path:
        absent = _OBJECT | having(versioning.path, {"type": "null"}, strict=False)
        sections = [*sections * _SECTIONS_TO_ONE_ABSENT, absent]
    whole: list[Any] = [{"anyOf": sections}]
    if contract.envelope:
        whole.append(form.add(contract.envelope))
    if contract.selects:
        whole += [_OBJECT, _selected(parse(data["select"]), data)]
    return {"allOf": whole}


def _known_tags(table: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """Restrict a discriminator to its listed tags, and to others only if it has a fallback."""
    field = table["field"].split(".")
    tags = [having(field, {"const": tag}) for tag in table["schemas"]]
    if "fallback" in table:
        tags.append(having(field, {"type": "string", "not": {"enum": list(table["schemas"])}}))
    if table["field"] not in required:
        tags.append(_OBJECT | having(field, False, strict=False))
    scope = scope_of(table)
    return {"if": {"allOf": scope}, "then": {"anyOf": tags}} if scope else {"anyOf": tags}


def _selected(node: ast.expr, data: dict[str, Any]) -> Any:
    """A schema for the constants that `select` requires, which random values would not hit."""
    if isinstance(node, ast.BoolOp):
        keyword = "allOf" if isinstance(node.op, ast.And) else "anyOf"
        return {keyword: [_selected(each, data) for each in node.values]}
    if isinstance(node, ast.Name) and node.id in data.get("define", ()):
        return _selected(parse(data["define"][node.id]), data)
    match node:
        case ast.Compare(left, [ast.Eq() | ast.In() as operator], [right]):
            values = _constants(right, data)
            if isinstance(operator, ast.In) and not _is_list(right, data):
                values = []
            if isinstance(operator, ast.Eq) and not values:
                left, values = right, _constants(left, data)
            if values and (path := _path(left, data)):
                return having(path, {"enum": values})
        case ast.Compare(left, [ast.NotEq()], [ast.Name("null")]) if path := _path(left, data):
            return having(path, True)
        case ast.Call(ast.Name("starts_with"), [subject, ast.Constant(str(prefix)), *_]):
            if path := _path(subject, data):
                escaped = "".join("\\" * (c in r"\.+*?()|[]{}^$") + c for c in prefix)
                return having(path, {"type": "string", "pattern": f"^{escaped}"})
    return True


def _is_list(node: ast.expr, data: dict[str, Any]) -> bool:
    named = data.get("thresholds", {}).get(node.id) if isinstance(node, ast.Name) else None
    return isinstance(node, ast.List) or isinstance(named, list)


def _constants(node: ast.expr, data: dict[str, Any]) -> list[Any]:
    if isinstance(node, ast.List):
        return [value for each in node.elts for value in _constants(each, data)]
    if isinstance(node, ast.Name):
        value = (_LITERALS | data.get("thresholds", {})).get(node.id, [])
        return value if isinstance(value, list) else [value]
    return [node.value] if isinstance(node, ast.Constant) else []


def _path(node: ast.expr, data: dict[str, Any]) -> list[str] | None:
    match node:
        case ast.Name("root"):
            return []
        case ast.Name(name) if name not in data.get("define", ()):
            return [name]
        case ast.Call(ast.Name("field"), [ast.Constant(str(name))]):
            return [name]
        case ast.Attribute(holder, name) | ast.Subscript(holder, ast.Constant(str(name))):
            return None if (path := _path(holder, data)) is None else [*path, name]
    return None
