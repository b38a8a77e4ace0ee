"""Schemas of any draft and any number of files, rewritten as parts of one 2020-12 schema."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from wirevet.contracts.schema.dialects import DRAFTS, draft_of, in_force, modernised
from wirevet.contracts.schema.patterns import BACKTRACKING
from wirevet.contracts.schema.validate import Schema

_ONE = (
    *("not", "if", "then", "else", "items", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "unevaluatedItems"),
)
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
STRING_KEYWORDS = ("minLength", "maxLength", "pattern", "format")
NUMBER_KEYWORDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_PLAIN = (
    *("type", "enum", "const", "required", "minProperties", "maxProperties"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *STRING_KEYWORDS,
    *NUMBER_KEYWORDS,
)
_FOR_READERS = ("title", "description", "default", "examples", "deprecated", "x-retired")
_DEFS = "#/$defs/"


class NormalForm:
    """Rewrites schemas to draft 2020-12 with one shared `$defs`, and tests values against them."""

    def __init__(self, *, for_readers: bool = False, taken: Iterable[str] = ()) -> None:
        """`for_readers` keeps descriptions and patterns as written. `taken` are names in use."""
        self.definitions: dict[str, Any] = {}
        self.is_exact = True
        """False after a custom meta-schema, or a dynamic reference with several targets."""
        self._for_readers = for_readers
        self._taken = set(taken)
        self._names: dict[tuple[int, str, str], str] = {}
        self._validators: dict[int, tuple[Any, Callable[[Any], bool]]] = {}
        self._schema = Schema(True)

    def add(self, schema: Schema, part: Any = None) -> Any:
        """The whole schema, or `part`, whose references are read as if it stood at the root."""
        self._schema = schema
        document, resolver = schema.shape.root
        if part is None:
            return self._rewrite(document, resolver, schema.draft)
        return self._rewrite(part, _inside(document, resolver, schema.draft), schema.draft)

    def follow(self, reference: str) -> Any:
        return self.definitions[reference.removeprefix(_DEFS)]

    def allows(self, schema: Any, value: Any) -> bool:
        if isinstance(schema, bool):
            return schema
        if id(schema) not in self._validators:
            refers = _DEFS in json.dumps(schema)
            validator = jsonschema_rs.Draft202012Validator(
                {**schema, "$defs": self.definitions} if refers else schema,
                validate_formats=self._schema.formats,
                pattern_options=BACKTRACKING,
            )
            # Holding the schema keeps its id from being used again.
            self._validators[id(schema)] = (schema, validator.is_valid)
        return self._validators[id(schema)][1](value)

    def _rewrite(self, written: Any, resolver: Any, draft: int, *, is_inside: bool = False) -> Any:
        if not isinstance(written, dict):
            return written is not False
        draft = _draft(written, draft)
        self.is_exact &= written.get("$schema", DRAFTS["7"]) in DRAFTS.values()
        resolver = resolver if is_inside else _inside(written, resolver, draft)
        schema = _modern(written, draft)

        def rewrite(part: Any) -> Any:
            return self._rewrite(part, resolver, draft)

        result = {key: written[key] for key in _FOR_READERS if self._for_readers and key in written}
        result |= {key: schema[key] for key in _PLAIN if key in schema}
        if "properties" in schema:
            result["properties"] = {n: rewrite(each) for n, each in schema["properties"].items()}
        for pattern, part in schema.get("patternProperties", {}).items():
            result.setdefault("patternProperties", {})[self._pattern(pattern)] = rewrite(part)
        result |= {key: rewrite(schema[key]) for key in _ONE if key in schema}
        result |= {key: [*map(rewrite, schema[key])] for key in _LISTS if schema.get(key)}
        if "pattern" in result:
            result["pattern"] = self._pattern(result["pattern"])
        if self._for_readers and not self._schema.formats:
            result.pop("format", None)  # generated types would check what the contract does not
        for keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
            if resolver and isinstance(schema.get(keyword), str):
                self.is_exact &= keyword == "$ref" or not self._has_several_anchors()
                with suppress(jsonschema_rs.ReferencingError, ValueError):
                    target = self._define(schema[keyword], resolver, draft)
                    if result.setdefault("$ref", target) != target:
                        result.setdefault("allOf", []).append({"$ref": target})
        return result

    def _pattern(self, pattern: str) -> str:
        return self._schema.written_patterns.get(pattern, pattern) if self._for_readers else pattern

    def _has_several_anchors(self) -> bool:
        text = json.dumps([self._schema.document, self._schema.referred])
        anchors = re.findall(r'"\$(?:dynamic|recursive)Anchor": ("[^"]*"|true)', text)
        return len(set(anchors)) < len(anchors) or "//json-schema.org/" in "".join(
            re.findall(r'"\$ref": "[^"]*"', text)
        )

    def _define(self, reference: str, resolver: Any, draft: int) -> str:
        target = resolver.lookup(reference)
        key = (id(self._schema), target.resolver.base_uri, json.dumps(target.contents))
        if key not in self._names:
            name = self._names[key] = self._new_name(reference)
            draft = _draft(target.resolver.lookup("#").contents, draft)
            self.definitions[name] = self._rewrite(
                target.contents, target.resolver, draft, is_inside=True
            )
        return _DEFS + self._names[key]

    def _new_name(self, reference: str) -> str:
        """Generators name a type after its definition."""
        last = re.split(r"[/#]", reference.rstrip("/#"))[-1].removesuffix(".json")
        stem = re.sub(r"[^\w-]+", "_", unquote(last).removesuffix(".schema"), flags=re.ASCII)
        name, number = stem or "root", 1
        while name in self._taken:
            name = f"{stem or 'root'}_{(number := number + 1)}"
        self._taken.add(name)
        return name


def _draft(schema: Any, outer: int) -> int:
    is_stated = isinstance(schema, dict) and schema.get("$schema") in DRAFTS.values()
    return draft_of(schema) if is_stated else outer


def _inside(schema: Any, resolver: Any, draft: int) -> Any:
    """The resolver for the references within a schema, whose own `$id` may change their base."""
    if not resolver or not isinstance(schema, dict):
        return resolver
    own = schema.get("id" if draft == jsonschema_rs.Draft4 else "$id")
    if isinstance(own, str) and not ("$ref" in schema and draft <= jsonschema_rs.Draft7):
        with suppress(jsonschema_rs.ReferencingError, ValueError):
            return resolver.lookup(own).resolver
    return resolver


def _modern(written: dict[str, Any], draft: int) -> dict[str, Any]:
    schema = modernised(in_force(written, draft))
    dependencies = [
        {"if": {"type": "object", "required": [name]}, "then": then}
        for name, then in schema["dependencies"]
    ]
    if draft < jsonschema_rs.Draft7:  # which would not heed `if`
        dependencies = [{"anyOf": [{"not": each["if"]}, each["then"]]} for each in dependencies]
    return schema | {"allOf": [*schema.get("allOf", ()), *dependencies]}
