"""What differs between two contracts as they are written, whether or not it breaks anything."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from wirevet.compat.sides import Side
from wirevet.compat.sources import SchemaSource
from wirevet.compat.unchecked import why_unchecked
from wirevet.contracts.schema.validate import read_json
from wirevet.text.pointers import pointer
from wirevet.text.quoting import excerpt, printable, quote

_ABSENT: Any = object()
_NAMED_BY = {"rule": "code", "indicator": "name", "discriminator": "field"}
_UNORDERED = ("enum", "required", "type")


class Change(NamedTuple):
    kind: str
    """contract, version, migration, schema, rule, threshold, indicator, discriminator or setting"""
    name: str
    path: str
    change: Literal["added", "removed", "changed"]
    old: Any = None
    new: Any = None
    unchecked: str | None = None
    """Why the compatibility verdict does not cover this change, if it does not."""

    def __str__(self) -> str:
        return self._described() + (f" (not compared: {self.unchecked})" if self.unchecked else "")

    def _described(self) -> str:
        subject = printable(" ".join(filter(None, (self.kind, self.name, self.path))))
        if self.change != "changed":
            value = self.new if self.change == "added" else self.old
            return f"{subject}: {self.change}" + (f" {quote(value)}" if self.path else "")
        if _is_set(self.path.rpartition("/")[2], self.old, self.new):
            gained, lost = _not_in(self.new, self.old), _not_in(self.old, self.new)
            parts = (("gained", gained), ("lost", lost))
            phrases = (f"{verb} {excerpt(', '.join(each), 120)}" for verb, each in parts if each)
            return f"{subject}: {'; '.join(phrases)}"
        return f"{subject}: {quote(self.old)} → {quote(self.new)}"


def list_changes(old: Side, new: Side) -> Iterator[Change]:
    olds, news = _standings(old), _standings(new)
    for version in sorted(olds | news):
        if version not in olds or version not in news:
            yield Change("version", str(version), "", "added" if version in news else "removed")
        if version in news and (was := olds.get(version, "accepted")) != news[version]:
            yield Change("version", str(version), "", "changed", was, news[version])
    versions = sorted(old.versions.keys() & new.versions.keys())
    before, after = _parts(old, versions), _parts(new, versions)
    roots = [_roots(side, versions) for side in (old, new)]
    for key in before | after:
        for change in _compare(*key, (), before.get(key, _ABSENT), after.get(key, _ABSENT)):
            yield change._replace(unchecked=_unchecked(change, roots))


def _standings(side: Side) -> dict[int, str]:
    versioning = side.contract.versioning
    deprecated = {n: f"deprecated until {day}" for n, day in versioning.deprecated.items()}
    accepted = dict.fromkeys(side.versions, "accepted")
    return accepted | deprecated | dict.fromkeys(versioning.retired, "retired")


def _unchecked(change: Change, roots: list[dict[str, SchemaSource]]) -> str | None:
    if change.kind == "setting" and change.name in ("detect", "guess"):
        return "both sides are taken as named, not detected"
    sources = [each[change.name] for each in roots if change.name in each]
    if change.kind == "schema" and change.path and sources:
        return why_unchecked(change.path, (change.old, change.new), sources)
    return None


def _roots(side: Side, versions: list[int]) -> dict[str, SchemaSource]:
    """The root schemas, named by role, so that renaming a file is no change."""
    sources: dict[str, SchemaSource] = {"envelope": side.envelope} if side.envelope else {}
    return sources | {f"v{each}" if side.entry else "": side.versions[each] for each in versions}


def _parts(side: Side, versions: list[int]) -> dict[tuple[str, str], Any]:
    """The parts of a contract to compare, keyed by kind and name."""
    parts: dict[tuple[str, str], Any] = {}
    for name, source in _roots(side, versions).items():
        has_cases = side.data.get("discriminator")  # they are listed as such, not as `allOf`
        parts["schema", name] = read_json(source.path) if has_cases else source.schema.document
        parts |= {("schema", file): document for file, document in source.references.items()}
    for key, value in side.data.items():
        if key in _NAMED_BY:
            for table in value:
                name, place = table[_NAMED_BY[key]], 1
                while (key, name) in parts:
                    name = f"{table[_NAMED_BY[key]]} ({(place := place + 1)})"
                parts[key, name] = table
        elif key == "migration":
            parts |= {(key, f"{each['from']} to {each['to']}"): each for each in value}
        elif key == "thresholds":
            parts |= {("threshold", name): each for name, each in value.items()}
        elif isinstance(value, dict):
            parts |= {("setting", f"{key}.{n}"): each for n, each in value.items()}
        else:
            parts["setting", key] = value
    for listed_as_versions in ("schemas", "deprecated", "retired"):
        parts.pop(("setting", f"versioned.{listed_as_versions}"), None)
    return parts


def _compare(
    kind: str, name: str, path: tuple[str | int, ...], old: Any, new: Any
) -> Iterator[Change]:
    if old is _ABSENT:
        yield Change(kind, name, pointer(path), "added", new=new)
    elif new is _ABSENT:
        yield Change(kind, name, pointer(path), "removed", old=old)
    elif path and _is_set(path[-1], old, new):
        if _not_in(old, new) or _not_in(new, old):
            yield Change(kind, name, pointer(path), "changed", old, new)
    elif (before := _members(old)) and (after := _members(new)) and type(old) is type(new):
        for step in before | after:
            pair = before.get(step, _ABSENT), after.get(step, _ABSENT)
            yield from _compare(kind, name, (*path, step), *pair)
    elif _canonical(old) != _canonical(new):
        yield Change(kind, name, pointer(path), "changed", old, new)


def _members(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else None


def _is_set(keyword: str | int, old: Any, new: Any) -> bool:
    return keyword in _UNORDERED and isinstance(old, list) and isinstance(new, list)


def _not_in(values: list[Any], others: list[Any]) -> list[str]:
    known = set(map(_canonical, others))
    return [quote(each) for each in values if _canonical(each) not in known]


def _canonical(value: Any) -> str:
    """JSON text to compare by, because in Python True equals 1."""
    return json.dumps(value, sort_keys=True)
