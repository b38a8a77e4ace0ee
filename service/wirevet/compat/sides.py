"""One side of a comparison: a contract, or a plain schema taken as one."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wirevet.compat.sources import SchemaSource, Subschema
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.compiler import contract_for_schema
from wirevet.contracts.schema.references import References
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.schema_set import having, scope_of
from wirevet.contracts.selector import ContractSelector, LazyContract
from wirevet.engine.options import Options
from wirevet.engine.session import check_message
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Verdict


@dataclass(frozen=True)
class Side:
    """The old or the new contract of a comparison, with the source of each schema."""

    contract: CompiledContract
    versions: dict[int, SchemaSource]
    envelope: SchemaSource | None = None
    entry: LazyContract | None = None
    """None for a plain schema."""

    @property
    def data(self) -> dict[str, Any]:
        return self.contract.definition.data

    def without(self, versions: set[int]) -> "Side":
        """As a writer that no longer sends these."""
        return replace(self, versions={n: x for n, x in self.versions.items() if n not in versions})

    def cases(self, shared: dict[str, SchemaSource]) -> dict[int | None, Subschema]:
        """A schema of the whole message for each version, and for None, the absent section.

        Schemas that are the same on both sides become one through `shared`, and cancel out.
        """

        def root(source: SchemaSource) -> Subschema:
            return shared.setdefault(source.fingerprint, source).root

        path, tag, default, optional, *_ = self.contract.versioning
        common: list[Any] = [root(self.envelope)] if self.envelope else []
        common += [{"type": "object"}] if self.contract.selects or path else []
        present = {"not": {"type": "null"}} if path else {}
        cases: dict[int | None, Subschema] = {}
        for version, source in self.versions.items():
            gate = having([tag], {"const": version}, strict=version != default) if tag else True
            section = having(path, {"allOf": [present, gate, root(source)]})
            cases[version] = Subschema({"allOf": [*common, section]})
        if path and optional:
            cases[None] = Subschema({"allOf": common, "not": having(path, present)})
        return cases

    def listed_tags(self) -> Subschema:
        """A schema of the messages with no tag that the contract itself calls unknown."""
        unlisted = []
        for table in self.data.get("discriminator", ()):
            if "unknown" in table and "fallback" not in table and table["schemas"]:
                other = {"type": "string", "not": {"enum": list(table["schemas"])}}
                section = {"allOf": [*scope_of(table), having(table["field"].split("."), other)]}
                unlisted.append(having(self.contract.versioning.path, section))
        return Subschema({"not": {"anyOf": unlisted}} if unlisted else True)

    def verdict(self, message: Any) -> Verdict:
        selector, raw = ContractSelector(self.contract), json.dumps(message).encode()
        return check_message(selector, Options(all_verdicts=True), raw)

    def validators_agree(self, message: Any, version: int | None) -> bool:
        checks = [(self.envelope, message)] if self.envelope else []
        if version is not None and version in self.versions:  # not if it is retired
            section = message
            for step in self.contract.versioning.path:
                section = section[step]
            checks.append((self.versions[version], section))
        return all(each.schema.is_valid(v) == each.second_opinion(v) for each, v in checks)


def read_sides(
    path: Path, *, formats: bool = False, references: References | None = None
) -> dict[str, Side]:
    """By name: the schema in a file, or the contracts in a folder."""
    if not path.exists():
        raise WirevetError(f"there is no file or folder {path}")
    if path.is_file() and path.suffix != ".toml":
        schema = Schema.from_file(path, formats=formats, references=references)
        return {"schema": Side(contract_for_schema(schema), {1: SchemaSource(schema, path)})}
    catalog = Catalog([path])
    names = [name for name in catalog.names if name in catalog.own_names]
    if not names:
        raise WirevetError(
            f"{path} is abstract; compare the folder of the contracts that extend it"
        )
    return {name: side_of(catalog.entry(name)) for name in names}


def side_of(entry: LazyContract) -> Side:
    contract, definition = entry.contract, entry.definition

    def source(schema: Schema, file: str | None) -> SchemaSource:
        return SchemaSource(
            schema, definition.locate(file, "schema")[0] if file else definition.path
        )

    whole = definition.data.get("schema")
    files = {int(v): f for v, f in definition.data.get("versioned", {}).get("schemas", {}).items()}
    versions = {v: source(s, files.get(v, whole)) for v, s in contract.versioning.schemas.items()}
    envelope = source(contract.envelope, whole) if contract.envelope else None
    return Side(contract, versions, envelope, entry)
