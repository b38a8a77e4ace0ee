"""Rules that depend on a message's version."""

from collections.abc import Iterator
from typing import Any

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.templates import Template, Text
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.steps import FindingTemplate, Rule
from wirevet.contracts.versions.paths import array_of
from wirevet.contracts.versions.reading import FieldReader, is_one_of
from wirevet.contracts.versions.versioning import Versioning
from wirevet.text.pointers import pointer, steps_of


def versions_of(definition: Definition, table: dict[str, Any], versioning: Versioning) -> list[int]:
    """Those to which a rule is limited, or none."""
    key, versions = f"rule {table['code']}: versions", list(table.get("versions", ()))
    if versions and table.get("at", "message") != "message":
        raise definition.error(key, "only a rule about one message can be limited to versions")
    for each in versions:
        if each not in versioning.schemas and each not in versioning.retired:
            raise definition.error(key, f"there is no version {each}")
    return versions


def for_each_version(
    rule: Rule,
    limit: list[int],
    version: Node,
    section: tuple[str, ...],
    fields: FieldReader | None,
) -> list[Rule]:
    """One rule for each place that its finding has, in the versions to which it applies."""
    if not fields:
        return [rule._replace(when=_limited(rule.when, version, limit))] if limit else [rule]
    written = tuple(steps_of(rule.template.path)[len(section) :])
    names = fields.names(written) if written else {}
    by_path: dict[str, list[int]] = {}
    for number in limit or fields.shapes:
        path = names.get(number, written)
        has_moved = path != written and not array_of(path)
        place = pointer((*section, *map(str, path))) if has_moved else rule.template.path
        by_path.setdefault(place, []).append(number)
    is_split = bool(limit) or len(by_path) > 1
    return [
        rule._replace(
            when=_limited(rule.when, version, numbers) if is_split else rule.when,
            template=rule.template._replace(path=place),
        )
        for place, numbers in by_path.items()
    ]


def _limited(when: Node, version: Node, numbers: list[int]) -> Node:
    return t.conjunction(is_one_of(version, numbers), when)


def deprecations(versioning: Versioning, version: Node) -> Iterator[Rule]:
    current = [each for each in versioning.schemas if each not in versioning.deprecated]
    path = pointer((*versioning.path, versioning.field or ""))
    for number, day in versioning.deprecated.items():
        text = f"version {number} is deprecated, and is to be retired on {day}"
        text += f"; send version {max(current)}" if current else ""
        message = Template([Text(None, [], text)])
        finding = FindingTemplate("deprecated_version", "warning", path, message)
        yield Rule(f"versioned.deprecated.{number}", None, is_one_of(version, [number]), finding)
