"""Compiling a JSON Schema so that it never touches the network and matches in linear time."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jsonschema_rs
import orjson

from wirevet.contracts.schema.dialects import DRAFTS, address_of, draft_of
from wirevet.contracts.schema.explain import explain
from wirevet.contracts.schema.search import Search
from wirevet.contracts.schema.shape import Node, Shape
from wirevet.contracts.schema.subschemas import Subschema, Subschemas
from wirevet.model.errors import ContractError
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import either, quote

Retriever = Callable[[str], Any]

_ANONYMOUS = "urn:wirevet:schema"


class Schema:
    def __init__(
        self,
        document: Any,
        *,
        label: str = "the schema",
        uri: str = _ANONYMOUS,
        retriever: Retriever | None = None,
        formats: bool = False,
    ) -> None:
        if not isinstance(document, dict | bool):
            raise ContractError(
                f"{label}: a schema is an object or a boolean, not {quote(document)}"
            )
        _share_keys(document)
        self.document = document
        self.formats = formats
        self.draft = draft_of(document)
        self._uri = uri
        self._retriever = retriever or from_mapping({})
        try:
            self._validator = jsonschema_rs.validator_for(
                document,
                base_uri=None if uri == _ANONYMOUS else uri,
                retriever=self._retriever,
                validate_formats=formats,
                pattern_options=jsonschema_rs.RegexOptions(),
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise ContractError(f"{label}: {_mistake(error, document)}") from None
        self.is_valid: Callable[[Any], bool] = self._validator.is_valid

    @classmethod
    def from_file(cls, path: Path, root: Path | None = None, *, formats: bool = False) -> "Schema":
        """`$ref` may reach any file under `root`, which defaults to the file's own folder."""
        return cls(
            read_json(path),
            label=str(path),
            uri=path.resolve().as_uri(),
            retriever=from_folder(root or path.parent),
            formats=formats,
        )

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        resources = [(self._uri, self.document)]
        return jsonschema_rs.Registry(resources, draft=self.draft, retriever=self._retriever)

    @cached_property
    def _root(self) -> Subschema:
        def compile_part(part: dict[str, Any]) -> jsonschema_rs.Validator:
            return jsonschema_rs.validator_for(
                part,
                registry=self._registry,
                base_uri="urn:wirevet:part",
                retriever=self._retriever,
                validate_formats=self.formats,
                pattern_options=jsonschema_rs.RegexOptions(),
            )

        return Subschemas(self._registry.resolver(self._uri), compile_part).at(f"{self._uri}#")

    @cached_property
    def shape(self) -> Shape:
        try:
            resolver = self._registry.resolver(self._uri)
        except (ValueError, jsonschema_rs.ReferencingError):
            resolver = None
        return Shape([Node(self.document, resolver)])

    @cached_property
    def bundled(self) -> Any:
        """The schema with every file that it refers to embedded, for other tools to read."""
        if isinstance(self.document, bool) or self._uri == _ANONYMOUS:
            return self.document
        return jsonschema_rs.bundle(self.document, retriever=self._retriever, base_uri=self._uri)

    def faults(self, value: Any, at: tuple[str, ...] = (), *, first: bool = False) -> list[Finding]:
        """What is wrong with `value`, which stands at `at` in its message."""
        if self.is_valid(value):
            return []
        faults = Search().faults(self._root, value)
        return explain(faults[:1] if first else faults, self.shape, at)


def _share_keys(document: Any) -> None:
    """Have orjson, the validator and the rules use one object for each field name.

    orjson keeps the keys that it has seen, and the other two intern theirs. A lookup by the very
    object that a dict holds need not compare text, which saves a tenth of a check.
    """
    with suppress(TypeError, RecursionError):  # what is not JSON is the validator's to refuse
        for key in _keys(orjson.loads(orjson.dumps(document))):
            sys.intern(key)


def _keys(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [*value, *_keys(list(value.values()))]
    return [key for each in value for key in _keys(each)] if isinstance(value, list) else []


def in_draft(document: Any, draft: str | int) -> Any:
    """The schema, read as of `draft` unless it names its own."""
    if str(draft) not in DRAFTS:
        raise ContractError(f"draft is {either(list(DRAFTS))}, not {quote(draft)}")
    return {"$schema": DRAFTS[str(draft)], **document} if isinstance(document, dict) else document


def read_json(path: Path) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    try:
        return json.loads(path.read_bytes(), parse_constant=refuse)
    except OSError as error:
        raise ContractError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ContractError(f"{path}: not valid JSON: {error}") from None


def from_mapping(documents: Mapping[str, Any]) -> Retriever:
    def retrieve(uri: str) -> Any:
        if uri not in documents:
            raise ContractError("wirevet never fetches a schema")
        return documents[uri]

    return retrieve


def from_folder(root: Path) -> Retriever:
    folder = root.resolve()

    def retrieve(uri: str) -> Any:
        parts = urlsplit(uri)
        name = unquote(parts.path)
        if parts.scheme == "file":
            path = Path(name).resolve()
            if not path.is_relative_to(folder):
                raise ContractError(f"it lies outside {root}")
            return read_json(path)
        # Schemas often name each other by an https $id although they lie side by side.
        for path in sorted(folder.glob("*.json")) + sorted(folder.glob("*/*.json")):
            if path.is_file() and path.resolve().is_relative_to(folder):
                with suppress(ContractError):  # an example of a bad message, perhaps
                    document = read_json(path) if uri.encode() in path.read_bytes() else None
                    if isinstance(document, dict) and _id_of(document) == uri:
                        return document
        raise ContractError(f"wirevet never fetches a schema, and no file in {root} has that $id")

    return retrieve


def _id_of(document: dict[str, Any]) -> str:
    return str(document.get("$id", document.get("id"))).removesuffix("#")


def _mistake(error: Exception, document: Any) -> str:
    if not isinstance(error, jsonschema_rs.ValidationError):
        return str(error).splitlines()[0]
    kind = error.kind.as_dict()
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
        reason = error.message.replace(" is not present in a registry and retrieving it failed", "")
        return f"a $ref or $schema cannot be followed: {reason.replace('ContractError: ', '')}"
    where = pointer(error.instance_path) or "/"
    if kind.get("format") == "regex":
        return (
            f"{where}: {quote(error.instance)} is not a pattern that matches in linear time "
            "(it is malformed, or uses lookaround or a backreference)"
        )
    found = Schema({"$ref": address_of(draft_of(document))}).faults(document)
    return f"{found[0].path or '/'}: {found[0].message}" if found else f"{where}: {error.message}"
