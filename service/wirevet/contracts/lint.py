"""What loads but is probably not what its author meant."""

from collections.abc import Iterator
from typing import Any

import jsonschema

from wirevet.contracts.model import CompiledContract
from wirevet.contracts.schema import Schema
from wirevet.contracts.text import did_you_mean, pointer, quote

_ANNOTATIONS = (
    "$schema $id id $anchor $comment $defs definitions $vocabulary $dynamicAnchor $recursiveAnchor "
    "title description default examples deprecated readOnly writeOnly then else minContains "
    "maxContains contentEncoding contentMediaType contentSchema exclusiveMinimum exclusiveMaximum"
)
_ONE_SCHEMA = (
    "additionalProperties additionalItems unevaluatedProperties unevaluatedItems propertyNames "
    "items prefixItems contains not if then else allOf anyOf oneOf"
)
_NAMED_SCHEMAS = "properties patternProperties dependentSchemas dependencies $defs definitions"


def lint(contract: CompiledContract) -> list[str]:
    data = contract.definition.data
    inherited = contract.definition.parent.data if contract.definition.parent else {}
    warnings = [
        f"{name} is never used"
        for name in contract.unused_names
        if not any(name in inherited.get(table, ()) for table in ("thresholds", "define", "state"))
    ]
    if "detect" not in data and "guess" not in data:
        warnings.append("there is no detect, so the contract applies only when asked for by name")
    if "schema" not in data and "versioned" not in data:
        warnings.append("there is no schema, so any JSON is accepted")
    schemas = {f"version {n} schema": each for n, each in contract.versioning.schemas.items()}
    if contract.envelope:
        schemas["schema"] = contract.envelope
    for label, schema in schemas.items():
        warnings += [f"{label}: {problem}" for problem in lint_schema(schema)]
    return warnings


def lint_schema(schema: Schema) -> Iterator[str]:
    reference = jsonschema.validators.validator_for(
        schema.document, jsonschema.Draft202012Validator
    )
    for error in reference(reference.META_SCHEMA).iter_errors(schema.document):
        yield f"{pointer(error.absolute_path)}: the reference validator finds it malformed"
    keywords = [*reference.VALIDATORS, *_ANNOTATIONS.split(), "x-retired"]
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
