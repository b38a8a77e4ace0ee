"""From a JSON Schema to the formula that is true of exactly the values it accepts."""

import json
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from wirevet.compat.keywords import REFERENCES, keywords
from wirevet.compat.logic import formula as f
from wirevet.compat.logic.formula import FALSE, TRUE, Formula, Kind, all_of, any_of
from wirevet.compat.logic.truth import NotModelledError, holds
from wirevet.compat.sources import Subschema

_MAX_CONDITIONS = 8
_SIZES: dict[str, Kind] = {"Length": "string", "Items": "array", "Properties": "object"}

Conditional = list[tuple[Formula, Formula]]
"""Pairs of a condition on the whole value, and something that counts while it holds."""


class FormulaTranslator:
    """Translates subschemas to formulas, each once, including recursive ones."""

    def __init__(self) -> None:
        # The place is kept so that its schema's id stays taken.
        self._done: dict[tuple[int, int], tuple[Subschema, Formula]] = {}

    def formula(self, place: Subschema) -> Formula:
        if isinstance(place.schema, bool):
            return TRUE if place.schema else FALSE
        key = identity(place)
        if key not in self._done:
            self._done[key] = place, f.later(lambda: self._done[key][1])
            try:
                result = all_of(self._constraints(place))
            except NotModelledError as error:
                result = f.atom("opaque", None, str(error), place)
            self._done[key] = place, result
        return self._done[key][1]

    def in_force(
        self, place: Subschema, condition: Formula = TRUE, *, every_if: bool = False
    ) -> Iterator[tuple[Formula, Subschema]]:
        """The subschemas that apply to the value itself, each with its condition."""
        yield condition, place
        found = keywords(place)
        inner = [(TRUE, place.follow(name)) for name in REFERENCES if name in found]
        inner += [(TRUE, place.child(each)) for each in found.get("allOf", ())]
        branches = map(place.child, [*found.get("anyOf", ()), *found.get("oneOf", ())])
        inner += [(self.formula(each), each) for each in branches]
        inner += [(f.field(n), place.child(each)) for n, each in found.get("dependencies", ())]
        if "if" in found:
            test = self.formula(place.child(found["if"]))
            outcomes = {"if": TRUE if every_if else test, "then": test, "else": ~test}
            inner += [(when, place.child(found[k])) for k, when in outcomes.items() if k in found]
        for when, each in inner:
            yield from self.in_force(each, condition & when, every_if=every_if)

    def _constraints(self, place: Subschema) -> Iterator[Formula]:
        found = keywords(place)

        def inner(schema: Any) -> Formula:
            return self.formula(place.child(schema))

        yield from _scalar_constraints(place, found)

        yield from (~f.is_a("object") | f.field(name) for name in found.get("required", ()))
        for name, each in found.get("properties", {}).items():
            yield f.if_field(name, inner(each))
        for names, each in other_fields(found):
            yield f.every_field(names, inner(each))
        yield f.every_field(~inner(found.get("propertyNames", True)), FALSE)
        yield from (~f.field(name) | inner(each) for name, each in found.get("dependencies", ()))

        leading = found.get("prefixItems", ())
        yield from (f.if_item(index, inner(each)) for index, each in enumerate(leading))
        yield f.every_item(len(leading), inner(found.get("items", True)))
        if "contains" in found:
            wanted = inner(found["contains"])
            yield ~f.is_a("array") | f.count(wanted, int(found.get("minContains", 1)))
            if "maxContains" in found:
                yield ~f.count(wanted, int(found["maxContains"]) + 1)
        if found.get("uniqueItems"):
            yield ~f.atom("repeats", "array")

        yield from (self.formula(place.follow(name)) for name in REFERENCES if name in found)
        yield from map(inner, found.get("allOf", ()))
        yield any_of(map(inner, found.get("anyOf", [True])))
        branches = [inner(each) for each in found.get("oneOf", [True])]
        yield any_of(branches)
        yield from (~(one & other) for one, other in combinations(branches, 2))
        yield ~inner(found.get("not", False))
        if "if" in found:
            yield f.choice(*(inner(found.get(name, True)) for name in ("if", "then", "else")))
        if "unevaluatedProperties" in found:
            yield self._unevaluated_fields(place, inner(found["unevaluatedProperties"]))
        if "unevaluatedItems" in found:
            yield self._unevaluated_items(place, inner(found["unevaluatedItems"]))

    def _unevaluated_fields(self, place: Subschema, demand: Formula) -> Formula:
        names: dict[str, list[Formula]] = {}
        groups: Conditional = []
        for condition, each in self.in_force(place):
            found = keywords(each)
            for name in found.get("properties", ()):
                names.setdefault(name, []).append(condition)
            groups += [(condition, group) for group, _ in other_fields(found)]
            if "unevaluatedProperties" in found and each is not place:
                groups.append((condition, TRUE))
        return fields_beyond(names, groups, demand)

    def _unevaluated_items(self, place: Subschema, demand: Formula) -> Formula:
        lengths: list[tuple[Formula, int]] = []
        groups: Conditional = []
        for condition, each in self.in_force(place):
            found = keywords(each)
            lengths.append((condition, len(found.get("prefixItems", ()))))
            if "items" in found or ("unevaluatedItems" in found and each is not place):
                groups.append((condition, TRUE))
            if "contains" in found:
                if each.draft < 2020:
                    raise NotModelledError("validators differ on unevaluatedItems with contains")
                groups.append((condition, self.formula(each.child(found["contains"]))))
        longest = max(length for _, length in lengths)
        return any_of(
            all_of(
                [condition, f.every_item(longest, demand | covered)]
                + [
                    any_of(when for when, length in lengths if length > index)
                    | f.if_item(index, demand | covered)
                    for index in range(longest)
                ]
            )
            for condition, covered in _unions(groups)
        )


def identity(place: Subschema) -> tuple[int, int]:
    return id(place.source), id(place.schema)


def other_fields(found: dict[str, Any]) -> list[tuple[Formula, Any]]:
    """The schemas that apply by a test of the field's name, each with its test."""
    patterns = found.get("patternProperties", {}).items()
    groups = [(f.atom("pattern", "string", pattern), each) for pattern, each in patterns]
    if "additionalProperties" in found:
        taken = any_of([f.among(found.get("properties", ())), *(names for names, _ in groups)])
        groups.append((~taken, found["additionalProperties"]))
    return groups


def fields_beyond(names: dict[str, list[Formula]], groups: Conditional, demand: Formula) -> Formula:
    """`demand` holds of every field that no name and no group covers under its condition."""
    return any_of(
        all_of(
            [condition, f.every_field(~f.among(names) & ~covered, demand)]
            + [
                f.if_field(name, demand) | any_of(conditions)
                for name, conditions in names.items()
                if not holds(covered, name)
            ]
        )
        for condition, covered in _unions(groups)
    )


def _unions(groups: Conditional) -> Iterator[tuple[Formula, Formula]]:
    """Each set of the groups: when all of it is in force, and what it covers."""
    always = [group for condition, group in groups if condition is TRUE]
    conditions: dict[Formula, Formula] = {}
    for condition, group in groups:
        if group not in always:
            conditions[group] = conditions.get(group, FALSE) | condition
    if len(conditions) > _MAX_CONDITIONS:
        raise NotModelledError("too many branches decide which fields or items are evaluated")
    for chosen in f.subsets(list(conditions)):
        yield all_of(conditions[group] for group in chosen), any_of([*always, *chosen])


def _scalar_constraints(place: Subschema, found: dict[str, Any]) -> Iterator[Formula]:
    if "type" in found:
        names: list[Any] = found["type"] if isinstance(found["type"], list) else [found["type"]]
        yield any_of(_integer(place.draft) if n == "integer" else f.is_a(n) for n in names)
    if "enum" in found:
        yield f.among(found["enum"])
    if "const" in found:
        yield f.among([found["const"]])
    for noun, kind in _SIZES.items():
        yield ~f.is_a(kind) | f.size(kind, int(found.get(f"min{noun}", 0)))
        if f"max{noun}" in found:
            yield ~f.size(kind, int(found[f"max{noun}"]) + 1)

    other = ~f.is_a("number")
    for name, or_equal in (("minimum", True), ("exclusiveMinimum", False)):
        if name in found:
            yield other | f.atom("above", "number", f.exact(found[name]), or_equal)
    for name, or_equal in (("maximum", False), ("exclusiveMaximum", True)):
        if name in found:
            yield ~f.atom("above", "number", f.exact(found[name]), or_equal)
    if "multipleOf" in found:
        yield other | f.atom("multiple", "number", f.exact(found["multipleOf"]))

    other = ~f.is_a("string")
    if "pattern" in found:
        yield other | f.atom("pattern", "string", found["pattern"])
    asserted = ["contentMediaType", "contentEncoding"]
    asserted += ["format"] if place.source and place.source.schema.formats else []
    if test := {name: found[name] for name in asserted if name in found}:
        yield other | f.atom("format", "string", json.dumps(test | {"$schema": place.dialect}))


def _integer(draft: int) -> Formula:
    whole = f.atom("multiple", "number", f.exact(1))
    return whole & f.atom("no_point", "number") if draft == 4 else whole
