"""The files that give a contract its next version: a copy of the newest schema, and a migration."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import jsonschema_rs
import tomlkit

from wirevet.authoring.writing import json_text
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.loading.definition import FILE_NAME, FORMAT_VERSION
from wirevet.contracts.schema.normal_form import NormalForm
from wirevet.contracts.schema.references import read_json
from wirevet.contracts.schema.validate import Schema
from wirevet.model.errors import WirevetError
from wirevet.text.pointers import steps_of

_MIGRATION = """
[[migration]]
from = {old}
to = {new}
# Say what changed, and `wirevet contract lint` checks that every message converts both ways.
# rename = {{ oldName = "newName" }}
# add = {{ newField = 0 }}     # the value that a version {old} message gets
# remove = {{ oldField = 0 }}  # the value that a version {new} message gets
# down = {{ field = {{ newValue = "oldValue" }} }}
"""
_OPEN_ENVELOPE = "any.schema.json"


class NextVersion(NamedTuple):
    number: int
    schema_file: str
    files: dict[str, str]
    notes: list[str]


def next_version(contract: CompiledContract, folder: Path, field: str | None) -> NextVersion:
    """If `folder` is not the contract's own, it gets a contract that extends and replaces this one.

    `field` holds the version, for a contract that has had only one so far.
    """
    definition, versioning = contract.definition, contract.versioning
    if versioning.field and field not in (None, versioning.field):
        raise WirevetError(f"{contract.name} has its version in {versioning.field} already")
    if not (field := versioning.field or field):
        raise WirevetError(f"{contract.name} has no versions yet; name their field with --field")
    old = max(versioning.schemas)
    new = max([old, *versioning.retired]) + 1
    data = definition.data
    source = data["versioned"]["schemas"][str(old)] if versioning.field else data.get("schema")
    if not source:
        raise WirevetError(f"{contract.name} has no schema to start from")

    is_in_place = folder.resolve() == definition.path.parent.resolve()
    head = f'format_version = 1\nname = "{contract.name}"\nextends = "{contract.name}"\n'
    toml = tomlkit.parse(definition.path.read_text("utf-8-sig") if is_in_place else head)
    notes = []
    if is_in_place and toml["format_version"] != FORMAT_VERSION:
        notes.append(f"Migrations need format_version = {FORMAT_VERSION}, so it has that now.")
    toml["format_version"] = FORMAT_VERSION

    path = definition.locate(source, "schema")[0]
    document = read_json(path)
    if path.parent.resolve() != folder.resolve() and versioning.schemas[old].referred:
        document = _with_other_files(document, versioning.schemas[old])
    file = f"v{new}.schema.json"
    files = {file: json_text(_renumbered(document, field, old, new)) + "\n"}
    if versioning.field:
        table = toml.setdefault("versioned", tomlkit.table())
        table.setdefault("schemas", tomlkit.inline_table())[str(new)] = file
    else:
        files |= _start_versions(toml, contract, field, {str(old): source, str(new): file})
        notes.append(f"A message without {field} is version {old}.")
    files[FILE_NAME] = toml.as_string().rstrip() + "\n" + _MIGRATION.format(old=old, new=new)
    return NextVersion(new, file, files, notes)


def _start_versions(
    toml: tomlkit.TOMLDocument, contract: CompiledContract, field: str, files: dict[str, str]
) -> dict[str, str]:
    (schemas := tomlkit.inline_table()).update(files)
    toml.pop("version", None)
    toml.pop("schema", None)
    toml["versioned"] = {"field": field, "default": max(contract.versioning.schemas)}
    toml.item("versioned")["schemas"] = schemas  # type: ignore[index]
    ancestors = contract.definition.lineage[toml["name"] != toml.get("extends") :]
    if "extends" not in toml or not any("schema" in each.data for each in ancestors):
        return {}
    # Beside [versioned], an inherited `schema` would be the envelope of every version.
    toml["schema"] = _OPEN_ENVELOPE
    return {_OPEN_ENVELOPE: "{}\n"}


def _renumbered(document: Any, field: str, old: int, new: int) -> Any:
    if not isinstance(document, dict):
        return document
    if isinstance(title := document.get("title"), str):
        document["title"] = re.sub(rf"(?i)\b(version |v){old}\b", rf"\g<1>{new}", title)
    for node in _same_object(document):
        stated = node.get("properties", {}).get(field)
        if isinstance(stated, dict):
            _renumber_field(stated, document, old, new)
        elif stated is None and node.keys() & {"additionalProperties", "unevaluatedProperties"}:
            node.setdefault("properties", {})[field] = {"enum": [new]}
    return document


def _renumber_field(stated: dict[str, Any], document: Any, old: int, new: int) -> None:
    target = _local_target(stated, document)
    if isinstance(target, dict) and target.keys() & {"const", "enum", "maximum"}:
        del stated["$ref"]  # other fields may share the definition, so it stays as it is
        stated |= deepcopy(target) | stated
    bounds = ("const", "default", "minimum", "maximum")
    stated |= {key: new for key in bounds if stated.get(key) == old}
    stated |= {"enum": [new]} if "enum" in stated else {}
    for branch in _branches(stated):
        _renumber_field(branch, document, old, new)


def _same_object(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The root, and the subschemas in this file that it applies to the same object."""
    nodes = [document]
    for node in nodes:
        for each in [*_branches(node), _local_target(node, document)]:
            if isinstance(each, dict) and not any(each is known for known in nodes):
                nodes.append(each)
    return nodes


def _branches(node: dict[str, Any]) -> list[dict[str, Any]]:
    listed = [each for key in ("allOf", "anyOf", "oneOf") for each in node.get(key, ())]
    return [each for each in listed if isinstance(each, dict)]


def _local_target(node: dict[str, Any], document: Any) -> Any:
    reference = node.get("$ref")
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    for name in steps_of(unquote(reference)):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _with_other_files(document: Any, schema: Schema) -> Any:
    """From another folder its references would lead nowhere, so their targets are copied in."""
    if schema.draft != jsonschema_rs.Draft202012:
        raise WirevetError("its schema refers to other files; add the version in its own folder")
    form = NormalForm(for_readers=True, taken=document.get("$defs", ()))

    def copied(value: Any) -> Any:
        if not isinstance(value, dict):
            return [copied(each) for each in value] if isinstance(value, list) else value
        value = {key: copied(each) for key, each in value.items()}
        if isinstance(target := value.get("$ref"), str) and not target.startswith("#"):
            value |= form.add(schema, {"$ref": target})
        return value

    document = copied(document)
    return document | {"$defs": document.get("$defs", {}) | form.definitions}
