"""A schema with the files that it refers to, and its subschemas."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import jsonschema
import referencing
import referencing.exceptions
from referencing.jsonschema import specification_with

from wirevet.compat.logic.truth import NotModelledError
from wirevet.contracts.schema.validate import Schema
from wirevet.text.quoting import quote

_DRAFTS = {
    "json-schema.org/draft-04/schema": 4,
    "json-schema.org/draft-06/schema": 6,
    "json-schema.org/draft-07/schema": 7,
    "json-schema.org/draft/2019-09/schema": 2019,
    "json-schema.org/draft/2020-12/schema": 2020,
}
_SECOND_VALIDATORS: dict[int, Any] = {
    4: jsonschema.Draft4Validator,
    6: jsonschema.Draft6Validator,
    7: jsonschema.Draft7Validator,
    2019: jsonschema.Draft201909Validator,
    2020: jsonschema.Draft202012Validator,
}


class SchemaSource:
    """A root schema and every document that it references."""

    def __init__(self, schema: Schema, path: Path) -> None:
        self.schema = schema
        self.path = path.resolve()
        self._uri = self.path.as_uri()
        self._documents = {self._uri: schema.document, **schema.referred}
        self._draft = _draft_of(schema.document, 2020)
        self._objects = [
            each for document in self._documents.values() for each in _walk(document, self._draft)
        ]
        self._drafts = {id(each): draft for each, draft in self._objects}

    @cached_property
    def references(self) -> dict[str, Any]:
        """The other documents, by their path from this one or by their `$id`."""
        return {
            os.path.relpath(unquote(urlsplit(uri).path), self.path.parent)
            if uri.startswith("file:")
            else uri: document
            for uri, document in self._documents.items()
            if uri != self._uri
        }

    @cached_property
    def fingerprint(self) -> str:
        parts = [self.schema.document, self.references, self.schema.formats]
        return json.dumps(parts, sort_keys=True)

    @cached_property
    def root(self) -> "Subschema":
        place = Subschema(self.schema.document, self, self._registry.resolver(self._uri))
        return place.child(self.schema.document)

    def second_opinion(self, value: Any) -> bool:
        validator = _SECOND_VALIDATORS[self.draft_at(self.schema.document)]
        checker = validator.FORMAT_CHECKER if self.schema.formats else None
        # Entered by reference, as there is no other way to give it a base URI.
        address = self._address(self._uri)
        entry = validator({"$ref": address}, registry=self._registry, format_checker=checker)
        return bool(entry.is_valid(value))

    def draft_at(self, schema: Any) -> int:
        if not (draft := self._drafts.get(id(schema), self._draft)):
            raise NotModelledError("its $schema is not one of the five drafts")
        return draft

    def occurrences(self, keyword: str, value: Any) -> int:
        return sum(each.get(keyword) == value for each, _ in self._objects)

    def resource(self, schema: Any) -> referencing.Resource[Any]:
        return _specification(Subschema(schema, self).dialect).create_resource(schema)

    def _address(self, uri: str) -> str:
        document = self._documents[uri]
        return urljoin(uri, (isinstance(document, dict) and self.resource(document).id()) or "")

    @cached_property
    def _registry(self) -> referencing.Registry[Any]:
        by_address: dict[str, Any] = {}
        for uri, document in self._documents.items():
            if by_address.setdefault(address := self._address(uri), document) != document:
                raise NotModelledError(f"two files have the $id {quote(address)}")
        resources = [(uri, self.resource(each)) for uri, each in self._documents.items()]
        registry: referencing.Registry[Any] = referencing.Registry()
        return registry.with_resources(resources).crawl()


@dataclass(frozen=True, eq=False)
class Subschema:
    """A schema and the context that resolves its references. Built ones may nest others."""

    schema: Any
    source: SchemaSource | None = None
    resolver: Any = None

    @property
    def draft(self) -> int:
        return self.source.draft_at(self.schema) if self.source else 2020

    @property
    def dialect(self) -> str:
        return str(_SECOND_VALIDATORS[self.draft].META_SCHEMA["$schema"])

    def child(self, schema: Any) -> "Subschema":
        if isinstance(schema, Subschema):
            return schema
        if not self.source or isinstance(schema, bool):
            return Subschema(schema)
        resolver = self.resolver.in_subresource(self.source.resource(schema))
        return Subschema(schema, self.source, resolver)

    def follow(self, keyword: str) -> "Subschema":
        """A dynamic reference is followed only where it can mean just one thing."""
        assert self.source
        reference = self.schema[keyword]
        name = reference.partition("#")[2]
        if self.source.occurrences("$dynamicAnchor", name) > 1 or (
            keyword == "$recursiveRef" and self.source.occurrences("$recursiveAnchor", True) > 1
        ):
            raise NotModelledError(f"{keyword} {quote(reference)} has several possible targets")
        try:
            target = self.resolver.lookup(reference)
        except referencing.exceptions.Unresolvable:
            raise NotModelledError(f"{keyword} {quote(reference)} is not compared") from None
        return Subschema(target.contents, self.source, target.resolver)


@cache
def _specification(dialect: str) -> referencing.Specification[Any]:
    """Like the library's, which fails on `dependencies` that mix schemas and name lists."""
    plain = specification_with(dialect)
    return referencing.Specification(  # type: ignore[call-arg]
        name=plain.name,
        id_of=plain.id_of,
        subresources_of=lambda schema: (
            each for each in plain.subresources_of(schema) if isinstance(each, dict)
        ),
        anchors_in=lambda _, schema: plain.anchors_in(schema),
        maybe_in_subresource=plain.maybe_in_subresource,
    )


def _draft_of(schema: Any, inherited: int | None) -> int | None:
    if isinstance(schema, dict) and isinstance(dialect := schema.get("$schema"), str):
        return _DRAFTS.get(dialect.partition("://")[2].rstrip("#"))
    return inherited


def _walk(value: Any, draft: int | None) -> Iterator[tuple[dict[str, Any], int | None]]:
    if isinstance(value, dict):
        draft = _draft_of(value, draft)
        yield value, draft
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _walk(each, draft)
