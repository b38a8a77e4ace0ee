"""Splitting two profiles into the same kinds of object, by the tags that both have."""

from collections import Counter

from wirevet.health.drift.statistics import LOST, STEADY
from wirevet.model.profile import ITEMS, OTHER, Field, Group, Kind


def common_tags(old: Field, new: Field) -> set[str]:
    """The tags that both can be split by. One that came, went or has endless values is a field."""
    olds, news = _tag_shares(old), _tag_shares(new)
    return {
        tag
        for tag in olds.keys() & news.keys()
        if max(olds[tag], news[tag]) < STEADY or min(olds[tag], news[tag]) > LOST
    }


def _tag_shares(field: Field) -> dict[str, float]:
    tagged: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    objects = 0
    for kind, group in field.groups.items():
        if kind != ITEMS:
            objects += group.count
            for tag, value in kind:
                tagged[tag] += group.count
                unknown[tag] += group.count * (value == OTHER)
    return {tag: n / objects for tag, n in tagged.items() if unknown[tag] < LOST * n}


def regrouped(field: Field, tags: set[str]) -> dict[Kind, Group]:
    parts: dict[Kind, list[Group]] = {}
    for kind, group in field.groups.items():
        kept = kind if kind == ITEMS else tuple(each for each in kind if each[0] in tags)
        if all(value != OTHER for _, value in kept):
            parts.setdefault(kept, []).append(group)
    groups = {}
    for kind, each in parts.items():
        groups[kind] = each[0] if len(each) == 1 else Group()
        for group in each if len(each) > 1 else ():
            groups[kind].add(group)
    return groups


def pooled(field: Field, tag: str) -> Field:
    return Field.total([group.fields.get(tag, Field()) for group in field.groups.values()])
