"""Turning a profile into a JSON Schema: strict where there is enough data, and open elsewhere."""

from collections import defaultdict
from typing import Any, NamedTuple

from wirevet.authoring.infer.profile import NON_FINITE, Profile
from wirevet.text import names

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_ENUM_SAMPLES = 30
_ENUM_SAMPLES_PER_VALUE = 10
_ENUM_RAREST = 3  # where a value is rare, others are probably still to come
_INTEGER_VALUES = 8
_MAP_KEYS = 12
_SMALL_MAP_KEYS = 6
_SMALL_MAP_KEYS_WITH_OBJECTS = 4
_MIN_SAMPLES = 20
FEW_SAMPLES = 10


class SchemaLocation(NamedTuple):
    path: tuple[str, ...]
    """With `*` for any item of an array, or any key of a map."""
    name: str
    everywhere: list[Profile]
    """What was seen here in messages of every kind and version."""

    def field(self, key: str) -> "SchemaLocation":
        found = (each.fields.get(key, each.others) for each in self.everywhere)
        return SchemaLocation((*self.path, key), key, list(filter(None, found)))

    def items(self) -> "SchemaLocation":
        found = (each.items for each in self.everywhere)
        return SchemaLocation((*self.path, "*"), self.name, list(filter(None, found)))

    def others(self, named: list[str]) -> "SchemaLocation":
        found = [p for each in self.everywhere for k, p in each.fields.items() if k not in named]
        found += filter(None, (each.others for each in self.everywhere))
        return SchemaLocation((*self.path, "*"), self.name, found)

    def ever(self, kind: str) -> bool:
        return any(each.kinds[kind] for each in self.everywhere)


class SchemaWriter:
    """Builds schemas from profiles, and notes the guesses that a person should review."""

    def __init__(self, everything: Profile) -> None:
        self._root = SchemaLocation((), "", [everything])
        self._messages = 0
        self.guesses: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        """The places that a person should look over, by the sort of guess."""

    def message(self, profile: Profile) -> dict[str, Any]:
        self._messages = profile.count
        return self._schema(profile, self._root)

    def _schema(self, profile: Profile, place: SchemaLocation) -> dict[str, Any]:
        if place.ever(NON_FINITE):  # any keyword, in any kind of message, would cover it
            self.guesses["nan"].add(place.path)
            return {}
        types = _types(profile, place)
        if types == ["null"] and place.path:
            self.guesses["null"].add(place.path)
            return {}
        if len(set(types) - {"null"}) > 1:
            self.guesses["mixed"].add(place.path)
        schema: dict[str, Any] = {"type": types if types[1:] else types[0]}
        if "integer" in types:
            self.guesses["integer"].add(place.path)
        if choices := _choices(profile, place):
            is_closed = names.is_closed_set(place.name, [str(v) for v in choices if v is not None])
            self.guesses["enum" if is_closed else "repeats"].add(place.path)
            schema |= {"enum": choices} if is_closed else {}
        if profile.items:
            schema["items"] = self._schema(profile.items, place.items())
        return schema | self._members(profile, place)

    def _members(self, profile: Profile, place: SchemaLocation) -> dict[str, Any]:
        named, constant_keys = _named_keys(profile, place), set(profile.constant_keys)
        members: dict[str, Any] = {
            "required": [key for key in named if key in constant_keys],
            "properties": {k: self._schema(profile.fields[k], place.field(k)) for k in named},
        }
        if members["required"] and profile.kinds["object"] < FEW_SAMPLES <= self._messages:
            self.guesses["few"].add(place.path)
        rest = [each for key, each in profile.fields.items() if key not in members["properties"]]
        if rest or (profile.others and (profile.crowded or not named)):
            self.guesses["map"].add(place.path)
            values = Profile.of(filter(None, [*rest, profile.others]))
            members["additionalProperties"] = self._schema(values, place.others(named))
        return {keyword: value for keyword, value in members.items() if value}


def _types(profile: Profile, place: SchemaLocation) -> list[str]:
    seen = set(+profile.kinds)
    if seen == {"null"}:  # other kinds of message may show what it holds when it is set
        seen.update(*(+each.kinds for each in place.everywhere))
    if "integer" in seen and not _is_whole(place):
        seen = seen - {"integer"} | {"number"}
    return [each for each in _TYPES if each in seen]


def _is_whole(place: SchemaLocation) -> bool:
    """JavaScript writes 2.0 as 2, so a few whole values do not make an integer."""
    if place.ever("number"):
        return False
    return names.names_a_whole_number(place.name) or any(
        each.kinds["integer"] >= _MIN_SAMPLES
        and (each.values is None or len(each.values) >= _INTEGER_VALUES)
        for each in place.everywhere
    )


def _choices(profile: Profile, place: SchemaLocation) -> list[str | int | None]:
    """The values of an enum, if the field is one. A single value may just be this run's setting."""
    values = profile.values
    if not values or len(values) < 2 or set(+profile.kinds) - {"string", "null"}:
        return []
    is_settled = min(values.values()) >= _ENUM_RAREST and values.total() >= max(
        _ENUM_SAMPLES, _ENUM_SAMPLES_PER_VALUE * len(values)
    )
    is_open = names.is_open_ended(place.name) or any(map(names.holds_secrets, place.path))
    if is_open or not is_settled or not all(map(names.is_plain_words, values)):
        return []
    return [*sorted(values), *([None] if profile.kinds["null"] else [])]


def _named_keys(profile: Profile, place: SchemaLocation) -> list[str]:
    """The keys that are fields. The rest are those of a map."""
    objects, constant_keys = profile.kinds["object"], set(profile.constant_keys)
    optional = [key for key in profile.fields if key not in constant_keys]
    is_map = _look_like_map_keys([profile.fields[key] for key in optional], objects)
    if profile.crowded or is_map or (place.path and _is_a_small_map(profile)):
        candidates = profile.constant_keys
    else:
        candidates = list(profile.fields)
    data = {key for key in candidates if names.is_data(key)}
    if objects >= _MIN_SAMPLES:
        data -= constant_keys
    if 2 * len(data) <= len(candidates):  # a field such as `2fa`, among ordinary ones
        return candidates
    return [key for key in candidates if key not in data]


def _look_like_map_keys(fields: list[Profile], objects: int) -> bool:
    """Many keys, each rare, whose values are all alike."""
    if len(fields) < _MAP_KEYS or sum(each.count for each in fields) > len(fields) * objects / 5:
        return False
    kinds = {kind for each in fields for kind in +each.kinds} - {"null"}
    return len(kinds) <= 1 or kinds <= {"integer", "number", NON_FINITE}


def _is_a_small_map(profile: Profile) -> bool:
    """A few keys that come and go, whose values all have one shape."""
    fields, objects = list(profile.fields.values()), profile.kinds["object"]
    shapes = {_outline(each) for each in fields}
    if len(shapes) != 1 or objects < FEW_SAMPLES:
        return False
    optional = len(fields) - len(profile.constant_keys)
    if fields[0].constant_keys:  # that objects are alike says more than that numbers are
        return optional >= _SMALL_MAP_KEYS_WITH_OBJECTS
    is_sparse = 3 * sum(each.count for each in fields) <= 2 * len(fields) * objects
    return is_sparse and optional == len(fields) >= _SMALL_MAP_KEYS


def _outline(profile: Profile) -> tuple[frozenset[str], frozenset[str]]:
    kinds = {"number" if kind in ("integer", NON_FINITE) else kind for kind in +profile.kinds}
    return frozenset(kinds - {"null"}), frozenset(profile.constant_keys)
