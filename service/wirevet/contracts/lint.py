"""Warnings about a contract that loads but probably does not do what its author meant."""

import ast
from collections.abc import Iterator

import jsonschema

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import FUNCTIONS
from wirevet.contracts.expressions.syntax import parse
from wirevet.contracts.schema.lint import schema_typos
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.schema.validate import Schema
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


def lint(contract: CompiledContract) -> list[str]:
    data = contract.definition.data
    inherited = contract.definition.parent.data if contract.definition.parent else {}
    warnings = [
        f"{name} is never used"
        for name in contract.unused_names
        if not any(name in inherited.get(table, ()) for table in ("thresholds", "define", "state"))
    ]
    open_ended = contract.reads_text or "last_resort" in data
    if "detect" not in data and "guess" not in data and not open_ended:
        warnings.append("there is no detect, so the contract applies only when asked for by name")
    if "schema" not in data and "versioned" not in data and not open_ended:
        warnings.append("there is no schema, so any JSON is accepted")
    schemas = {f"version {n} schema": each for n, each in contract.versioning.schemas.items()}
    if contract.envelope:
        schemas["schema"] = contract.envelope
    for label, schema in schemas.items():
        warnings += [f"{label}: {problem}" for problem in lint_schema(schema)]
    return warnings + contract.notes + list(dict.fromkeys(_expression_typos(contract)))


def lint_schema(schema: Schema) -> Iterator[str]:
    reference = jsonschema.validators.validator_for(
        schema.document, jsonschema.Draft202012Validator
    )
    for error in reference(reference.META_SCHEMA).iter_errors(schema.document):
        yield f"{pointer(error.absolute_path)}: the reference validator finds it malformed"
    yield from schema_typos(schema)


def _expression_typos(contract: CompiledContract) -> Iterator[str]:
    """Conditions that compile, but can never be true because of a typo."""
    data, whole = contract.definition.data, contract.shape
    part = whole.at(contract.versioning.path)
    known = [
        *whole.names,
        *data.get("thresholds", ()),
        *data.get("define", ()),
        *FUNCTIONS,
        "root",
        "null",
        "true",
        "false",
    ]
    for key in ("detect", "guess", "select"):
        # These see other traffic too, so a field that no schema declares may well be meant.
        for node in ast.walk(parse(data.get(key, "null"))):
            name = node.id if isinstance(node, ast.Name) else None
            if name not in known and (hint := did_you_mean(name, known)):
                yield f"{key}: no schema declares the field {quote(name)}{hint}"
    for rule in data.get("rule", ()):
        key = f"rule {rule['code']}"
        yield from (f"{key}: {typo}" for typo in _impossible_values(rule["when"], part))
        field = rule.get("path", "/").split("/")[1:2]
        if part.names and any(field) and field[0] not in part.names:
            hint = did_you_mean(field[0], part.names)
            yield f"{key}: no schema declares the path {quote(rule['path'])}{hint}"


def _impossible_values(expression: str, part: Shape) -> Iterator[str]:
    for node in ast.walk(parse(expression)):
        if not isinstance(node, ast.Compare):
            continue
        steps = ast.unparse(node.left).split(".")
        shape = part.at(steps[1:] if steps[0] in ("prev", "first") else steps)
        allowed = [value for values in shape.keyword("enum") for value in values]
        if not allowed or len(shape.keyword("type")) > len(shape.choices):
            continue  # some branch takes any string
        allowed += shape.keyword("const")
        for literal in ast.walk(node.comparators[0]):
            value = literal.value if isinstance(literal, ast.Constant) else None
            if isinstance(value, str) and value not in allowed:
                yield f"{steps[-1]} is never {quote(value)}{did_you_mean(value, allowed)}"
