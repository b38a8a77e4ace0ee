"""A starter contract from a JSON Schema or a Pydantic model."""

import pkgutil
import sys
from pathlib import Path
from typing import Any, Literal

from wirevet.authoring import toml_text as toml
from wirevet.authoring.export import self_contained
from wirevet.authoring.infer import starter_parts
from wirevet.authoring.infer.starter import Starter
from wirevet.authoring.writing import json_text
from wirevet.contracts.loading.definition import FILE_NAME, FORMAT_VERSION
from wirevet.contracts.schema.lint import formats_named
from wirevet.contracts.schema.validate import Schema
from wirevet.model.errors import WirevetError
from wirevet.text.names import names_a_version
from wirevet.text.quoting import quote

Mode = Literal["validation", "serialization"]


def model_schema(name: str, mode: Mode) -> tuple[dict[str, Any], list[str]]:
    """The schema of `module:Class` or `file.py:Class`, and notes. It imports the user's code."""
    try:
        from pydantic import TypeAdapter
    except ImportError:
        raise WirevetError("a model needs pydantic; install wirevet beside your own code") from None
    place, _, attribute = name.rpartition(":")
    try:
        if place.endswith(".py"):
            sys.path[:0] = [str(Path(place).parent), ""]
            place = Path(place).stem
        else:
            sys.path.insert(0, "")
        adapter = TypeAdapter(pkgutil.resolve_name(f"{place}:{attribute}"))
        schema = adapter.json_schema(mode=mode)
        has_aliases = schema != adapter.json_schema(mode=mode, by_alias=False)
    except Exception as error:  # the user's module can raise anything
        problem = str(error).partition("\n")[0]
        raise WirevetError(f"cannot make a schema of {quote(name)}: {problem}") from None
    note = "Fields have their aliases as names, so a producer must dump with by_alias=True."
    return schema, [note] * has_aliases


def starter_from(schema: Schema, written: Any, name: str) -> Starter:
    """`written` is the schema as its author wrote it, which is kept unless it spans files."""
    notes = list(schema.notes)
    if schema.referred:
        written = self_contained(schema)
        notes.append("The schemas that it refers to are copied in, and it is now draft 2020-12.")
    if formats := formats_named(schema):
        notes.append(f"Formats such as {quote(formats[0])} are checked only with formats = true.")
    required, constants = schema.shape.always_required, _constants(schema)
    field = next((k for k, v in constants.items() if type(v) is int and names_a_version(k)), None)
    version = constants[field] if field and constants[field] >= 0 else None
    file = f"v{1 if version is None else version}.schema.json"

    head = [toml.setting("format_version", FORMAT_VERSION), toml.setting("name", name)]
    blocks = [head + [toml.setting("schema", file)] * (version is None)]
    tags = {k: [v] for k, v in constants.items() if type(v) is str and k in required}
    if tests := starter_parts.detecting_tests(
        tags, [k for k in required if k not in tags and k != field]
    ):
        blocks.append(starter_parts.detect_and_guess(tests))
    else:
        notes.append("It requires no field to be recognised by, so name it with --contract.")
    if field and version is not None:
        table = [toml.setting("field", field), toml.setting("schemas", {str(version): file})]
        table += [toml.setting("default", version)] * (field not in required)
        blocks.append(["[versioned]", *table])
        notes.append(f"{quote(field)} is the version: {version}.")
    text = "\n\n".join(map("\n".join, blocks)) + "\n"
    return Starter({file: json_text(written) + "\n", FILE_NAME: text}, notes)


def _constants(schema: Schema) -> dict[str, Any]:
    """The fields that can hold only one value."""
    found = {}
    for name in schema.shape.names:
        field = schema.shape.child(name)
        values = [*field.keyword("const"), *(v for each in field.keyword("enum") for v in each)]
        is_union = field.keyword("anyOf") or field.keyword("oneOf")
        if values and not is_union and all(each == values[0] for each in values):
            found[name] = values[0]
    return found
