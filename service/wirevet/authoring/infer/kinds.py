"""Finding the version field, and the tags that tell kinds of message apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wirevet.authoring.infer.profile import NON_FINITE, Profile
from wirevet.authoring.infer.survey import Groups
from wirevet.text.names import is_data, tag_rank

_MAX_VERSIONS = 4  # with more, the field is probably a record's revision number
_MIN_MESSAGES_PER_KIND = 5


class Split(NamedTuple):
    field: str
    parts: dict[Any, Groups]


def find_version(groups: Groups) -> Split | None:
    splits = (each for each in _splits(groups, int) if len(each.parts) <= _MAX_VERSIONS)
    return max(splits, key=lambda each: len(each.field), default=None)


def find_tag(groups: Groups, everything: Profile) -> Split | None:
    """The field whose value best predicts which other fields a message has."""
    objects = {candidates: each for candidates, each in groups.items() if candidates}
    if _objects(objects) < _objects(groups):
        return None
    scored = [
        (tag_rank(split.field), gain, split)
        for split in _splits(objects, str)
        # A discriminator covers its field in every message, and NaN passes only uncovered.
        if _is_never_nan(everything, split.field)
        if (gain := _gain(split))
    ]
    return max(scored, key=lambda each: each[:2])[2] if scored else None


def _is_never_nan(profile: Profile, field: str) -> bool:
    for step in field.split("."):
        if step not in profile.fields or profile.fields[step].kinds[NON_FINITE]:
            return False
        profile = profile.fields[step]
    return True


def having(groups: Groups, field: str, value: str | int) -> Groups:
    return {candidates: each for candidates, each in groups.items() if (field, value) in candidates}


def _objects(groups: Groups) -> int:
    return sum(each.kinds["object"] for each in groups.values())


def _splits(groups: Groups, kind: type) -> Iterator[Split]:
    """Split the groups by each field that all messages have with a value of type `kind`."""
    marked = [
        {key: value for key, value in candidates if type(value) is kind} for candidates in groups
    ]
    for field in sorted(set(marked[0]).intersection(*marked) if marked else ()):
        values = sorted({each[field] for each in marked})
        yield Split(field, {value: having(groups, field, value) for value in values})


def _gain(split: Split) -> float:
    """Score a split: the mean number of traits that are constant in one kind and not in all."""
    kinds = [Profile.of(part.values()) for part in split.parts.values()]
    total = sum(each.count for each in kinds)
    is_conventional = tag_rank(split.field) > 0
    if not is_conventional:  # among few messages, any field seems to explain the others
        kinds = [each for each in kinds if each.count >= _MIN_MESSAGES_PER_KIND]
    if len(kinds) < 2:
        return 0
    shared = set.intersection(*(set(_traits(each, (), always=False)) for each in kinds))
    gain = sum(each.count * len(set(_traits(each, (), always=True)) - shared) for each in kinds)
    return gain / total if is_conventional or gain >= total / 2 else 0


def _traits(profile: Profile, path: tuple[str, ...], *, always: bool) -> Iterator[object]:
    """The paths and types that were seen in every message (`always`), or at least once."""
    yield path
    types = {"number" if kind in ("integer", NON_FINITE) else kind for kind in +profile.kinds}
    if not always or len(types) == 1:
        yield from ((path, each) for each in types - {"null"})
    for key in profile.constant_keys if always else profile.fields:
        if not is_data(key):
            yield from _traits(profile.fields[key], (*path, key), always=always)
