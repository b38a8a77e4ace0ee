"""Slips in a schema that compiles: mostly keywords that check nothing."""

from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from wirevet.contracts.schema.validate import Schema
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_IN_EVERY_DRAFT = (
    "$schema $id id $ref $anchor $comment $defs definitions $vocabulary $dynamicAnchor "
    "$recursiveAnchor title description default examples deprecated readOnly writeOnly "
    "contentEncoding contentMediaType contentSchema type enum format pattern multipleOf minimum "
    "maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems uniqueItems "
    "items minProperties maxProperties required properties patternProperties additionalProperties "
    "allOf anyOf oneOf not"
)
_SINCE_6 = "const contains propertyNames"
_SINCE_7 = f"{_SINCE_6} if then else"
_SINCE_2019 = (
    f"{_SINCE_7} dependentRequired dependentSchemas minContains maxContains unevaluatedItems "
    "unevaluatedProperties"
)
_BY_DRAFT: dict[type, str] = {
    jsonschema_rs.Draft4Validator: "additionalItems dependencies",
    jsonschema_rs.Draft6Validator: f"{_SINCE_6} additionalItems dependencies",
    jsonschema_rs.Draft7Validator: f"{_SINCE_7} additionalItems dependencies",
    jsonschema_rs.Draft201909Validator: f"{_SINCE_2019} additionalItems $recursiveRef",
    jsonschema_rs.Draft202012Validator: f"{_SINCE_2019} prefixItems $dynamicRef",
}
_ONE_SCHEMA = (
    "additionalProperties additionalItems unevaluatedProperties unevaluatedItems propertyNames "
    "items prefixItems contains not if then else allOf anyOf oneOf"
)
_NAMED_SCHEMAS = "properties patternProperties dependentSchemas dependencies $defs definitions"


def schema_typos(schema: Schema) -> Iterator[str]:
    draft = jsonschema_rs.validator_cls_for(schema.document)
    keywords = [*_IN_EVERY_DRAFT.split(), *_BY_DRAFT[draft].split(), "x-retired"]
    for path, node in _subschemas(schema.document, ()):
        where = pointer(path) or "/"
        for keyword in node:
            if keyword not in keywords and not keyword.startswith("x-"):
                yield f"{where}: {quote(keyword)} checks nothing{did_you_mean(keyword, keywords)}"
        if node.get("additionalProperties") is False and "patternProperties" not in node:
            declared = node.get("properties", {})
            for name in node.get("required", ()):
                if name not in declared:
                    hint = did_you_mean(name, declared)
                    yield f"{where}: {quote(name)} is required but not allowed{hint}"
        yield from (f"{where}: {problem}" for problem in _retired(node))


def _retired(node: dict[str, Any]) -> Iterator[str]:
    retired, allowed = (
        node.get("x-retired", {}),
        node.get("enum", [node["const"]] if "const" in node else []),
    )
    if not isinstance(retired, dict):
        yield "x-retired must map each retired value to its successor"
        return
    for old, new in retired.items():
        if old in allowed:
            yield f"{quote(old)} is retired but still allowed"
        for successor in new if isinstance(new, list) else [new]:
            if successor not in allowed:
                yield f"{quote(successor)}, the successor of {quote(old)}, is not in the enum"


def _subschemas(
    node: Any, path: tuple[Any, ...]
) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    if isinstance(node, list):
        for index, each in enumerate(node):
            yield from _subschemas(each, (*path, index))
    elif isinstance(node, dict):
        yield path, node
        for keyword in _ONE_SCHEMA.split():
            yield from _subschemas(node.get(keyword), (*path, keyword))
        for keyword in _NAMED_SCHEMAS.split():
            named = node.get(keyword)
            for name, each in named.items() if isinstance(named, dict) else ():
                yield from _subschemas(each, (*path, keyword, name))
