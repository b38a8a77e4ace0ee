"""Schemas of any draft and any number of files, rewritten as parts of one 2020-12 schema."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import jsonschema_rs

from wirevet.contracts.schema.patterns import BACKTRACKING
from wirevet.contracts.schema.validate import Schema

_ONE = (
    *("not", "if", "then", "else", "items", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "unevaluatedItems"),
)
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_MAPS = ("properties", "patternProperties")
STRING_KEYWORDS = ("minLength", "maxLength", "pattern", "format")
NUMBER_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_PLAIN = (
    *("type", "enum", "const", "required", "minProperties", "maxProperties"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *STRING_KEYWORDS,
    *NUMBER_KEYWORDS,
)
_DEFS = "#/$defs/"


class NormalForm:
    """Rewrites schemas to draft 2020-12 with one shared `$defs`, and tests values against them.

    It drops keywords that it cannot express, so check a generated message against the contract.
    """

    def __init__(self) -> None:
        self._defs: dict[str, Any] = {}
        self._names: dict[tuple[str, str], str] = {}
        self._validators: dict[int, tuple[Any, Callable[[Any], bool]]] = {}
        self._formats = False

    def add(self, schema: Schema) -> Any:
        self._formats = schema.formats
        document, resolver = schema.shape._roots[0]
        return self._rewrite(document, resolver, old_draft=False)

    def follow(self, reference: str) -> Any:
        return self._defs[reference.removeprefix(_DEFS)]

    def allows(self, schema: Any, value: Any) -> bool:
        if isinstance(schema, bool):
            return schema
        if id(schema) not in self._validators:
            whole = {**schema, "$defs": self._defs} if _DEFS in json.dumps(schema) else schema
            validator = jsonschema_rs.Draft202012Validator(
                whole, validate_formats=self._formats, pattern_options=BACKTRACKING
            )
            # Holding the schema keeps its id from being used again.
            self._validators[id(schema)] = (schema, validator.is_valid)
        return self._validators[id(schema)][1](value)

    def _rewrite(self, schema: Any, resolver: Any, *, old_draft: bool) -> Any:
        if not isinstance(schema, dict):
            return schema is not False
        if isinstance(schema.get("$schema"), str):
            old_draft = "draft-0" in schema["$schema"]
        if old_draft and "$ref" in schema:
            schema = {"$ref": schema["$ref"]}
        if resolver and isinstance(own := schema.get("$id", schema.get("id")), str):
            with suppress(jsonschema_rs.ReferencingError, ValueError):
                resolver = resolver.lookup(own).resolver
        schema = _modern(schema)

        def rewrite(part: Any) -> Any:
            return self._rewrite(part, resolver, old_draft=old_draft)

        result = {key: schema[key] for key in _PLAIN if key in schema}
        result |= {key: rewrite(schema[key]) for key in _ONE if key in schema}
        result |= {key: [*map(rewrite, schema[key])] for key in _LISTS if schema.get(key)}
        for key in _MAPS:
            if key in schema:
                result[key] = {name: rewrite(part) for name, part in schema[key].items()}
        reference = schema.get("$ref", schema.get("$dynamicRef", schema.get("$recursiveRef")))
        if resolver and isinstance(reference, str):
            with suppress(jsonschema_rs.ReferencingError, ValueError):
                result["$ref"] = self._define(resolver.lookup(reference), old_draft=old_draft)
        return result

    def _define(self, target: Any, *, old_draft: bool) -> str:
        key = (target.resolver.base_uri, json.dumps(target.contents))
        if key not in self._names:
            name = self._names[key] = str(len(self._names))
            self._defs[name] = self._rewrite(target.contents, target.resolver, old_draft=old_draft)
        return _DEFS + self._names[key]


def _modern(written: dict[str, Any]) -> dict[str, Any]:
    schema = dict(written)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.get("additionalItems", True)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    dependencies = [
        {
            "if": {"type": "object", "required": [name]},
            "then": {"required": then} if isinstance(then, list) else then,
        }
        for key in ("dependencies", "dependentRequired", "dependentSchemas")
        for name, then in schema.get(key, {}).items()
    ]
    return schema | {"allOf": [*schema.get("allOf", ()), *dependencies]}
