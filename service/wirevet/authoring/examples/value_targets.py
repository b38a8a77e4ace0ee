"""Coverage targets for a contract's versions, discriminator tags and enum values."""

import json
from collections import deque
from collections.abc import Iterator
from functools import reduce
from typing import Any

from wirevet.authoring.examples.finding_targets import CoverageTarget, origin
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import get
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.schema_set import within
from wirevet.text.quoting import either, printable, quote

_ANY = "*"
_STRUCTURE = ("enum", "properties", "additionalProperties", "items", "prefixItems")

_EnumValue = tuple[str, str, str]
"""A field's name, its enum and one value. Versions and places that agree in these share one."""


class ValueTargets:
    def __init__(self, contract: CompiledContract) -> None:
        self._contract = contract
        definition, versioning = contract.definition, contract.versioning
        data = definition.data
        files = [data.get("schema"), *data.get("versioned", {}).get("schemas", {}).values()]
        schemas = tuple(definition.locate(file, "schema")[0].resolve() for file in files if file)
        self._discriminators = data.get("discriminator", [])
        self._versions = {
            version: CoverageTarget((schemas, version), f"version {version}")
            for version in versioning.schemas
            if schemas  # without one, the version is only nominal
        }
        self._tags = {
            (index, tag): CoverageTarget((origin(definition, ("discriminator", index)), tag), label)
            for index, table in enumerate(self._discriminators)
            for tag, label in _tags(table)
        }
        # A discriminator's `within` becomes an enum in the schema, and its tags cover that.
        limits = {
            (field.rpartition(".")[2], _canonical(values))
            for table in self._discriminators
            for field, values in within(table).items()
        }
        self._enums: dict[_EnumValue, CoverageTarget] = {}
        for path, name, values in _enums(contract.shape):
            for value in () if (name, _canonical(values)) in limits else values:
                key = (name, _canonical(values), _canonical(value))
                label = f"enum value {quote(value)}" + (f" at {printable(path)}" if path else "")
                self._enums.setdefault(key, CoverageTarget((schemas, key), label))
        self.declared = [*self._versions.values(), *self._tags.values(), *self._enums.values()]

    def reached_by(self, message: Any, version: int | None) -> Iterator[CoverageTarget]:
        for key in _enum_values(message, self._contract.shape, ""):
            if key in self._enums:
                yield self._enums[key]
        if version is None:
            return
        if version in self._versions:
            yield self._versions[version]
        part = reduce(get, self._contract.versioning.path, message)
        for index, table in enumerate(self._discriminators):
            applies = all(_read(part, field) in values for field, values in within(table).items())
            if applies and (tag := _read(part, table["field"])) is not None:
                listed = tag if isinstance(tag, str) and tag in table["schemas"] else None
                if (index, listed) in self._tags:
                    yield self._tags[index, listed]


def _tags(table: dict[str, Any]) -> Iterator[tuple[str | None, str]]:
    """Each tag and its label. None stands for any other tag, if the contract handles those."""
    scope = "".join(
        f", where {field} is {either([quote(each) for each in values])}"
        for field, values in within(table).items()
    )
    for tag in table["schemas"]:
        yield tag, f"{table['field']} {quote(tag)}{scope}"
    if "fallback" in table or "unknown" in table:
        yield None, f"any other {table['field']}{scope}"


def _enums(root: Shape) -> Iterator[tuple[str, str, list[Any]]]:
    """Each enum with its path and its field's name, nearest the root first."""
    pending, seen = deque([("", "", root)]), set()
    while pending:
        path, name, shape = pending.popleft()
        fingerprint = (name, json.dumps([shape.keyword(each) for each in _STRUCTURE]))
        if fingerprint in seen or not shape.covered:
            continue
        seen.add(fingerprint)
        yield from ((path, name, values) for values in shape.keyword("enum"))
        pending += [(f"{path}/{key}", key, shape.child(key)) for key in [*shape.names, _ANY]]
        tuples = shape.keyword("prefixItems") + shape.keyword("items")
        leading = max((len(each) for each in tuples if isinstance(each, list)), default=0)
        pending += [(f"{path}/{index}", name, shape.child(index)) for index in range(leading + 1)]


def _enum_values(value: Any, shape: Shape, name: str) -> Iterator[_EnumValue]:
    if not shape.covered:
        return
    for values in shape.keyword("enum"):
        yield name, _canonical(values), _canonical(value)
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _enum_values(member, shape.child(key), key if key in shape.names else _ANY)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _enum_values(item, shape.child(index), name)


def _canonical(value: Any) -> str:
    """A value as text that is equal where JSON Schema says so: 1.0 is 1, and true is not."""
    whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if whole else value, sort_keys=True)


def _read(part: Any, field: str) -> Any:
    return reduce(get, field.split("."), part)
