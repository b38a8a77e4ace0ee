"""Finding the rules that a version would switch off, because it lacks a field that they read."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from wirevet.contracts.builder import Builder
from wirevet.contracts.compiled import Indicator
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import found_codes, reads
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.simplify import Simplifier
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.steps import Rule
from wirevet.contracts.versions.paths import (
    Path,
    array_of,
    declared_paths,
    lacks,
    shape_at,
    show_path,
)
from wirevet.contracts.versions.reading import FieldReader, Gap
from wirevet.text.quoting import quote

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MOST_CANDIDATES = 2000  # a schema that refers to itself has countless paths
# These switch no rule off by themselves, or else they see other traffic too.
_ONLY_NOTED = ("values.", "detect", "guess", "select", "view.")


class _Blind(NamedTuple):
    """Something that reads in vain."""

    key: str
    gap: Gap
    version: int
    rule: Rule | None = None


def check_reads(
    builder: Builder, reader: FieldReader, rules: Sequence[Rule], indicators: list[Indicator]
) -> tuple[list[Indicator], list[str]]:
    """Raise an error for a read in vain, or return notes on those that are tolerated.

    A format 1 contract has to load. If one of its fields was evidently renamed, the indicators
    that rest on it are returned so changed that the newer version cannot make them green.
    """
    found = [*_blind_reads(builder, reader, rules, indicators)]
    is_strict = builder.definition.data.get("format_version") != 1
    notes: dict[Gap, str] = {}
    for each in sorted(found, key=lambda each: each.key.startswith(_ONLY_NOTED)):
        if each.gap not in notes:
            problem = f"it reads {_problem(reader, each)}"
            if is_strict and not each.key.startswith(_ONLY_NOTED):
                raise builder.definition.error(each.key, problem)
            notes[each.gap] = f"{each.key}: {problem}" + " (in format_version = 2)" * (
                not is_strict
            )
    gaps = {gap for gap in notes if _was_renamed(reader, gap)}
    renamed = [each for each in found if each.gap in gaps]
    return [_capped(builder, each, renamed) for each in indicators], [
        *notes.values(),
        *reader.notes,
    ]


def _blind_reads(
    builder: Builder, reader: FieldReader, rules: Sequence[Rule], indicators: list[Indicator]
) -> Iterator[_Blind]:
    users = {key: each.name for each in indicators[::-1] for key in each.aggregates}
    rule_keys = tuple(f"{rule.key}: " for rule in rules)
    for version in sorted({version for _, version in reader.gaps}):
        for rule in rules:
            trees = (rule.when, rule.each or t.NONE, *rule.template.message.trees)
            for gap in _reached(reader, version, *trees):
                yield _Blind(rule.key, gap, version, rule)
        for key, aggregate in builder.vocabulary.aggregates.items():
            if aggregate.population != "ignored":
                owner = f"indicator {users[key]}" if key in users else key
                for gap in _reached(reader, version, *aggregate.trees):
                    yield _Blind(owner, gap, version)
        for each in builder.expressions:
            if not each.key.startswith(rule_keys):
                for gap in _reached(reader, version, t.TRUE, each.tree):
                    yield _Blind(each.key, gap, version)


def _reached(reader: FieldReader, version: int, test: Node, *trees: Node) -> list[Gap]:
    """The gaps that a message of this version comes to. `trees` run only if `test` holds."""
    found: list[Gap] = []

    def is_whole(tree: Node) -> bool:
        return bool(reads(tree)) and all((e, version) not in reader.gaps for e in t.walk(tree))

    def lookup(tree: Node) -> Node | None:
        if tree.op == "version":
            return t.constant(version)
        if gap := reader.gaps.get((tree, version)):
            found.append(gap)
            return tree
        if tree[:2] == ("call", "coalesce") and any(map(is_whole, tree.operands)):
            return tree  # the author names another field to fall back on
        if tree.op == "ordering":
            left, right = map(simplify, tree.operands)
            if left.op == right.op == "literal":
                return t.constant(_ORDERINGS[tree.name](left.value, right.value))
        return None

    simplify = Simplifier(lookup)
    if simplify(test) != t.FALSE:
        for tree in trees:
            simplify(tree)
    return found


def _problem(reader: FieldReader, blind: _Blind) -> str:
    gap = blind.gap
    name, (old, new) = show_path(gap.path), sorted((gap.home, gap.version))
    migration = f"the [[migration]] from {old} to {new}"
    other = f"list it under {'remove' if gap.home == old else 'add'} or drop"
    other += ", or limit the rule with versions" if blind.rule else ""
    if not (likely := _likely_name(reader, gap)):
        return f"{name}, which version {gap.version} lacks; in {migration}, {other}"
    before, after = (name, show_path(likely))[:: 1 if gap.home == old else -1]
    key = before if before.isidentifier() else quote(before, 200)
    return (
        f"{name}, which version {gap.version} lacks; if it is called {show_path(likely)} there, "
        f"put rename = {{ {key} = {quote(after, 200)} }} in {migration}; if not, {other}"
    )


def _likely_name(reader: FieldReader, gap: Gap) -> Path | None:
    """The most similar of the fields that only the lacking version has."""
    if gap.home not in reader.shapes:
        return None
    had, has = reader.shapes[gap.home], reader.shapes[gap.version]
    lost = shape_at(had, gap.path)

    def likeness(path: Path) -> float:
        new = shape_at(has, path)
        names = SequenceMatcher(None, str(gap.path[-1]).lower(), str(path[-1]).lower()).ratio()
        types = [{"number" if e == "integer" else e for e in each.types} for each in (lost, new)]
        if types[0] != types[1] and names < 0.6:
            return 0
        keywords = ("description", "enum", "minimum", "maximum", "pattern", "format")
        agreed = sum(bool(lost.keyword(k)) and lost.keyword(k) == new.keyword(k) for k in keywords)
        return 0.01 + names + agreed / 2 + (path[:-1] == gap.path[:-1]) / 4

    candidates = [
        path
        for path in islice(declared_paths(has), _MOST_CANDIDATES)
        if array_of(path).count(None) == gap.path.count(None)
        and reader.names(path).get(gap.home) == path  # no migration names it
        and lacks(had, path)
    ]
    best = max(candidates, key=likeness, default=None)
    return best if best and likeness(best) else None


def _was_renamed(reader: FieldReader, gap: Gap) -> bool:
    """A newer version has a successor to the field, which nothing reads."""
    likely = _likely_name(reader, gap) if gap.version > gap.home else None
    return likely is not None and (likely, gap.version) not in reader.paths_read


def _capped(builder: Builder, indicator: Indicator, blind: list[_Blind]) -> Indicator:
    key = f"indicator {indicator.name}"
    codes = found_codes(indicator.value.tree)
    causes = [
        each
        for each in blind
        if each.key == key
        or (each.rule and each.rule.template.code in codes)
        or (each.rule and each.rule.rejects and indicator.counts_rejections)
    ]
    if not causes:
        return indicator
    versions = sorted({each.version for each in causes})
    text = f"count(version() in {versions}) > 0"
    is_blind = builder.expression(key, text, Translator(builder.vocabulary, "health"), "bool")
    green = dict(indicator.levels)["green"]
    in_doubt = Expression(key, t.conjunction(is_blind.tree, green.tree))
    first = causes[0]
    reason = f"{first.key} reads {show_path(first.gap.path)}, which version {first.version} lacks"
    levels = [*indicator.levels]
    levels.insert(levels.index(("green", green)), ("amber", in_doubt))
    return replace(indicator, levels=levels, reason=indicator.reason.unless(in_doubt, reason))
