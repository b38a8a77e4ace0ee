"""Typos in a schema that compiles: mostly keywords that check nothing."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from wirevet.contracts.schema import dialects
from wirevet.contracts.schema.validate import Schema
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

# Editors, registries and generators write these, and nobody expects them to check anything.
_FOR_OTHER_TOOLS = {
    *("markdownDescription", "enumDescriptions", "markdownEnumDescriptions", "enumNames"),
    *("deprecationMessage", "errorMessage", "patternErrorMessage", "defaultSnippets"),
    *("doNotSuggest", "firstProperty", "allowComments", "allowTrailingCommas", "fileMatch"),
    *("example", "externalDocs", "xml", "self"),
}


def schema_typos(schema: Schema) -> Iterator[str]:
    yield from schema.notes
    keywords = sorted(dialects.KEYWORDS[schema.draft] | dialects.ANNOTATIONS | {"x-retired"})
    nodes = list(_subschemas(schema.document, ()))
    uses = Counter(keyword for _, node in nodes for keyword in node)
    for path, node in nodes:
        where = pointer(path) or "/"
        for keyword in node:
            if keyword not in keywords and keyword in uses and not _is_a_note(keyword, node):
                others = uses.pop(keyword) - 1  # an editor's own keyword may stand in thousands
                also = f", here and in {others:,} more {'places' if others > 1 else 'place'}"
                hint = did_you_mean(keyword, keywords)
                yield f"{where}: {quote(keyword)} checks nothing{also if others else ''}{hint}"
        if node.get("additionalProperties") is False and "patternProperties" not in node:
            declared = node.get("properties", {})
            for name in node.get("required", ()):
                if name not in declared:
                    hint = did_you_mean(name, declared)
                    yield f"{where}: {quote(name)} is required but not allowed{hint}"
        yield from (f"{where}: {problem}" for problem in _retired(node))


def _is_a_note(keyword: str, node: dict[str, Any]) -> bool:
    if keyword == "discriminator":  # beside a union it only names the tag, as Pydantic writes it
        return "oneOf" in node or "anyOf" in node
    return keyword.startswith("x-") or keyword in _FOR_OTHER_TOOLS


def formats_named(schema: Schema) -> list[str]:
    named = (node.get("format") for _, node in _subschemas(schema.document, ()))
    return list(dict.fromkeys(each for each in named if isinstance(each, str)))


def _retired(node: dict[str, Any]) -> Iterator[str]:
    retired, allowed = (
        node.get("x-retired", {}),
        node.get("enum", [node["const"]] if "const" in node else []),
    )
    if not isinstance(retired, dict):
        yield "x-retired must map each retired value to its successor"
        return
    for old, new in retired.items():
        if old in allowed:
            yield f"{quote(old)} is retired but still allowed"
        for successor in new if isinstance(new, list) else [new]:
            if successor not in allowed:
                yield f"{quote(successor)}, the successor of {quote(old)}, is not in the enum"


def _subschemas(
    node: Any, path: tuple[Any, ...]
) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    if isinstance(node, list):
        for index, each in enumerate(node):
            yield from _subschemas(each, (*path, index))
    elif isinstance(node, dict):
        yield path, node
        for keyword in dialects.ONE_SCHEMA:
            yield from _subschemas(node.get(keyword), (*path, keyword))
        for keyword in dialects.NAMED_SCHEMAS:
            named = node.get(keyword)
            for name, each in named.items() if isinstance(named, dict) else ():
                yield from _subschemas(each, (*path, keyword, name))
