"""Profiles of traffic: which fields came, of which types and how often, for each kind of message.

A profile is the `Field` of the message as a whole. Profiles add, and keep no message.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

Kind = tuple[tuple[str, str], ...]
"""The names and values of an object's tags."""

ANY = "*"
"""The name of an array's items, and of the values of a map whose keys are data."""
ITEMS: Kind = (("", "[]"),)
"""The kind of an array."""
OTHER = ""
"""Stands for a string that is not kept."""
VALUE = "\0"
"""Starts the name of a contract's value, which is kept beside the message's own fields."""

BLOCK_SAMPLES = 16
"""A service keeps its newest samples in profiles of about this many."""
MAX_LABELS = 64
MAX_ENTRIES = 3000
_MAX_BUCKETS = 300
_SMALLEST, _LARGEST = 1e-12, 1e20

_Key = TypeVar("_Key")


@dataclass(slots=True)
class Histogram:
    """Counts of numbers by their leading digits, and how the numbers moved from one to the next."""

    first: float
    last: float
    counts: dict[float, int] = field(default_factory=dict)
    digits: int = 2
    rises: int = 0
    falls: int = 0

    def note(self, number: float) -> None:
        number = float(max(-_LARGEST, min(number, _LARGEST)))
        if self.counts:
            self._move_to(number)
        else:
            self.first = self.last = number
        self._count(float(f"{number:.1e}") if abs(number) >= _SMALLEST else 0.0, 1)

    def add(self, later: "Histogram") -> None:
        self._move_to(later.first)
        self.last = later.last
        self.rises += later.rises
        self.falls += later.falls
        if later.digits < self.digits:
            self._coarsen()
        for bucket, count in later.counts.items():
            self._count(bucket, count)

    def rounded(self, digits: int) -> dict[float, int]:
        if digits == self.digits:
            return self.counts
        counts: dict[float, int] = {}
        for bucket, count in self.counts.items():
            _increase(counts, float(f"{bucket:.0e}"), count)
        return counts

    def _move_to(self, number: float) -> None:
        self.rises += number > self.last
        self.falls += number < self.last
        self.last = number

    def _count(self, bucket: float, count: int) -> None:
        _increase(self.counts, bucket if self.digits == 2 else float(f"{bucket:.0e}"), count)
        if self.digits == 2 and len(self.counts) > _MAX_BUCKETS:
            self._coarsen()

    def _coarsen(self) -> None:
        self.counts, self.digits = self.rounded(1), 1


@dataclass(slots=True)
class Group:
    """The objects of one kind at one place, or the arrays there."""

    count: int = 0
    fields: dict[str, "Field"] = field(default_factory=dict)
    slack: int = 0
    """How many arrivals of any one field may have been forgotten, to save room."""

    def add(self, later: "Group") -> None:
        self.count += later.count
        self.slack += later.slack
        for name, each in later.fields.items():
            if name not in self.fields:
                self.fields[name] = Field(declared=each.declared)
            self.fields[name].add(each)


@dataclass(slots=True)
class Field:
    """What arrived at one place in the messages."""

    types: dict[str, int] = field(default_factory=dict)
    """Arrivals by JSON type."""
    labels: dict[str, int] = field(default_factory=dict)
    """Arrivals by value, if the field is a tag or an enum. When it is full, the rest are OTHER."""
    groups: dict[Kind, Group] = field(default_factory=dict)
    histogram: Histogram | None = None
    declared: bool = False
    """Whether the contract's schemas name it."""
    unwatched: int = 0
    """How many objects of its group came before this field's counts began."""

    @property
    def count(self) -> int:
        return sum(self.types.values())

    @classmethod
    def total(cls, profiles: "list[Field]") -> Self:
        merged = cls()
        for each in profiles:
            merged.add(each)
        return merged

    def add(self, later: "Field") -> None:
        """Nothing of `later` is shared afterwards."""
        self.unwatched += later.unwatched
        for name, count in later.types.items():
            _increase(self.types, name, count)
        for label, count in later.labels.items():
            self.note_label(label, count)
        for kind, group in later.groups.items():
            self.group(kind).add(group)
        if later.histogram:
            first = later.histogram.first
            self.histogram = self.histogram or Histogram(first, first)
            self.histogram.add(later.histogram)

    def note_label(self, label: str, count: int = 1) -> None:
        has_room = label in self.labels or len(self.labels) < MAX_LABELS
        _increase(self.labels, label if has_room else OTHER, count)

    def group(self, kind: Kind) -> Group:
        """The group of this kind, made if need be. Too many kinds lose their tags' values."""
        if kind not in self.groups:
            if len(self.groups) >= MAX_LABELS and kind != ITEMS:
                kind = tuple((tag, OTHER) for tag, _ in kind)
            self.groups.setdefault(kind, Group())
        return self.groups[kind]

    def entries(self, depth: int = 0) -> Iterator[tuple[Group, str, int]]:
        """Every field below this one, as its group, its name and its depth."""
        for group in self.groups.values():
            for name, each in group.fields.items():
                yield group, name, depth
                if each.groups:
                    yield from each.entries(depth + 1)

    def prune(self) -> None:
        """Past MAX_ENTRIES, forget the rarest fields. This is what bounds a map of endless keys."""
        entries = list(self.entries())
        if len(entries) <= MAX_ENTRIES:
            return
        entries.sort(key=lambda entry: (-entry[0].fields[entry[1]].count, entry[2]))
        charged = set()
        for group, name, _ in entries[MAX_ENTRIES // 2 :]:
            forgotten = group.fields.pop(name)
            if id(group) not in charged:  # the first is its commonest
                charged.add(id(group))
                group.slack += forgotten.count

    def to_json(self) -> list[Any]:
        groups = [
            [kind, group.count, group.slack, {k: v.to_json() for k, v in group.fields.items()}]
            for kind, group in self.groups.items()
        ]
        numbers = None
        if h := self.histogram:
            numbers = [h.first, h.last, list(h.counts.items()), h.digits, h.rises, h.falls]
        return [self.types, self.labels, groups, numbers, self.declared, self.unwatched]

    @classmethod
    def from_json(cls, saved: list[Any]) -> "Field":
        types, labels, saved_groups, numbers, declared, unwatched = saved
        groups = {
            tuple(map(tuple, kind)): Group(
                count, {name: cls.from_json(each) for name, each in fields.items()}, slack
            )
            for kind, count, slack, fields in saved_groups
        }
        histogram = None
        if numbers:
            histogram = Histogram(numbers[0], numbers[1], dict(numbers[2]), *numbers[3:])
        return cls(types, labels, groups, histogram, declared, unwatched)


def halve(group: Group) -> None:
    """Give what was counted so far half its weight. What was seen once stays known."""
    group.count, group.slack = _half(group.count), _half(group.slack)
    for each in group.fields.values():
        each.unwatched //= 2
        each.types, each.labels = _halves(each.types), _halves(each.labels)
        if each.histogram:
            each.histogram.counts = _halves(each.histogram.counts)
        for below in each.groups.values():
            halve(below)


def _half(count: int) -> int:
    return math.ceil(count / 2)


def _halves(counts: dict[_Key, int]) -> dict[_Key, int]:
    return {key: _half(count) for key, count in counts.items()}


def _increase(counts: dict[_Key, int], key: _Key, count: int) -> None:
    counts[key] = counts.get(key, 0) + count
