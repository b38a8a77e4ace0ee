"""Drawing a value that fits several schemas at once.

hypothesis-jsonschema draws the scalars. It cannot draw the whole, since it knows neither recursion
nor the drafts after 7, and it expands conditionals into all their combinations. Here a value is
drawn from what applies so far, the conditions are tested on it, and the fields that their branches
touch are drawn again.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hypothesis import strategies as st

from wirevet.contracts.schema.normal_form import NUMBER_KEYWORDS, STRING_KEYWORDS, NormalForm
from wirevet.testing._scalars import scalars, text_schema

Flat = list[dict[str, Any]]
"""Schemas that all apply, with their references followed and their alternatives chosen."""

_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_HINTS = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems", "contains", "minItems"),
    "string": STRING_KEYWORDS,
    "number": NUMBER_KEYWORDS,
}
_ATTEMPTS = 4
_MAX_FAILURES = 40
# Past either of these, a value gets only what is required.
_OPTIONAL_DEPTH, _OPTIONAL_VALUES = 8, 120
_MAX_DEPTH = 60
_ABSENT = object()
_SELDOM = st.sampled_from([0, 0, 0, 0, 0, 1])
# Hypothesis leans to the first choice, so with even odds a whole run can miss an optional field.
_OFTEN = st.sampled_from([False, True, True, True])


class UnsatisfiableError(Exception):
    """No value satisfies the schemas, given the choices made so far."""


class MessageGenerator:
    """Generates one message that satisfies a list of schemas, using Hypothesis's `draw`."""

    def __init__(self, draw: st.DrawFn, form: NormalForm) -> None:
        self._draw, self._form = draw, form
        self._values = self._failures = 0

    def value(self, schemas: list[Any], depth: int = 0) -> Any:
        self._values += 1
        for _ in range(_ATTEMPTS):
            if depth > _MAX_DEPTH or self._failures > _MAX_FAILURES or False in schemas:
                break
            with suppress(UnsatisfiableError):
                value = self._attempt(schemas, depth)
                if all(self._form.allows(each, value) for each in schemas):
                    return value
            self._failures += 1
        raise UnsatisfiableError

    def _attempt(self, schemas: list[Any], depth: int) -> Any:
        flat: Flat = []
        undecided: Flat = []
        fields: dict[str, tuple[int, Any]] = {}
        value = _ABSENT
        while schemas or value is _ABSENT:
            fresh = [each for schema in schemas for each in self._flatten(schema, ())]
            conditionals = [each for each in fresh if "if" in each]
            flat += fresh
            undecided += conditionals
            if free := [each["if"] for each in conditionals if not _is_settled(each["if"], flat)]:
                # A random value seldom meets a condition, so sometimes force one to hold.
                flat += self._flatten(self._pick([True, *free]), ())
            if type(value) is dict or not self._fits(value, flat):
                value = self._build(flat, fields, depth, was_object=type(value) is dict)
            schemas, waiting = [], []
            for each in undecided:
                if self._form.allows(each["if"], value):
                    schemas += [each["if"], each.get("then", True)]
                elif "else" in each:
                    schemas.append(each["else"])
                else:
                    waiting.append(each)
            undecided = waiting
        return value

    def _fits(self, value: Any, flat: Flat) -> bool:
        return value is not _ABSENT and all(self._form.allows(each, value) for each in flat)

    def _flatten(self, schema: Any, followed: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        if schema is False:
            raise UnsatisfiableError
        if schema is True:
            return
        yield schema
        parts = list(schema.get("allOf", ()))
        parts += [self._pick(schema[key]) for key in ("anyOf", "oneOf") if key in schema]
        for part in parts:
            yield from self._flatten(part, followed)
        if (reference := schema.get("$ref")) and reference not in followed:
            yield from self._flatten(self._form.follow(reference), (*followed, reference))

    def _build(
        self, flat: Flat, fields: dict[str, tuple[int, Any]], depth: int, *, was_object: bool
    ) -> Any:
        for each in flat:
            if "const" in each or "enum" in each:
                choices = [each["const"]] if "const" in each else each["enum"]
                # Through JSON, since a test may change the message that it is given.
                return json.loads(
                    json.dumps(self._pick([c for c in choices if self._fits(c, flat)]))
                )
        kinds = _kinds(flat, allow_containers=self._allows_optional(depth))
        kind = "object" if was_object and "object" in kinds else self._pick(kinds)
        if kind == "object":
            return self._object(flat, fields, depth)
        if kind == "array":
            return self._array(flat, depth)
        if (strategy := scalars(kind, flat)).is_empty:
            raise UnsatisfiableError
        return self._draw(strategy)

    def _object(self, flat: Flat, fields: dict[str, tuple[int, Any]], depth: int) -> Any:
        """`fields` holds what was drawn before, and under how many schemas."""
        required = [name for each in flat for name in each.get("required", ())]
        declared = [name for each in flat for name in each.get("properties", ())]
        certain = {*required, *(declared if self._allows_optional(depth) else ())}
        least = int(max(_all(flat, "minProperties"), default=0))
        extra = [] if fields else self._other_names(flat, least - len(certain), depth)
        for name in dict.fromkeys([*declared, *required, *extra, *fields]):
            schemas = [part for each in flat for part in self._field_schemas(each, name)]
            count, value = fields.get(name, (None, _ABSENT))
            if name in required and (value is _ABSENT or count != len(schemas)):
                value = self.value(schemas, depth + 1)
            elif count != len(schemas) and (count is None or value is not _ABSENT):
                size = len(extra) + sum(each is not _ABSENT for _, each in fields.values())
                wanted = (
                    count is not None
                    or name in extra
                    or size < least
                    or self._include_optional(depth)
                )
                value = _ABSENT
                with suppress(UnsatisfiableError):
                    value = self.value(schemas, depth + 1) if wanted else _ABSENT
            fields[name] = (len(schemas), value)
        present = {name: value for name, (_, value) in fields.items() if value is not _ABSENT}
        spare = [name for name in present if name not in required]
        while spare and len(present) > min(_all(flat, "maxProperties"), default=len(present)):
            del present[spare.pop()]
        return present

    def _other_names(self, flat: Flat, least: int, depth: int) -> list[str]:
        """Keys of a map, and now and then a field that an open object does not declare."""
        rest = _all(flat, "additionalProperties") + _all(flat, "unevaluatedProperties")
        sources = [key for each in _all(flat, "patternProperties") for key in each]
        sources += [] if False in rest else [None]
        is_map = any(sources) or any(isinstance(each, dict) for each in rest)
        count = max(least, 0) if sources else 0
        if sources and self._allows_optional(depth):
            count += self._draw(st.integers(0, 3) if is_map else _SELDOM)
        names: list[str] = []
        for _ in range(count):
            pattern = self._pick(sources)
            rules = [text_schema(pattern), *_all(flat, "propertyNames")]
            with suppress(UnsatisfiableError):
                name = self.value(rules, depth + 1)
                names.append(name if name not in names else f"{name}{len(names)}")
        return names

    def _field_schemas(self, schema: dict[str, Any], name: str) -> list[Any]:
        patterns = schema.get("patternProperties", {}).items()
        found = [part for key, part in patterns if self._form.allows(text_schema(key), name)]
        if name in schema.get("properties", ()):
            found.append(schema["properties"][name])
        return found or _all([schema], "additionalProperties")

    def _array(self, flat: Flat, depth: int) -> list[Any]:
        needed = [
            each["contains"]
            for each in flat
            if "contains" in each
            for _ in range(int(each.get("minContains", 1)))
        ]
        least = int(max([len(needed), *_all(flat, "minItems")]))
        leading = max(map(len, _all(flat, "prefixItems")), default=0)
        most = int(min([max(least, leading) + 3, *_all(flat, "maxItems")]))
        size = (
            self._draw(st.integers(least, most))
            if least < most and self._allows_optional(depth)
            else least
        )
        items: list[Any] = []
        for index in range(size):
            schemas = [_item_schema(each, index) for each in flat] + needed[index : index + 1]
            try:
                item = self.value(schemas, depth + 1)
                for _ in range(5 * least if any(_all(flat, "uniqueItems")) else 0):
                    item = self.value(schemas, depth + 1) if item in items else item
            except UnsatisfiableError:
                break
            if item not in items or not any(_all(flat, "uniqueItems")):
                items.append(item)
        return items

    def _pick(self, choices: list[Any]) -> Any:
        if not choices:
            raise UnsatisfiableError
        return choices[self._draw(st.integers(0, len(choices) - 1)) if choices[1:] else 0]

    def _include_optional(self, depth: int) -> bool:
        return self._allows_optional(depth) and self._draw(_OFTEN)

    def _allows_optional(self, depth: int) -> bool:
        return depth < _OPTIONAL_DEPTH and self._values < _OPTIONAL_VALUES


def _all(flat: Flat, keyword: str) -> list[Any]:
    return [each[keyword] for each in flat if keyword in each]


def _kinds(flat: Flat, *, allow_containers: bool) -> list[str]:
    """The allowed types. Those that the keywords imply come first, and are repeated for weight."""
    kinds = list(_TYPES)
    for declared in _all(flat, "type"):
        names = [declared] if isinstance(declared, str) else declared
        kinds = [k for k in kinds if k in names or (k == "integer" and "number" in names)]
    implied = [k for k in kinds if any(_all(flat, keyword) for keyword in _HINTS.get(k, ()))]
    if not allow_containers:
        return [k for k in kinds if k not in ("array", "object")] or kinds
    return implied * len(kinds) + kinds if kinds[1:] else kinds


def _item_schema(schema: dict[str, Any], index: int) -> Any:
    leading = schema.get("prefixItems", ())
    return leading[index] if index < len(leading) else schema.get("items", True)


def _is_settled(condition: Any, flat: Flat) -> bool:
    """Whether it tests a field whose value has been chosen already."""
    if isinstance(condition, bool):
        return True
    tested = {*condition.get("properties", ()), *condition.get("required", ())}
    return any(
        (part := each[name]) is False or (part is not True and "const" in part)
        for each in _all(flat, "properties")
        for name in tested & each.keys()
    ) or any(_is_settled(each, flat) for each in condition.get("allOf", ()))
