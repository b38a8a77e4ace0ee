"""The schemas of one contract: its envelope, and one for each version."""

from collections.abc import Container, Sequence
from datetime import date
from typing import Any

from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.schema.references import References, read_json
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.versions.tags import discriminators_in
from wirevet.contracts.versions.versioning import Versioning
from wirevet.text.quoting import quote

_KINDS: dict[str, Kind] = {
    "number": "number",
    "integer": "number",
    "string": "text",
    "boolean": "bool",
}


def load_schemas(definition: Definition) -> tuple[Schema | None, Versioning]:
    """Load the envelope schema, if there is one, and the schema of each version.

    Without `[versioned]` there is one version, whose schema covers the whole message.
    """
    data = definition.data
    if "versioned" not in data:
        schema = _load(definition, data.get("schema"), "schema", data.get("discriminator", ()))
        return None, single_version(schema, data.get("version", 1))
    table = data["versioned"]
    for key in ("field", "schemas"):
        if key not in table:
            raise definition.error(f"versioned.{key}", "is missing")
    schemas = {
        int(version): _load(
            definition, file, f"versioned.schemas.{version}", discriminators_in(data, int(version))
        )
        for version, file in sorted(table["schemas"].items(), key=lambda each: int(each[0]))
    }
    retired = {
        version: schemas.pop(version, None) for version in sorted({*table.get("retired", ())})
    }
    if not schemas:
        raise definition.error("versioned.retired", "it leaves no version to accept")
    for version in retired:
        if not retired[version] and version > max(schemas):
            raise definition.error("versioned.retired", f"there is no version {version}")
    if "default" in table and table["default"] not in schemas | retired:
        raise definition.error("versioned.default", f"version {table['default']} has no schema")
    envelope = _load(definition, data["schema"], "schema") if "schema" in data else None
    return envelope, Versioning(
        path=tuple(table["path"].split(".")) if table.get("path") else (),
        field=table["field"],
        default=table.get("default"),
        optional=table.get("optional", False),
        all_or_nothing=table.get("all_or_nothing", False),
        schemas=schemas,
        deprecated=_deprecated(definition, schemas, retired),
        retired=retired,
    )


def _deprecated(
    definition: Definition, accepted: Container[int], retired: Container[int]
) -> dict[int, str]:
    dates = {int(n): day for n, day in definition.data["versioned"].get("deprecated", {}).items()}
    for version, day in dates.items():
        key = f"versioned.deprecated.{version}"
        if version not in accepted and version not in retired:
            raise definition.error(key, f"version {version} has no schema")
        try:
            dates[version] = date.fromisoformat(day).isoformat()
        except ValueError:
            raise definition.error(key, f'{quote(day)} is not a date like "2027-03-01"') from None
    return {version: day for version, day in dates.items() if version in accepted}


def single_version(schema: Schema, version: int = 1) -> Versioning:
    return Versioning((), None, version, False, False, {version: schema}, {}, {})


def _load(
    definition: Definition,
    file: str | None,
    key: str,
    discriminators: Sequence[dict[str, Any]] = (),
) -> Schema:
    formats = definition.data.get("formats", False)
    if file is None:
        if discriminators:
            raise definition.error(key, "a discriminator needs a schema to start from")
        return Schema(True)
    path, root = definition.locate(file, key)
    references = _references(definition)
    if not discriminators:
        return Schema.from_file(path, root, formats=formats, references=references)
    document = read_json(path)
    if not isinstance(document, dict):
        raise definition.error(key, "a discriminator needs a schema that is an object")
    added = [case for table in discriminators for case in cases(table)]
    return Schema.from_file(
        path,
        root,
        document=document | ({"allOf": [*document.get("allOf", ()), *added]} if added else {}),
        label=f"{path} (with the discriminators of {definition.path.name})",
        formats=formats,
        references=references,
    )


def _references(definition: Definition) -> References:
    mapped = definition.data.get("references", {}).items()
    return {uri: definition.locate(name, "references", or_folder=True)[0] for uri, name in mapped}


def cases(table: dict[str, Any]) -> list[dict[str, Any]]:
    """Expand a discriminator into `if`/`then` subschemas, so one validator covers every tag."""
    targets: list[tuple[dict[str, Any], str | bool]] = [
        ({"const": tag}, target) for tag, target in table["schemas"].items()
    ]
    if "fallback" in table:
        targets.append(({"not": {"enum": list(table["schemas"])}}, table["fallback"]))
    return [
        {
            "if": {"allOf": [*scope_of(table), having(table["field"].split("."), test)]},
            "then": target and {"$ref": target},
        }
        for test, target in targets
        if target is not True
    ]


def within(table: dict[str, Any]) -> dict[str, list[Any]]:
    """For each field that limits a discriminator, the values under which it applies."""
    limits = table.get("within", {}).items()
    return {field: value if isinstance(value, list) else [value] for field, value in limits}


def scope_of(table: dict[str, Any]) -> list[Any]:
    """The schemas that a section must match for a discriminator to apply."""
    return [having(field.split("."), {"enum": values}) for field, values in within(table).items()]


def having(path: Sequence[str], test: Any, *, strict: bool = True) -> Any:
    """A schema for one nested field. Unless `strict`, a value that lacks the field passes too."""
    for step in reversed(path):
        required = {"type": "object", "required": [step]} if strict else {}
        test = required | {"properties": {step: test}}
    return test


def guaranteed_fields(schemas: list[Schema]) -> dict[str, Kind]:
    """The fields that every schema unconditionally requires, with the same type in each."""
    claims = [set(_guarantees(schema)) for schema in schemas]
    return dict(set.intersection(*claims))


def _guarantees(schema: Schema) -> list[tuple[str, Kind]]:
    document = schema.document
    # Before 2019-09 a $ref switches off the keywords beside it.
    if not isinstance(document, dict) or document.get("type") != "object" or "$ref" in document:
        return []
    fields = [
        (name, document.get("properties", {}).get(name)) for name in schema.shape.always_required
    ]
    return [
        (name, _KINDS[field["type"]])
        for name, field in fields
        if isinstance(field, dict) and "$ref" not in field and str(field.get("type")) in _KINDS
    ]
