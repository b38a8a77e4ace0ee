"""Statistics of the values seen at one path. Profiles merge, and keep no message."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from math import isfinite
from typing import Any, Self

from wirevet.text.names import can_be_written, is_label

NON_FINITE = "non-finite"
MAX_KEYS = 500

_MAX_VALUES = 16
_KINDS = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


class Profile:
    """The types, frequent values and child profiles seen at one path, in bounded memory."""

    __slots__ = ("crowded", "fields", "items", "kinds", "others", "values")

    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self.values: Counter[str | int] | None = Counter()
        """The labels and integers; None once there are many, or a string that is no label."""
        self.fields: dict[str, Profile] = {}
        self.others: Profile | None = None
        """The values under every key that is not in `fields`."""
        self.crowded = False
        """There were too many keys, so `fields` takes no more."""
        self.items: Profile | None = None

    @classmethod
    def of(cls, profiles: Iterable["Profile"]) -> Self:
        merged = cls()
        for each in profiles:
            merged.merge(each)
        return merged

    @property
    def count(self) -> int:
        return self.kinds.total()

    @property
    def constant_keys(self) -> list[str]:
        """The keys that every object had."""
        return [key for key, each in self.fields.items() if each.count == self.kinds["object"]]

    @property
    def children(self) -> Iterator["Profile"]:
        return filter(None, [*self.fields.values(), self.others, self.items])

    @property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)

    def add(self, value: Any, depth: int) -> None:
        """Learn from a value, and from what it holds down to `depth` levels."""
        kind = _KINDS[type(value)]
        if kind == "number" and not isfinite(value):
            kind = NON_FINITE
        self.kinds[kind] += 1
        if kind == "object" and depth:
            for key, item in value.items():
                (self.fields.get(key) or self._profile_for(key)).add(item, depth - 1)
            self._limit_keys()
        elif kind == "array" and depth and value:
            self.items = self.items or Profile()
            for item in value:
                self.items.add(item, depth - 1)
        elif self.values is not None and kind in ("string", "integer"):
            self.values[value] += 1
            if len(self.values) > _MAX_VALUES or (kind == "string" and not is_label(value)):
                self.values = None

    def merge(self, other: "Profile") -> None:
        self.kinds.update(other.kinds)
        if self.values is not None and other.values is not None:
            self.values.update(other.values)
        if other.values is None or len(self.values or ()) > _MAX_VALUES:
            self.values = None
        if other.crowded:  # a key that it does not list may be among its others
            self._keep_only(other.fields)
        for key, field in other.fields.items():
            (self.fields.get(key) or self._profile_for(key)).merge(field)
        self.crowded |= other.crowded
        if other.others:
            self._others().merge(other.others)
        if other.items:
            self.items = self.items or Profile()
            self.items.merge(other.items)
        self._limit_keys()

    def prune(self, depth: int) -> None:
        """Forget what lies more than `depth` levels down."""
        if not depth:
            self.fields, self.others, self.items, self.crowded = {}, None, None, False
        for child in self.children:
            child.prune(depth - 1)

    def _profile_for(self, key: str) -> "Profile":
        if self.crowded or not can_be_written(key):
            return self._others()
        return self.fields.setdefault(key, Profile())

    def _others(self) -> "Profile":
        self.others = self.others or Profile()
        return self.others

    def _limit_keys(self) -> None:
        if len(self.fields) > MAX_KEYS:
            self._keep_only(set(self.constant_keys[:MAX_KEYS]))
            self.crowded = True

    def _keep_only(self, keys: Collection[str]) -> None:
        for key in [key for key in self.fields if key not in keys]:
            self._others().merge(self.fields.pop(key))
