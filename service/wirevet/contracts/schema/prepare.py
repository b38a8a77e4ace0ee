"""Schemas as people and generators write them, turned into ones that the validator loads."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote as percent_encode
from urllib.parse import unquote

from wirevet.contracts.schema import dialects
from wirevet.contracts.schema.patterns import respelt
from wirevet.text.pointers import pointer_step, steps_of

_DRAFT_NAME = re.compile(
    r"https?://(?:www\.)?json-schema.org/(?:draft-0?([467])|draft/(2019-09|2020-12))"
    r"(?:/(?:hyper-)?schema)?(?:\.json)?/?#?"
)
_NOT_IN_A_URI = re.compile(r"%(?![0-9a-fA-F]{2})|[^-\w.~:/?@!$&'()*+,;=%]", re.ASCII)
_THROUGH_A_PATTERN = re.compile(r"(?<=/patternProperties/)(?<!/properties/patternProperties/)[^/]+")
_DATA = ("const", "enum", "default", "examples", "x-retired", "dependentRequired")
_CONTENT = ("contentEncoding", "contentMediaType")


class Preparer:
    """Copies a schema with its patterns and references respelt. What it accepts stays the same.

    A `$ref` may point anywhere, so whatever is not plainly data is taken for a subschema.
    """

    def __init__(self, *, formats: bool, is_supplied: Callable[[str], bool]) -> None:
        self._formats = formats
        self._is_supplied = is_supplied
        self.patterns: dict[str, str] = {}
        """Each respelt pattern as it was written."""
        self.unknown_dialects: list[str] = []
        self.has_tuples = False
        """Whether `items` held a list, which the latest draft forbids."""

    def __call__(self, schema: Any, *, draft_4: bool = False) -> Any:
        if isinstance(schema, list):
            return [self(each, draft_4=draft_4) for each in schema]
        if not isinstance(schema, dict):
            return schema
        prepared = {
            keyword: text if isinstance(value, str) else value
            for keyword, value in schema.items()
            if not isinstance(value, str) or (text := self._text(keyword, value)) is not None
        }
        if "$schema" in prepared:
            draft_4 = prepared["$schema"] == dialects.DRAFTS["4"]
        self.has_tuples |= isinstance(schema.get("items"), list)
        for keyword, value in prepared.items():
            if keyword in dialects.NAMED_SCHEMAS and isinstance(value, dict):
                named = self._by_pattern(value) if keyword == "patternProperties" else value
                prepared[keyword] = {n: self(each, draft_4=draft_4) for n, each in named.items()}
            elif isinstance(value, dict | list) and keyword not in _DATA:
                prepared[keyword] = self(value, draft_4=draft_4)
        if not draft_4:
            _modernise_bounds(prepared)
        return prepared

    def _text(self, keyword: str, value: str) -> str | None:
        if keyword == "pattern":
            return self._pattern(value)
        if keyword in ("$ref", "$dynamicRef", "$id"):
            return _as_uri(value)
        if keyword == "$schema":
            return self._dialect(value)
        # Drafts 6 and 7 leave it to the validator whether these are checked, as with `format`.
        return None if keyword in _CONTENT and not self._formats else value

    def _pattern(self, written: str) -> str:
        self.patterns[respelt(written)] = written
        return respelt(written)

    def _by_pattern(self, schemas: dict[str, Any]) -> dict[str, Any]:
        prepared: dict[str, Any] = {}
        for written, schema in schemas.items():
            pattern = self._pattern(written)
            while pattern in prepared:  # two spellings of one pattern
                pattern += "(?:)"
            prepared[pattern] = schema
        return prepared

    def _dialect(self, name: str) -> str | None:
        if draft := _DRAFT_NAME.fullmatch(name):
            return dialects.DRAFTS[draft[1] or draft[2]]
        if self._is_supplied(name):
            return name
        self.unknown_dialects.append(name)
        return None


def _modernise_bounds(schema: dict[str, Any]) -> None:
    """Generators write draft 4's `"exclusiveMinimum": true` into later drafts too."""
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and bound in schema and schema.pop(flag):
            schema[flag] = schema.pop(bound)


def _as_uri(reference: str) -> str:
    """As in `#/definitions/Box<number>`, which few generators escape."""
    resource, mark, fragment = reference.partition("#")
    if "://[" not in resource:  # the brackets of an IPv6 address
        resource = _escaped(resource)
    return resource + mark + _escaped(_THROUGH_A_PATTERN.sub(_respelt_step, fragment))


def _respelt_step(step: re.Match[str]) -> str:
    pattern = "/".join(steps_of(f"/{unquote(step[0])}"))
    return percent_encode(pointer_step(respelt(pattern)), safe="")


def _escaped(text: str) -> str:
    return _NOT_IN_A_URI.sub(lambda each: percent_encode(each[0], errors="replace"), text)
