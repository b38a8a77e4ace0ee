"""The parts of a schema, each of which the validator can be asked about on its own."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from wirevet.contracts.schema import dialects
from wirevet.contracts.schema.patterns import matcher
from wirevet.contracts.schema.shape import Node, Shape
from wirevet.text.pointers import pointer

Check = Callable[[Any], bool]
Compile = Callable[[dict[str, Any]], jsonschema_rs.Validator]
Scope = tuple[tuple[str, str], ...]
"""Each dynamic anchor in force, with the address that it leads to."""

_RECURSIVE = ""  # stands for $recursiveAnchor, which has no name
_ENTRY = "\0entry"
_IN_PLACE = (
    *("$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "not", "if"),
    *("dependencies", "dependentSchemas", "unevaluatedProperties", "unevaluatedItems"),
)
# Keywords that look at the value alone, each with those that it cannot be read without.
_ASSERTIONS = {
    **dict.fromkeys(dialects.ASSERTIONS, ()),
    "minimum": ("exclusiveMinimum",),
    "maximum": ("exclusiveMaximum",),
    "contentMediaType": ("contentEncoding",),
}


class Subschemas:
    """Makes each subschema once. Nothing is compiled until a faulty message reaches it."""

    def __init__(self, registry: jsonschema_rs.Registry, uri: str, compile_: Compile) -> None:
        self.resolver = registry.resolver(uri)
        self.compile = compile_
        self._known: dict[tuple[str, Scope], Subschema] = {}
        self._anchors: dict[str, dict[str, str]] = {}
        self._checks: dict[str, Check] = {}
        # Some schemas give a metaschema's address as their $id, which then leads elsewhere.
        self._aliases = {self.resolver.lookup(uri).resolver.base_uri: uri}
        self.root = self.at(f"{uri}#")

    def address(self, resolver: jsonschema_rs.Resolver, fragment: str) -> str:
        return f"{self._aliases.get(resolver.base_uri, resolver.base_uri)}#{fragment}"

    def check(self, keywords: dict[str, Any], draft: int) -> Check:
        """For keywords without subschemas. Many places have the same."""
        key = f"{draft}{keywords!r}"
        if key not in self._checks:
            schema = {"$schema": dialects.address_of(draft), **keywords}
            self._checks[key] = self.compile(schema).is_valid
        return self._checks[key]

    def at(self, address: str, scope: Scope = ()) -> "Subschema":
        if (address, scope) not in self._known:
            target = self.resolver.lookup(address)
            inner = {**self._dynamic_anchors(target.resolver), **dict(scope)}
            self._known[address, scope] = Subschema(
                self, address, tuple(sorted(inner.items())), target
            )
        return self._known[address, scope]

    def _dynamic_anchors(self, resolver: jsonschema_rs.Resolver) -> dict[str, str]:
        base = resolver.base_uri
        if base not in self._anchors:
            self._anchors[base] = {
                str(name): self.address(resolver, place)
                for place, schema in _objects(resolver.lookup("").contents)
                if isinstance(name := schema.get("$dynamicAnchor"), str)
                or (schema.get("$recursiveAnchor") is True and (name := _RECURSIVE) == place)
            }
        return self._anchors[base]


class Subschema:
    """One subschema, with the keywords that count in its draft."""

    def __init__(
        self, family: Subschemas, address: str, scope: Scope, target: jsonschema_rs.Resolved
    ) -> None:
        self._family = family
        self._address = address
        self._scope = scope
        self._resolver = target.resolver
        self._draft = target.draft
        self._children: dict[tuple[str | int, ...], Subschema] = {}
        self.contents: Any = target.contents
        self.keywords = dialects.in_force(self.contents, self._draft)
        self.properties = self.keywords.get("properties", ())
        self.is_leaf = self.keywords.keys() <= dialects.ASSERTIONS
        self.is_plain = self.keywords.keys().isdisjoint(_IN_PLACE)

    @cached_property
    def holds(self) -> Check:
        if self.keywords and self.is_leaf:
            return self._family.check(self.keywords, self._draft)
        entry: dict[str, Any] = {"$ref": self._address}
        anchors = dict(self._scope)
        # Entered midway, a schema must still see the dynamic anchors that lie on the way to it.
        if outermost := anchors.pop(_RECURSIVE, None):
            detour = {
                "$schema": dialects.DRAFTS["2019-09"],
                "$recursiveAnchor": True,
                "if": {"type": "object", "required": [_ENTRY]},
                "then": {"properties": {_ENTRY: entry}},
                "else": {"$ref": outermost},
            }
            check = self._family.compile(detour).is_valid
            return lambda value: check({_ENTRY: value})
        entry["$defs"] = {n: {"$dynamicAnchor": n, "$ref": to} for n, to in anchors.items()}
        return self._family.compile(entry).is_valid

    @cached_property
    def assertions(self) -> list[tuple[str, Check]]:
        """A check for each keyword that has no subschema."""
        given = self.keywords
        flags = {name for name in given if type(given[name]) is bool}
        checks: list[tuple[str, Check]] = []
        for name in given:
            if name in _ASSERTIONS and not (name in flags and name.startswith("exclusive")):
                beside = (n for n in _ASSERTIONS[name] if n in flags or n == "contentEncoding")
                alone = {each: given[each] for each in (name, *beside) if each in given}
                checks.append((name, self._family.check(alone, self._draft)))
        return checks

    @cached_property
    def patterns(self) -> list[tuple[Check, "Subschema"]]:
        return [
            (
                matcher(each),
                self.child("patternProperties", each),
            )
            for each in self.keywords.get("patternProperties", ())
        ]

    @cached_property
    def items(self) -> tuple[list["Subschema"], "Subschema | None"]:
        """The subschemas of an array's leading items, and that of the rest."""
        is_tuple = isinstance(self.keywords.get("items"), list)
        leading, rest = ("items", "additionalItems") if is_tuple else ("prefixItems", "items")
        return self.children(leading), self.child(rest) if rest in self.keywords else None

    @cached_property
    def fields(self) -> dict[str, "Subschema"]:
        """Those of `properties` that have been needed so far."""
        return _Lazily(lambda name: self.child("properties", name))

    def declares(self, key: str) -> bool:
        return key in self.properties or any(matches(key) for matches, _ in self.patterns)

    @cached_property
    def references(self) -> list["Subschema"]:
        names = ("$ref", "$dynamicRef", "$recursiveRef")
        return [self._follow(name) for name in names if name in self.keywords]

    @cached_property
    def always(self) -> list["Subschema"]:
        """The subschemas that apply to the same value, whatever it is."""
        return self.references + self.children("allOf")

    @cached_property
    def dependents(self) -> list[tuple[str, "list[str] | Subschema"]]:
        """Fields whose presence calls for other fields, or for a subschema."""
        return [
            (name, demand if isinstance(demand, list) else self.child(keyword, name))
            for keyword in ("dependentRequired", "dependentSchemas", "dependencies")
            for name, demand in self.keywords.get(keyword, {}).items()
        ]

    @cached_property
    def unions(self) -> dict[str, list["Subschema"]]:
        return {name: self.children(name) for name in ("anyOf", "oneOf") if name in self.keywords}

    @cached_property
    def shape(self) -> Shape:
        return Shape([Node(self.contents, self._resolver)])

    def child(self, *steps: str | int) -> "Subschema":
        if steps not in self._children:
            child = self._family.at(self._address + _fragment(steps), self._scope)
            # So that the branches of a union share what is known about a value.
            if len(child.keywords) == len(child.references) == 1:
                child = child.references[0]
            self._children[steps] = child
        return self._children[steps]

    def children(self, keyword: str) -> list["Subschema"]:
        return [self.child(keyword, index) for index in range(len(self.keywords.get(keyword, ())))]

    def _follow(self, keyword: str) -> "Subschema":
        resource, _, fragment = self.keywords[keyword].partition("#")
        target, anchors = self._resolver.lookup(self.keywords[keyword]), dict(self._scope)
        marks = target.contents if isinstance(target.contents, dict) else {}
        if keyword == "$dynamicRef" and fragment == marks.get("$dynamicAnchor") in anchors:
            address = anchors[fragment]
        elif keyword == "$recursiveRef" and marks.get("$recursiveAnchor") and _RECURSIVE in anchors:
            address = anchors[_RECURSIVE]
        elif fragment[:1] in ("", "/"):
            resolver = self._resolver.lookup(resource).resolver if resource else self._resolver
            address = self._family.address(resolver, fragment)
        else:
            places = _objects(target.resolver.lookup("").contents)
            place = next(place for place, schema in places if schema == target.contents)
            address = self._family.address(target.resolver, place)
        return self._family.at(address, self._scope)


class _Lazily(dict[str, Subschema]):
    def __init__(self, make: Callable[[str], Subschema]) -> None:
        self._make = make

    def __missing__(self, name: str) -> Subschema:
        return self.setdefault(name, self._make(name))


def _fragment(steps: tuple[str | int, ...]) -> str:
    return quote(pointer(steps), safe="/$")


def _objects(document: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Those that could be an anchor's target, by their fragment, but none of another resource."""
    pending: list[tuple[tuple[str | int, ...], Any]] = [((), document)]
    while pending:
        steps, value = pending.pop()
        if isinstance(value, list):
            pending += [((*steps, index), each) for index, each in enumerate(value)]
        elif isinstance(value, dict):
            own = value.get("$id")
            if steps and isinstance(own, str) and own.partition("#")[0]:
                continue
            if not value.keys().isdisjoint(dialects.ANCHORS):
                yield _fragment(steps), value
            pending += [((*steps, key), each) for key, each in value.items()]
