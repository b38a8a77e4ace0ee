"""The five drafts of JSON Schema, and the keywords that each one checks."""

from typing import Any

import jsonschema_rs

DRAFTS = {
    "4": "http://json-schema.org/draft-04/schema#",
    "6": "http://json-schema.org/draft-06/schema#",
    "7": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}
# The validator's numbers for them, in the same order.
_NUMBERS = {
    jsonschema_rs.Draft4Validator: jsonschema_rs.Draft4,
    jsonschema_rs.Draft6Validator: jsonschema_rs.Draft6,
    jsonschema_rs.Draft7Validator: jsonschema_rs.Draft7,
    jsonschema_rs.Draft201909Validator: jsonschema_rs.Draft201909,
    jsonschema_rs.Draft202012Validator: jsonschema_rs.Draft202012,
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ANCHORS = _words("$id id $anchor $dynamicAnchor $recursiveAnchor")
ASSERTIONS = _words(
    "type enum const format pattern multipleOf minimum maximum exclusiveMinimum exclusiveMaximum "
    "minLength maxLength minItems maxItems uniqueItems minProperties maxProperties "
    "contentEncoding contentMediaType"
)
ANNOTATIONS = ANCHORS | _words(
    "$schema $comment $defs definitions $vocabulary title description default examples "
    "deprecated readOnly writeOnly contentSchema"
)
ONE_SCHEMA = [
    "additionalProperties",
    "additionalItems",
    "unevaluatedProperties",
    "unevaluatedItems",
    "propertyNames",
    "items",
    "prefixItems",
    "contains",
    "not",
    "if",
    "then",
    "else",
    "allOf",
    "anyOf",
    "oneOf",
]
NAMED_SCHEMAS = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
]

_SINCE_4 = ASSERTIONS - {"const"} | _words(
    "$ref items required properties patternProperties additionalProperties allOf anyOf oneOf not"
)
_SINCE_6 = _SINCE_4 | _words("const contains propertyNames")
_SINCE_7 = _SINCE_6 | _words("if then else")
_SINCE_2019 = _SINCE_7 | _words(
    "dependentRequired dependentSchemas minContains maxContains unevaluatedItems "
    "unevaluatedProperties"
)
_OLD = _words("additionalItems dependencies")
KEYWORDS = {
    jsonschema_rs.Draft4: _SINCE_4 | _OLD,
    jsonschema_rs.Draft6: _SINCE_6 | _OLD,
    jsonschema_rs.Draft7: _SINCE_7 | _OLD,
    jsonschema_rs.Draft201909: _SINCE_2019 | _words("additionalItems $recursiveRef"),
    jsonschema_rs.Draft202012: _SINCE_2019 | _words("prefixItems $dynamicRef"),
}


def draft_of(document: Any) -> int:
    return _NUMBERS[jsonschema_rs.validator_cls_for(document)]


def address_of(draft: int) -> str:
    return dict(zip(_NUMBERS.values(), DRAFTS.values(), strict=True))[draft]


def in_force(schema: Any, draft: int) -> dict[str, Any]:
    """The keywords of a subschema that the validator heeds."""
    if not isinstance(schema, dict):
        return {}
    if "$ref" in schema and draft <= jsonschema_rs.Draft7:
        return {"$ref": schema["$ref"]}
    # The validator goes on checking `dependencies` in the drafts that dropped it.
    return {k: v for k, v in schema.items() if k in KEYWORDS[draft] or k == "dependencies"}


def modernised(keywords: dict[str, Any]) -> dict[str, Any]:
    """With tuples and exclusive bounds as 2020-12 writes them, and `dependencies` as one list.

    Each of those is a field's name, and the subschema that applies if the field is there.
    """
    schema = dict(keywords)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema["additionalItems"]
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    schema["dependencies"] = [
        (name, {"required": needs} if isinstance(needs, list) else needs)
        for keyword in ("dependencies", "dependentRequired", "dependentSchemas")
        for name, needs in schema.get(keyword, {}).items()
    ]
    return schema
