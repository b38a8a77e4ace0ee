"""Detecting schema changes that the comparison does not cover, so that the report says so."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from wirevet.compat.keywords import REFERENCES
from wirevet.compat.sources import SchemaSource
from wirevet.text.pointers import pointer

_DEFINITIONS = ("$defs", "definitions")
_OTHER_NAMES = ("$id", "id", "$anchor", "$dynamicAnchor")


def why_unchecked(path: str, values: tuple[Any, Any], sources: list[SchemaSource]) -> str | None:
    """For a change at `path` in the root document of `sources`, the old one and the new."""
    is_format = path.endswith("/format") and str in map(type, values)
    if is_format and not any(each.schema.formats for each in sources):
        return "formats are not asserted"
    inside = [name for each in sources for name in _definitions(each) if _overlap(path, name)]
    if inside and not any(name in _used(each) for each in sources for name in inside):
        return "nothing in this schema refers to it"
    return None


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def _definitions(source: SchemaSource) -> dict[str, Any]:
    """By their pointers."""
    document = source.schema.document
    return {
        pointer([keyword, name]): schema
        for keyword in _DEFINITIONS
        if isinstance(document, dict) and isinstance(document.get(keyword), dict)
        for name, schema in document[keyword].items()
    }


@lru_cache(maxsize=2)
def _used(source: SchemaSource) -> set[str]:
    """In doubt a definition counts as used, as does one that has a name of its own."""
    document, definitions = source.schema.document, _definitions(source)
    if not isinstance(document, dict):
        return set()
    used = {name for name, each in definitions.items() if any(_texts(each, _OTHER_NAMES))}
    pending = [each for keyword, each in document.items() if keyword not in _DEFINITIONS]
    pending += [{keyword: document.get(keyword) for keyword in REFERENCES}]
    pending += [*source.references.values(), *(definitions[name] for name in used)]
    while pending:
        for reference in _texts(pending.pop(), REFERENCES):
            target = unquote(reference.partition("#")[2])
            for name in definitions.keys() - used if target else ():
                if _overlap(target, name):
                    used.add(name)
                    pending.append(definitions[name])
    return used


def _texts(value: Any, keywords: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (value[each] for each in keywords if isinstance(value.get(each), str))
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _texts(each, keywords)
