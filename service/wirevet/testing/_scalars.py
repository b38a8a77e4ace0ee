"""Hypothesis strategies for scalar JSON values."""

import json
from functools import cache, lru_cache
from typing import Any

from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from wirevet.contracts.schema.normal_form import NUMBER_KEYWORDS, STRING_KEYWORDS

_KEYWORDS = {"string": STRING_KEYWORDS, "integer": NUMBER_KEYWORDS, "number": NUMBER_KEYWORDS}
_MORE_FORMATS: dict[str, st.SearchStrategy[str]] = {
    "uuid": st.uuids().map(str),
    "duration": st.integers(0, 100_000).map("PT{}S".format),
}


def scalars(kind: str, schemas: list[dict[str, Any]]) -> st.SearchStrategy[Any]:
    keywords = _KEYWORDS.get(kind, ())
    limits = [{key: each[key] for key in keywords if key in each} for each in schemas]
    return _compiled(kind, json.dumps([each for each in limits if each]))


@lru_cache(maxsize=1024)
def _compiled(kind: str, limits: str) -> st.SearchStrategy[Any]:
    schema: dict[str, Any] = {"allOf": [{"type": kind}, *json.loads(limits)]}
    # In a JSON Schema \d and \w are ASCII, and in Python they are not.
    is_ascii = '"pattern"' in limits and limits.isascii() and "\\u" not in limits
    return from_schema(schema, custom_formats=_MORE_FORMATS, codec="ascii" if is_ascii else "utf-8")


@cache
def text_schema(pattern: str | None) -> dict[str, Any]:
    """Always the same object, so that its validator is compiled once."""
    return {"type": "string"} | ({} if pattern is None else {"pattern": pattern})
