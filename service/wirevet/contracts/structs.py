"""Schemas as msgspec structs, which parse and validate in one pass and build no dict.

A struct takes only messages that its schemas accept, but far from all of them: it knows objects
and plain values, and any other field must be absent.
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

import msgspec

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.schema.shape import Shape

_NOTES = {"$schema", "$id", "$comment", "$defs", "definitions", "title", "description"}
_NOTES |= {"default", "examples", "deprecated"}
_OF_OBJECTS = {"properties", "required", "additionalProperties"}
_BOUNDS = {"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<"}
_KEYWORDS = {"type", "enum", "const", *_BOUNDS, *_OF_OBJECTS, *_NOTES}

# msgspec would take an integer too large for any float, which the plain path refuses.
_INTEGER = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_NOTHING = Annotated[str, msgspec.Meta(min_length=1, max_length=0)]
_PLAIN: dict[str, tuple[Any, t.Types]] = {
    "null": (None, t.NULL),
    "boolean": (bool, t.BOOL),
    "integer": (_INTEGER, t.NUMBER),
    "number": (float, t.NUMBER),
    "string": (str, t.TEXT),
}


class UnsupportedError(Exception):
    """No struct can stand in for these schemas and expressions."""


class Place:
    """A place in a message: the schemas that apply there, and what expressions read of it."""

    def __init__(
        self, shape: Shape, variable: str, parent: "Place | None" = None, name: str = ""
    ) -> None:
        self.variable = variable
        self.is_required = parent is None
        self._shape = shape
        self._parent = parent
        self._name = name
        self._schemas: list[dict[str, Any]] = []
        self._children: dict[str, Place] = {}
        self._is_understood = True
        self._is_read = False

    def child(self, name: str) -> "Place":
        if name not in self._children:
            variable = f"{self.variable}_{len(self._children)}"
            self._children[name] = Place(self._shape.child(name), variable, self, name)
        return self._children[name]

    def require(self, name: str) -> "Place":
        self.child(name).is_required = True
        return self.child(name)

    def apply(self, schema: Any) -> None:
        if schema is True:
            return
        if not _is_understood(schema):
            self._is_understood = False
            return
        self._schemas.append(schema)
        for name, each in schema.get("properties", {}).items():
            self.child(name).apply(each)
        for name in schema.get("required", ()):
            self.require(name)

    def read(self) -> Node:
        """Its value, for generated code. Call it after every schema has been applied."""
        if self._is_barred:
            return t.NONE
        self._is_read, may_lack = True, self._may_be_null
        if not may_lack and (choices := self._choices) and len(choices) == 1:
            return t.constant(choices[0])
        types = frozenset().union(*(_PLAIN[kind][1] for kind in self._kinds & _PLAIN.keys()))
        return t.variable(self.variable, types | t.NULL if may_lack else types)

    def conditions(self) -> Iterator[Node]:
        """The bounds, for which a decoded message must still be tested."""
        if self._is_barred:
            return
        for child in self._children.values():
            yield from child.conditions()
        for keyword, symbol in _BOUNDS.items():
            for bound in (each[keyword] for each in self._schemas if keyword in each):
                number = t.variable(self.variable, t.NUMBER)
                holds = t.node("ordering", t.BOOL, number, t.constant(bound), name=symbol)
                yield t.node("or", t.BOOL, t.equal(self.read(), t.NONE), holds)

    def assignments(self) -> Iterator[str]:
        """Statements that set the variables of all that is read below this place."""
        for number, (name, child) in enumerate(self._children.items()):
            below = list(child.assignments())
            if below or child._is_read:
                guard = f"{self.variable} and " if self._may_be_null else ""
                yield f"{child.variable} = {guard}{self.variable}.field{number}  # {name!r}"
                yield from below

    def annotation(self) -> Any:
        if self._is_barred:
            if self.is_required:
                raise UnsupportedError
            return _NOTHING
        if self._children or self._has(*_OF_OBJECTS) or self._kinds - {"null"} == {"object"}:
            return self._struct() | None if self._takes_null else self._struct()
        plain = [_PLAIN[kind][0] for kind in sorted(self._kinds & _PLAIN.keys() - {"null"})]
        if self._choices is not None:
            plain = [Literal[tuple(self._choices)]] if self._choices else []
        plain = plain or [_NOTHING]
        return reduce(or_, [*plain, None] if self._takes_null else plain)

    def _struct(self) -> Any:
        if self._is_read or "object" not in self._kinds:
            raise UnsupportedError
        # msgspec does not look at a number that it skips, but 1e999 is a fault wherever a schema
        # of any version reaches. So those fields are decoded, or else not let in.
        for name in self._shape.names:
            self.child(name)
        others = self._shape.keyword("additionalProperties")
        others += [each.get("additionalProperties", True) for each in self._schemas]
        is_closed = any(each is not True for each in others)
        is_closed |= bool(self._shape.keyword("patternProperties"))
        fields, names = [], {}
        for number, (name, child) in enumerate(self._children.items()):
            if child._is_free and not child.is_required and not is_closed:
                continue
            kind = msgspec.Raw if child._is_free else child.annotation()
            fields.append(
                (f"field{number}", kind, msgspec.NODEFAULT if child.is_required else None)
            )
            names[f"field{number}"] = name
        try:
            return msgspec.defstruct(
                "Object",
                fields,
                rename=names,
                forbid_unknown_fields=is_closed,
                kw_only=True,
                gc=False,
            )
        except ValueError:  # a name that needs an escape
            raise UnsupportedError from None

    def _has(self, *keywords: str) -> bool:
        return any(keyword in schema for schema in self._schemas for keyword in keywords)

    @property
    def _is_barred(self) -> bool:
        """A message must lack this field, since its schema is beyond a struct."""
        if not self._is_understood or not (parent := self._parent):
            return not self._is_understood
        return parent._is_barred or any(_forbids(each, self._name) for each in parent._schemas)

    @property
    def _is_free(self) -> bool:
        """Any JSON will do here, and nothing reads it."""
        is_used = self._is_read or self._children or any(self._schemas) or self._shape.covered
        return not is_used and not self._is_barred

    @property
    def _takes_null(self) -> bool:
        return "null" in self._kinds

    @property
    def _may_be_null(self) -> bool:
        is_in_doubt = not self.is_required or self._takes_null
        return is_in_doubt or bool(self._parent and self._parent._may_be_null)

    @property
    def _kinds(self) -> set[str]:
        """The schema types that are taken here."""
        kinds = {*_PLAIN, "object"}
        for schema in self._schemas:
            if (named := schema.get("type")) is not None:
                names = {named} if isinstance(named, str) else set(named)
                kinds &= names | {"integer"} if "number" in names else names
        if self._has(*_BOUNDS):
            kinds &= {"integer", "number", "null"}
        for values in self._enums:
            kinds &= {"string", "null"} if None in values else {"string"}
        return kinds

    @property
    def _enums(self) -> list[list[Any]]:
        constants = [[each["const"]] for each in self._schemas if "const" in each]
        return constants + [each["enum"] for each in self._schemas if "enum" in each]

    @property
    def _choices(self) -> list[str] | None:
        if not (enums := self._enums):
            return None
        texts = [each for each in enums[0] if type(each) is str and "string" in self._kinds]
        return [text for text in texts if all(text in values for values in enums)]


def _is_understood(schema: Any) -> bool:
    return (
        isinstance(schema, dict)
        and all(key in _KEYWORDS or key.startswith("x-") for key in schema)
        and all(type(schema[key]) in (int, float) for key in _BOUNDS.keys() & schema.keys())
    )


def _forbids(schema: dict[str, Any], name: str) -> bool:
    is_closed = schema.get("additionalProperties", True) is not True
    return is_closed and name not in schema.get("properties", {})
