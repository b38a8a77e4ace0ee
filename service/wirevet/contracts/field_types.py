"""The types that a section's fields can have once it has passed a schema."""

from collections.abc import Iterable
from typing import Any

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.tree import Types
from wirevet.contracts.schema.validate import Schema

_TYPES = {
    "null": t.NULL,
    "boolean": t.BOOL,
    "integer": t.NUMBER,
    "number": t.NUMBER,
    "string": t.TEXT,
    "array": t.LIST,
    "object": t.OBJECT,
}


def field_types(schemas: Iterable[Schema]) -> dict[str, Types]:
    """For the fields that every version declares outright. One that may be missing may be null."""
    first, *others = [_declared(schema.document) for schema in schemas]
    return {
        name: types.union(*(each[name] for each in others))
        for name, types in first.items()
        if all(name in each for each in others)
    }


def _declared(document: Any) -> dict[str, Types]:
    if not _is_direct(document):
        return {}
    required = document.get("required", ()) if document.get("type") == "object" else ()
    return {
        name: _types(schema) if name in required else _types(schema) | t.NULL
        for name, schema in document.get("properties", {}).items()
    }


def _types(schema: Any) -> Types:
    if not _is_direct(schema) or "type" not in schema:
        return t.ANY
    names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return frozenset().union(*(_TYPES.get(name, t.ANY) for name in names))


def _is_direct(schema: Any) -> bool:
    """Before 2019-09 a $ref switches off the keywords beside it."""
    return isinstance(schema, dict) and "$ref" not in schema
