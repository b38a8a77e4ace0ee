"""Adding messages to a profile, for drift and for coverage."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.schema.shape import Shape
from wirevet.model.profile import (
    ANY,
    ITEMS,
    MAX_ENTRIES,
    OTHER,
    VALUE,
    Field,
    Group,
    Histogram,
    Kind,
)
from wirevet.text import names
from wirevet.text.pointers import pointer
from wirevet.text.quoting import is_printable

_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "number",  # many producers write 1.0 as 1
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_MAX_DEPTH = 12
_MAX_KEY = 200
_MAX_TAGS = 3


@dataclass(eq=False, frozen=True, slots=True)
class Place:
    """What the contract and the field's name say about one place in a message."""

    shape: Shape
    name: str = ""
    depth: int = 0
    declared: bool = False
    is_secret: bool = False
    is_tag: bool = False
    is_enum: bool = False
    has_labels: bool = False
    is_measure: bool = False


Members = Iterable[tuple[Place, Any]]


class Walker:
    """Counts a value and what it holds. A subclass chooses the members, and what else to note."""

    def __init__(self) -> None:
        self.new_fields = 0

    def visit(self, field: Field, place: Place, value: Any) -> Group | None:
        """Returns the group that an object or an array was counted in."""
        name, types = _TYPES[type(value)], field.types
        types[name] = types.get(name, 0) + 1
        self.note(field, place, value)
        if type(value) is not dict and type(value) is not list:
            return None
        kind, members = self.members(place, value)
        group = field.group(kind)
        group.count += 1
        self.visit_members(group, members)
        return group

    def visit_members(self, group: Group, members: Members) -> None:
        fields = group.fields
        for place, value in members:
            if (field := fields.get(place.name)) is None:
                field = fields[place.name] = Field(declared=place.declared)
                self.new_fields += 1
            self.visit(field, place, value)

    def members(self, place: Place, value: dict[str, Any] | list[Any]) -> tuple[Kind, Members]:
        raise NotImplementedError

    def note(self, field: Field, place: Place, value: Any) -> None:
        raise NotImplementedError


class Profiler(Walker):
    """Profiles one contract's messages for drift.

    Of an array or a map it takes one member at random. So a message counts at most once at any
    place, which the statistics rely on, and a long array costs no more than a short one.
    """

    def __init__(self, contract: CompiledContract, chance: random.Random) -> None:
        super().__init__()
        self.profile = Field()
        self._contract = contract
        self._chance = chance
        # These fields are measured as the contract's values, and would otherwise shift twice.
        self._values = {(len(contract.versioning.path) + 1, name) for name in contract.value_names}
        self._budget = 0

    def add(self, message: Any, values: dict[str, Any]) -> None:
        contract, self._budget = self._contract, MAX_ENTRIES
        if group := self.visit(self.profile, _root(contract.shape), message):
            declared, section = contract.definition.data.get("values", {}), contract.versioning.path
            self.visit_members(
                group,
                [
                    (_value(name, None if "from" in declared.get(name, ()) else section), value)
                    for name, value in values.items()
                    if type(value) in (int, float, str)
                ],
            )
        if self.new_fields > MAX_ENTRIES:
            self.new_fields = 0
            self.profile.prune()

    def members(self, place: Place, value: dict[str, Any] | list[Any]) -> tuple[Kind, Members]:
        is_read = bool(value) and place.depth < _MAX_DEPTH and self._budget > 0
        if isinstance(value, list):
            return ITEMS, [(_below(place, 0), self._chance.choice(value))] if is_read else ()
        named, unnamed, tags = [], [], []
        for key, item in islice(value.items(), self._budget if is_read else 0):
            below = _below(place, key[:_MAX_KEY])
            if below.name == ANY:
                unnamed.append((below, item))
                continue
            named.append((below, item))
            if below.is_tag and type(item) is str:
                tags.append((key, _label(below, item)))
        self._budget -= len(named)
        if unnamed:
            named.append(self._chance.choice(unnamed))
        return tuple(sorted(tags)[-_MAX_TAGS:]), named

    def note(self, field: Field, place: Place, value: Any) -> None:
        if type(value) is str:
            if place.has_labels:
                field.note_label(_label(place, value))
        elif (
            place.is_measure
            and (place.depth, place.name) not in self._values
            and (type(value) is int or (type(value) is float and math.isfinite(value)))
        ):
            field.histogram = field.histogram or Histogram(0, 0)
            field.histogram.note(value)


def _label(place: Place, value: str) -> str:
    """Only what looks like a word of the protocol is kept: no id, free text or secret."""
    is_kept = place.is_tag or place.is_enum or names.is_plain_words(value)
    return value if is_kept and names.is_label(value) else OTHER


@lru_cache(maxsize=64)
def _root(shape: Shape) -> Place:
    return Place(shape)


@lru_cache(maxsize=8192)
def _below(parent: Place, key: str | int) -> Place:
    shape, depth = parent.shape.child(key), parent.depth + 1
    if isinstance(key, int):
        return Place(shape, ANY, depth, is_secret=parent.is_secret)
    declared = key in parent.shape.names
    is_secret = parent.is_secret or names.holds_secrets(key)
    is_name = is_printable(key) and names.can_be_written(key) and not names.is_data(key)
    if not key or (not declared and (shape.covered or not is_name)):
        return Place(shape, ANY, depth, is_secret=is_secret)
    # Subschemas that each fix the field's value tell kinds apart by it, whatever its name.
    is_tag = not is_secret and (names.tag_rank(key) > 0 or len(shape.choices) > 1)
    is_enum = bool(shape.choices)
    return Place(
        shape,
        key,
        depth,
        declared,
        is_secret,
        is_tag,
        is_enum,
        has_labels=not is_secret and (is_tag or is_enum or not names.is_open_ended(key)),
        is_measure=not is_secret and not names.names_a_serial_number(key),
    )


@lru_cache(maxsize=1024)
def _value(name: str, section: tuple[str, ...] | None) -> Place:
    """`section` holds the field of that name, unless the value is derived."""
    path = f"values.{name}" if section is None else pointer((*section, name))
    return Place(
        Shape(),
        VALUE + path,
        has_labels=section is None and not names.is_open_ended(name),
        is_measure=not names.holds_secrets(name) and not names.names_a_serial_number(name),
    )
