"""The assumption that a producer sends only the fields that its own schema declares."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from wirevet.compat.keywords import keywords
from wirevet.compat.logic import formula as f
from wirevet.compat.logic.formula import FALSE, TRUE, Formula, all_of, any_of
from wirevet.compat.logic.truth import NotModelledError, holds
from wirevet.compat.sources import Subschema
from wirevet.compat.translation import (
    Conditional,
    FormulaTranslator,
    fields_beyond,
    identity,
    other_fields,
)

_Cases = list[tuple[Formula, Subschema]]


class DeclaredFields:
    """Builds the formula "has only declared fields".

    A branch, such as a discriminator's case, declares its fields only while it applies.
    """

    def __init__(self, translator: FormulaTranslator) -> None:
        self._translator = translator
        self._done: dict[frozenset[tuple[int, int]], Formula] = {}

    def only(self, places: list[Subschema]) -> Formula:
        """True of a value that has, at any depth, no field but those that the places declare."""
        places = [each for each in places if self._matters(each)]
        if not places:
            return TRUE
        key = frozenset(map(identity, places))
        return self._done.setdefault(key, f.later(lambda: self._build(places)))

    def _matters(self, place: Subschema) -> bool:
        kind = place.schema.get("type") if isinstance(place.schema, dict) else "null"
        return kind not in ("null", "boolean", "string", "number", "integer")

    def _build(self, places: list[Subschema]) -> Formula:
        try:
            cases = [c for each in places for c in self._translator.in_force(each, every_if=True)]
            return all_of([*self._fields(cases), *self._items(cases)])
        except NotModelledError:
            return TRUE  # assuming less is always safe

    def _fields(self, cases: _Cases) -> Iterator[Formula]:
        names: dict[str, list[Formula]] = {}
        children: dict[str, _Cases] = {}
        groups: Conditional = []
        grouped: list[tuple[Formula, Formula, Subschema]] = []
        for condition, place in cases:
            found = keywords(place)
            for name in _names(found):
                names.setdefault(name, []).append(condition)
            for name, schema in found.get("properties", {}).items():
                children.setdefault(name, []).append((condition, place.child(schema)))
            for group, schema in _declaring_groups(found):
                groups.append((condition, group))
                grouped.append((condition, group, place.child(schema)))
            if _needs_other_fields(found):
                groups.append((condition, TRUE))
        # An object that declares no field at all is free-form.
        declares = any_of(each for conditions in names.values() for each in conditions)
        yield ~declares | fields_beyond(names, groups, FALSE)
        for name in names:
            matching = [(when, place) for when, group, place in grouped if holds(group, name)]
            yield self._by_case(children.get(name, []) + matching, partial(f.if_field, name))
        others = [(when, place) for when, _, place in grouped]
        yield self._by_case(others, partial(f.every_field, ~f.among(names)))

    def _items(self, cases: _Cases) -> Iterator[Formula]:
        tables = [(condition, place, keywords(place)) for condition, place in cases]
        longest = max(len(found.get("prefixItems", ())) for _, _, found in tables)
        for index in range(longest + 1):
            children, contained = [], []
            for condition, place, found in tables:
                leading = found.get("prefixItems", ())
                rest = found.get("items", found.get("unevaluatedItems"))
                if (schema := leading[index] if index < len(leading) else rest) is not None:
                    children.append((condition, place.child(schema)))
                if "contains" in found:
                    contained.append((condition, place.child(found["contains"])))
            apply = partial(f.if_item if index < longest else f.every_item, index)
            yield self._by_case(children and children + contained, apply)

    def _by_case(self, children: _Cases, apply: Callable[[Formula], Formula]) -> Formula:
        """Where several cases apply at once, the fields of every case count as declared."""
        children = [(condition, place) for condition, place in children if self._matters(place)]
        cases: dict[Formula, list[Subschema]] = {}
        for condition, place in children:
            cases.setdefault(condition, []).append(place)
        always = cases.pop(TRUE, [])
        all_cases = apply(self.only([place for _, place in children]))
        demands = [any_of(cases) | apply(self.only(always))]
        for condition, places in cases.items():
            another = any_of(each for each in cases if each is not condition)
            alone = apply(self.only(always + places))
            demands.append(~condition | f.choice(another, all_cases, alone))
        return all_of(demands)


def _names(found: dict[str, Any]) -> list[str]:
    triggers = [name for name, _ in found.get("dependencies", ())]
    return [*found.get("properties", ()), *found.get("required", ()), *triggers]


def _declaring_groups(found: dict[str, Any]) -> list[tuple[Formula, Any]]:
    """`additionalProperties: true` tolerates fields; only a real schema there declares them."""
    table = {name: each for name, each in found.items() if name != "additionalProperties"}
    rest = found.get("additionalProperties", found.get("unevaluatedProperties"))
    if isinstance(rest, dict) and rest:
        table["additionalProperties"] = rest
    return other_fields(table)


def _needs_other_fields(found: dict[str, Any]) -> bool:
    listed = [*found.get("enum", ()), found.get("const")]
    too_few = found.get("minProperties", 0) > len(set(_names(found))) > 0
    return too_few or any(isinstance(each, dict) for each in listed)
