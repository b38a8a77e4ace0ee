"""The tools that a request offers, found where the contracts' `[request]` tables say."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.schema.validate import Schema
from wirevet.model.errors import ContractError

MAX_TOOLS_MIB = 2
OTHER_TOOLS = "*"
"""Among the tools, with the schema `false`, it says that no other tool was offered."""

_MAX_PATTERN_STEPS = 20_000
_STEPS_OF_ANY = 100
_NAMED_SUBSCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_DATA = ("const", "enum", "default", "examples")


def request_tools(definitions: list[Definition], request: Any) -> dict[str, bytes]:
    """The schema of each tool, as JSON by the tool's name, for `Options.tools`.

    `request` is the parsed body. Nothing else of it is kept. A name that stands for two different
    schemas is left out, since a call does not say which it means.
    """
    places = {
        (place["at"], place.get("name", "name"), place["schema"])
        for definition in definitions
        for place in definition.data.get("request", {}).get("tools", ())
    }
    found: dict[str, set[bytes]] = {}
    for path, name, schema in places:
        for tool in _objects_at(request, path.split(".")):
            if type(tool.get(name)) is str and type(tool.get(schema)) is dict:
                found.setdefault(tool[name], set()).add(json.dumps(tool[schema]).encode())
    return {name: schemas.pop() for name, schemas in found.items() if len(schemas) == 1}


def closed_tool_list(definition: Definition, request: Any) -> dict[str, bytes]:
    """Every tool's name with a schema that allows anything, and OTHER_TOOLS.

    Empty unless the request names all its tools. One without a name, such as a provider's own, may
    be called by any name.
    """
    table = definition.data.get("request", {})
    if type(request) is not dict or any(
        holder.get(key) not in (None, [], "")
        for *steps, key in (path.split(".") for path in table.get("tools_elsewhere", ()))
        for holder in _objects_at(request, steps)
    ):
        return {}
    places = [(each["at"].split("."), each.get("name", "name")) for each in table.get("tools", ())]
    lists = {steps[0] for steps, _ in places if request.get(steps[0]) is not None}
    names: set[str] = set()
    for key in lists:
        for entry in request[key] if type(request[key]) is list else [request[key]]:
            named = {
                tool[name]
                for steps, name in places
                if steps[0] == key
                for tool in _objects_at(entry, steps[1:])
                if type(tool.get(name)) is str
            }
            if not named:
                return {}
            names |= named
    return dict.fromkeys(names, b"true") | {OTHER_TOOLS: b"false"} if lists else {}


def tools_fit(tools: Mapping[str, bytes]) -> bool:
    size = sum(len(name) + len(schema) for name, schema in tools.items())
    return size <= MAX_TOOLS_MIB * 1024 * 1024


@lru_cache(maxsize=64)
def tool_schema(text: bytes) -> Schema | None:
    """None for a schema that cannot be used, which is no fault of the reply."""
    try:
        return Schema(_from_openapi(json.loads(text), _PatternBudget()))
    except (ContractError, RecursionError, ValueError):
        return None


def _objects_at(value: Any, steps: list[str]) -> Iterator[dict[str, Any]]:
    """Passes through arrays on the way."""
    for each in value if type(value) is list else [value]:
        if type(each) is dict and steps:
            yield from _objects_at(each.get(steps[0]), steps[1:])
        elif type(each) is dict:
            yield each


class _PatternBudget:
    """A short pattern can take a tenth of a second to compile, and these come from any caller."""

    def __init__(self) -> None:
        self._left = _MAX_PATTERN_STEPS

    def allows(self, pattern: str) -> bool:
        import re2  # slow, and few tools have a pattern

        options = re2.Options()
        options.log_errors, options.max_mem = False, 16 * _MAX_PATTERN_STEPS
        try:
            if self._left > 0:
                self._left -= _STEPS_OF_ANY + re2.compile(pattern, options).programsize
        except re2.error:
            self._left -= _STEPS_OF_ANY
            return False
        return self._left > 0


def _from_openapi(schema: Any, patterns: _PatternBudget) -> Any:
    """Model APIs also take OpenAPI's spelling: `nullable`, and types in capitals.

    A `pattern` past the budget is left out.
    """
    if type(schema) is list:
        return [_from_openapi(each, patterns) for each in schema]
    if type(schema) is not dict:
        return schema
    converted: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "pattern" and type(value) is str and not patterns.allows(value):
            continue
        if key in _NAMED_SUBSCHEMAS and type(value) is dict:
            if key == "patternProperties" and not all(map(patterns.allows, value)):
                raise ValueError("without this pattern, other keywords would mean something else")
            converted[key] = {name: _from_openapi(each, patterns) for name, each in value.items()}
        elif key == "type" and type(value) is str:
            converted[key] = value.lower()
        elif value is not None or key == "const":  # SDKs write null for a keyword that is unset
            converted[key] = value if key in _DATA else _from_openapi(value, patterns)
    listed = converted.get("enum")
    is_numeric = converted.get("type") in ("integer", "number")
    if is_numeric and type(listed) is list and any(type(each) is str for each in listed):
        del converted["enum"]  # Gemini wants numbers listed as strings
    if converted.get("nullable") is True:
        kept = {key: converted.pop(key) for key in ("$defs", "definitions") if key in converted}
        return kept | {"anyOf": [converted, {"type": "null"}]}
    return converted
