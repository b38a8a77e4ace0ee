"""What a schema declares at each place in a message, whichever branch applies."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import jsonschema_rs

from wirevet.contracts.schema.patterns import matcher

_ALTERNATIVES = ("anyOf", "oneOf")
_CONDITIONALS = ("if", "then", "else")
_DEEPEST_CACHED = 6  # under a recursive schema, producers choose among endless paths


class Node(NamedTuple):
    schema: Any
    resolver: jsonschema_rs.Resolver | None


class Shape:
    """All the subschemas that may apply at one place. It gives hints and never decides validity."""

    def __init__(self, nodes: Iterable[Node] = (), depth: int = 0) -> None:
        self._depth = depth
        self._roots = list(nodes)
        self._children: dict[str | int, Shape] = {}

    def __or__(self, other: "Shape") -> "Shape":
        return Shape([*self._roots, *other._roots])

    @property
    def root(self) -> Node:
        return self._roots[0]

    @cached_property
    def _nodes(self) -> list[Node]:
        followed: set[tuple[str, str]] = set()
        return [node for root in self._roots for node in _expand(root, followed)]

    def keyword(self, name: str) -> list[Any]:
        """Every value that the subschemas give to one keyword."""
        return [node.schema[name] for node in self._nodes if name in node.schema]

    @cached_property
    def covered(self) -> bool:
        return any(node.schema for node in self._nodes)

    @cached_property
    def names(self) -> list[str]:
        lists = self.keyword("properties") + self.keyword("required")
        return list(
            dict.fromkeys(n for each in lists if isinstance(each, dict | list) for n in each)
        )

    @cached_property
    def declared(self) -> frozenset[str]:
        return frozenset(self.names)

    def names_given(self, present: Collection[str]) -> set[str]:
        """The names of those subschemas that require no field but these."""
        return {
            name
            for schema, _ in self._nodes
            if all(each in present for each in _of(schema, "required", list))
            for name in _of(schema, "properties", dict)
        }

    @cached_property
    def always_required(self) -> list[str]:
        """The names required outright by a shape that has no alternatives."""
        nodes = _expand(self._roots[0], set(), outright=True) if len(self._roots) == 1 else ()
        lists = (_of(node.schema, "required", list) for node in nodes)
        return list(dict.fromkeys(name for each in lists for name in each))

    @cached_property
    def types(self) -> set[str]:
        declared = self.keyword("type")
        return {name for each in declared for name in ([each] if isinstance(each, str) else each)}

    @cached_property
    def choices(self) -> list[list[Any]]:
        """Each distinct list of values that an `enum` or a `const` allows here."""
        lists = self.keyword("enum") + [[value] for value in self.keyword("const")]
        return [each for index, each in enumerate(lists) if each not in lists[:index]]

    @cached_property
    def _leading_items(self) -> int:
        lists = self.keyword("items") + self.keyword("prefixItems")
        return max((len(each) for each in lists if isinstance(each, list)), default=0)

    def child(self, step: str | int) -> "Shape":
        if isinstance(step, int):
            step = min(step, self._leading_items)
        if step in self._children:
            return self._children[step]
        nodes = [
            Node(schema, node.resolver)
            for node in self._nodes
            for schema in _applicable(node.schema, step)
        ]
        shape = Shape(nodes, self._depth + 1)
        # A producer's own keys must not grow the cache.
        if (isinstance(step, int) or step in self.declared) and self._depth < _DEEPEST_CACHED:
            self._children[step] = shape
        return shape

    def under_keyword(self, name: str) -> "Shape":
        """The subschemas that one keyword holds, such as `not`, which `child` does not follow."""
        return Shape(
            Node(schema[name], resolver) for schema, resolver in self._nodes if name in schema
        )

    def at(self, path: Iterable[str | int]) -> "Shape":
        shape = self
        for step in path:
            if not shape._nodes:
                break
            shape = shape.child(step)
        return shape

    def under(self, path: Iterable[str]) -> "Shape":
        """The shape of a message that holds this one at `path`."""
        nodes = self._roots
        for step in reversed(list(path)):
            nodes = [Node({"properties": {step: node.schema}}, node.resolver) for node in nodes]
        return Shape(nodes)


def _expand(
    node: Node, followed: set[tuple[str, str]], *, outright: bool = False
) -> Iterator[Node]:
    """The subschemas that may apply beside `node`; with `outright`, those that always do."""
    schema, resolver = node
    if not isinstance(schema, dict):
        return
    yield node
    branches = list(_of(schema, "allOf", list))
    if not outright:
        branches += [branch for key in _ALTERNATIVES for branch in _of(schema, key, list)]
        branches += [schema[key] for key in _CONDITIONALS if key in schema]
        branches += _of(schema, "dependentSchemas", dict).values()
        branches += _of(schema, "dependencies", dict).values()
    for branch in branches:
        yield from _expand(Node(branch, resolver), followed, outright=outright)
    reference = schema.get("$ref")
    if resolver and isinstance(reference, str) and (resolver.base_uri, reference) not in followed:
        followed.add((resolver.base_uri, reference))
        try:
            target = resolver.lookup(reference)
        except (jsonschema_rs.ReferencingError, ValueError):
            return  # relative to a nested $id: the validator follows it, and only hints are lost
        yield from _expand(Node(target.contents, target.resolver), followed, outright=outright)


def _applicable(schema: dict[str, Any], step: str | int) -> list[Any]:
    if isinstance(step, str):
        patterns = _of(schema, "patternProperties", dict)
        found = [each for pattern, each in patterns.items() if matcher(pattern)(step)]
        if step in _of(schema, "properties", dict):
            found.append(schema["properties"][step])
        return found or [schema.get("additionalProperties")]
    items = schema.get("items")
    leading = items if isinstance(items, list) else _of(schema, "prefixItems", list)
    if step < len(leading):
        return [leading[step]]
    return [schema.get("additionalItems") if isinstance(items, list) else items]


def _of(schema: dict[str, Any], keyword: str, kind: type) -> Any:
    """A keyword that the schema's draft does not know was never checked, and may hold anything."""
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()
