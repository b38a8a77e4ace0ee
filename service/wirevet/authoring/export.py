"""One self-contained JSON Schema that accepts what a contract's schemas accept.

Code generators ignore `if` and `then`, and cope badly with nested `allOf`. So versions and
discriminators become unions, and parts are merged wherever that changes nothing.
"""

import json
import re
from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.schema.dialects import DRAFTS
from wirevet.contracts.schema.normal_form import NormalForm
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.schema_set import cases, having, within
from wirevet.model.errors import ContractError

Table = dict[str, Any]

# What these mean depends on the fields that are declared beside them.
_CLOSING = ("additionalProperties", "unevaluatedProperties")
_ADDITIONS = {"type", "required", "properties"}


def export(
    contract: CompiledContract, version: int | None = None, *, listed_only: bool = False
) -> dict[str, Any]:
    """Of all accepted versions, or of one. `listed_only` leaves out tags that are not listed."""
    form, versioning = NormalForm(for_readers=True), contract.versioning
    schemas = versioning.schemas if version is None else {version: versioning.all_schemas[version]}
    sections = [
        _section(contract, number, _Union(each, form, listed_only))
        for number, each in schemas.items()
    ]
    may_be_absent = versioning.optional and bool(versioning.path)
    sections += [{"type": "null"}] * may_be_absent
    whole = having(versioning.path, _any_of(sections), strict=not may_be_absent)
    if contract.selects or versioning.path:
        whole = _both(whole, {"type": "object"})
    if contract.envelope:
        whole = _both(form.add(contract.envelope), whole)
    about = {"title": contract.name, "description": contract.definition.description}
    return _document(whole, form, {key: text for key, text in about.items() if text})


def self_contained(schema: Schema) -> dict[str, Any]:
    form = NormalForm(for_readers=True)
    return _document(form.add(schema), form, {})


def _document(whole: Any, form: NormalForm, about: dict[str, str]) -> dict[str, Any]:
    if not form.is_exact:
        raise ContractError(
            "a custom meta-schema, or a $dynamicRef with several targets, cannot be exported"
        )
    body = whole if isinstance(whole, dict) else {} if whole else {"not": {}}
    used: dict[str, Any] = {}
    pending = [body]
    while pending:  # those that were merged into a union are no longer needed
        for name in re.findall(r'"\$ref": "#/\$defs/([\w-]+)"', json.dumps(pending.pop())):
            if name not in used and name in form.definitions:
                pending.append(used.setdefault(name, form.definitions[name]))
    definitions = {"$defs": used} if used else {}
    return {"$schema": DRAFTS["2020-12"]} | about | body | about | definitions


def _section(contract: CompiledContract, version: int, union: "_Union") -> Any:
    versioning, tables = contract.versioning, contract.definition.data.get("discriminator", [])
    section = union.form.add(union.schema)
    count = sum(len(cases(table)) for table in tables)
    # In a union, a tag without a schema would count as evaluated, which in the contract it is not.
    is_open = any(True in table["schemas"].values() for table in tables)
    if tables and not (is_open and "unevaluatedProperties" in section):
        # Loading put the discriminators' cases last. Their union takes that place, since
        # `unevaluatedProperties` sees only what stands beside it.
        kept = (before := section.pop("allOf", []))[: len(before) - count]
        added = union.of(tables, {})
        section |= {"allOf": [*kept, added]} if kept or added.keys() & section.keys() else added
    if field := versioning.field:
        is_default = version == versioning.default
        section = _both(section, having([field], {"const": version}, strict=not is_default))
    if versioning.path and union.schema.is_valid(None):  # a null section counts as an absent one
        section = _both(section, {"not": {"type": "null"}})
    return section


class _Union(NamedTuple):
    """Writes the discriminators of one version as alternatives."""

    schema: Schema
    form: NormalForm
    listed_only: bool

    def of(self, tables: list[Table], tags: dict[str, Any]) -> dict[str, Any]:
        """For a message that is known to have these tags."""
        tables = [
            table
            for table in tables
            if all(tags[name] in values for name, values in within(table).items() if name in tags)
        ]
        table = next((each for each in tables if within(each).keys() <= tags.keys()), None)
        if table is None:
            conditions = [self.form.add(self.schema, case) for x in tables for case in cases(x)]
            return {"allOf": conditions} if conditions else {}

        field, listed = table["field"], list(table["schemas"])
        rest = [each for each in tables if each is not table]
        branches = [
            self._branch(target, field, rest, tags | {field: tag})
            for tag, target in table["schemas"].items()
            if target is not False
        ]
        if not self.listed_only or not branches:
            # A discriminator that is limited to listed tags says nothing about the others.
            rest = [x for x in rest if not all(v in listed for v in within(x).get(field, [None]))]
            branches += self._unlisted(table, self.of(rest, tags))
        return {"anyOf": branches}

    def _branch(self, target: Any, field: str, rest: list[Table], tags: dict[str, Any]) -> Any:
        own = target is True or self.form.follow(self._refer(target)["$ref"])
        branch = _both(own, having(field.split("."), {"const": tags[field]}))
        inner = self.of(rest, tags)
        if not isinstance(branch, dict) or branch.keys() & (inner and {*inner, *_CLOSING}):
            branch, inner = {"allOf": [branch, inner or True]}, {}
        return branch | inner | {"title": " ".join(map(str, tags.values()))}

    def _unlisted(self, table: Table, inner: dict[str, Any]) -> list[Any]:
        path, listed = table["field"].split("."), {"enum": list(table["schemas"])}
        # Without a type, a generator takes this branch for "anything", and drops the others.
        kind = {"type": "object"} if self.schema.document.get("type") == "object" else {}
        if "fallback" not in table:
            return [kind | {"not": having(path, listed)} | inner]
        other = _both(self._refer(table["fallback"]), having(path, {"not": listed}))
        return [kind | {"not": having(path, True)} | inner, {"allOf": [other, inner or True]}]

    def _refer(self, target: str) -> Any:
        return self.form.add(self.schema, {"$ref": target})


def _any_of(schemas: list[Any]) -> Any:
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def _both(schema: Any, addition: Any) -> Any:
    """What both accept: one merged schema if that is the same thing, or else an `allOf`."""
    if schema in (True, {}) or addition in (True, {}):
        return addition if schema in (True, {}) else schema
    if not isinstance(schema, dict) or not isinstance(addition, dict):
        return False
    if addition.keys() == {"const"} and schema.keys() <= {
        "type",
        "title",
        "description",
        "default",
    }:
        return schema | addition
    declared, added = schema.get("properties", {}), addition.get("properties", {})
    is_closed = any(schema.get(keyword, True) is not True for keyword in _CLOSING)
    if (
        "$ref" in schema
        or not addition.keys() <= _ADDITIONS
        or (is_closed and not added.keys() <= declared.keys())
        or ("type" in schema and addition.get("type", schema["type"]) != schema["type"])
    ):
        return {"allOf": [schema, addition]}
    merged = {
        "required": list(
            dict.fromkeys([*schema.get("required", ()), *addition.get("required", ())])
        ),
        "properties": declared | {n: _both(declared.get(n, True), s) for n, s in added.items()},
    }
    return schema | addition | {keyword: value for keyword, value in merged.items() if value}
