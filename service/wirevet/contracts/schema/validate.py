"""Compiling a JSON Schema so that it never touches the network, and its cost is bounded."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import jsonschema_rs
import orjson

from wirevet.contracts.schema import patterns
from wirevet.contracts.schema.dialects import DRAFTS, address_of, draft_of
from wirevet.contracts.schema.explain import explain
from wirevet.contracts.schema.faults import Fault
from wirevet.contracts.schema.prepare import Preparer
from wirevet.contracts.schema.references import (
    References,
    Retriever,
    from_folder,
    from_mapping,
    neighbours,
    read_json,
)
from wirevet.contracts.schema.search import Search
from wirevet.contracts.schema.shape import Node, Shape
from wirevet.contracts.schema.subschemas import Subschema, Subschemas
from wirevet.contracts.schema.undecided import undecided_match
from wirevet.model.errors import ContractError
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import either, quote

__all__ = ["Schema", "in_draft", "read_json"]

_ANONYMOUS = "urn:wirevet:schema"
_GUESSED_DRAFTS = ("2020-12", "7")  # without a known $schema, the first in which it is sound
_REFUSALS = (ValueError, jsonschema_rs.ReferencingError)


class Schema:
    """A compiled JSON Schema. jsonschema-rs alone says what is valid; `faults` says why not."""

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
        self.formats = formats
        self.referred: dict[str, Any] = {}
        """The other schemas that it reaches, by URI. They are read once, at load."""
        self._uri = uri
        self._source = retriever or from_mapping({})
        self._prepare = Preparer(formats=formats, is_supplied=self._is_supplied)
        self._asked: set[str] = set()
        self._names_no_draft = isinstance(document, dict) and "$schema" not in document
        self.draft = jsonschema_rs.Draft202012
        self._engine: Any = patterns.LINEAR
        try:
            self.document = self._prepare(document)
            """As the validator reads it: see `Preparer`."""
            if self._prepare.unknown_dialects or self._prepare.has_tuples:
                self.document = _in_a_sound_draft(self.document)
            self.draft = draft_of(self.document)
            self.is_valid: Callable[[Any], bool] = self._compile_whole().is_valid
        except RecursionError:
            raise ContractError(f"{label}: the schema is nested too deeply") from None
        except _REFUSALS as error:
            raise ContractError(f"{label}: {self._describe_error(error)}") from None

    @classmethod
    def from_file(
        cls,
        path: Path,
        root: Path | None = None,
        *,
        formats: bool = False,
        references: References | None = None,
        document: Any = None,
        label: str = "",
    ) -> "Schema":
        """`$ref` may reach any file under `root`, which defaults to the file's own folder.

        `document` stands in for what the file holds.
        """
        document = read_json(path) if document is None else document
        retriever = from_folder(root or path.parent, references or {}, neighbours(document, path))
        uri = path.resolve().as_uri()
        return cls(
            document, label=label or str(path), uri=uri, retriever=retriever, formats=formats
        )

    @property
    def notes(self) -> list[str]:
        """What was assumed in order to load it."""
        draft = next(name for name in DRAFTS if DRAFTS[name] == address_of(self.draft))
        unknown = dict.fromkeys(self._prepare.unknown_dialects)
        reasons = [f"$schema {quote(name, 120)} is not known" for name in unknown]
        if self._names_no_draft and self.draft != jsonschema_rs.Draft202012:
            reasons.append("there is no $schema, and `items` holds a list")
        return [f"{reason}, so the schema is read as draft {draft}" for reason in reasons]

    @cached_property
    def shape(self) -> Shape:
        try:
            resolver = self._registry.resolver(self._uri)
        except _REFUSALS:
            resolver = None
        return Shape([Node(self.document, resolver)])

    @property
    def written_patterns(self) -> dict[str, str]:
        """For each pattern as the validator reads it, how it was written."""
        return self._prepare.patterns

    def faults(self, value: Any, at: tuple[str, ...] = (), *, first: bool = False) -> list[Finding]:
        """What is wrong with `value`, which stands at `at` in its message."""
        if self.is_valid(value):
            return []
        try:
            if self._engine is patterns.BACKTRACKING and not self._is_invalid(value):
                faults = [undecided_match(self.shape, value)]
            else:
                faults = Search().faults(self._root, value)
        except _REFUSALS:  # a part that cannot be loaded alone must not cost the verdict
            faults = [Fault("schema", (), value)]
        return explain(faults[:1] if first else faults, self.shape, at, self.written_patterns)

    @cached_property
    def _is_invalid(self) -> Callable[[Any], bool]:
        """A value that the backtracking limit leaves in doubt is neither valid nor invalid."""
        return self._compile_part({"not": {"$ref": self._uri}}).is_valid

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        resources = [(self._uri, self.document)]
        return jsonschema_rs.Registry(resources, draft=self.draft, retriever=self._retrieve)

    @cached_property
    def _root(self) -> Subschema:
        return Subschemas(self._registry, self._uri, self._compile_part).root

    def _compile_whole(self) -> jsonschema_rs.Validator:
        base = None if self._uri == _ANONYMOUS else self._uri
        try:
            return self._compile(self.document, base_uri=base)
        except jsonschema_rs.ValidationError as error:
            if not _is_about_a_pattern(error):
                raise
        self._engine = patterns.BACKTRACKING
        return self._compile(self.document, base_uri=base)

    def _compile_part(self, part: dict[str, Any]) -> jsonschema_rs.Validator:
        return self._compile(part, registry=self._registry, base_uri="urn:wirevet:part")

    def _compile(self, schema: Any, **options: Any) -> jsonschema_rs.Validator:
        return jsonschema_rs.validator_for(
            schema,
            retriever=self._retrieve,
            validate_formats=self.formats,
            pattern_options=self._engine,
            **options,
        )

    def _retrieve(self, uri: str) -> Any:
        if uri not in self.referred:
            draft_4 = self.draft == jsonschema_rs.Draft4
            self.referred[uri] = self._prepare(self._source(uri), draft_4=draft_4)
        return self.referred[uri]

    def _is_supplied(self, metaschema: str) -> bool:
        uri = metaschema.removesuffix("#")
        if uri not in self._asked:  # a metaschema may name itself
            self._asked.add(uri)
            with suppress(ContractError, ValueError):
                self._retrieve(uri)
        return uri in self.referred

    def _describe_error(self, error: Exception) -> str:
        if not isinstance(error, jsonschema_rs.ValidationError):
            return str(error).splitlines()[0]
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
            noise = " is not present in a registry and retrieving it failed"
            reason = error.message.replace(noise, "").replace("ContractError: ", "")
            return f"a $ref cannot be followed: {reason}"
        where = pointer(error.instance_path) or "/"
        if _is_about_a_pattern(error):
            written = self._prepare.patterns.get(str(error.instance), error.instance)
            return f"{where}: {quote(written)} is not a regular expression, or is too large"
        found = Schema({"$ref": address_of(self.draft)}).faults(self.document)
        return (
            f"{found[0].path or '/'}: {found[0].message}" if found else f"{where}: {error.message}"
        )


def _is_about_a_pattern(error: jsonschema_rs.ValidationError) -> bool:
    return error.kind.as_dict().get("format") == "regex"


def _in_a_sound_draft(document: dict[str, Any]) -> dict[str, Any]:
    if "$schema" in document:
        return document
    readings = [{"$schema": DRAFTS[draft], **document} for draft in _GUESSED_DRAFTS]
    sound = (each for each in readings if Schema({"$ref": each["$schema"]}).is_valid(each))
    return next(sound, readings[0])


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
