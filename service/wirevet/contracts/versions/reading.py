"""Making an expression read a field wherever the message's own version keeps it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import path_of
from wirevet.contracts.expressions.simplify import Simplifier
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.field_types import field_types
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.versions.paths import Path, array_of, declares, is_under, lacks, show_path
from wirevet.contracts.versions.step import Step, routes
from wirevet.contracts.versions.versioning import Versioning
from wirevet.text.quoting import quote


class Gap(NamedTuple):
    """A field that a version lacks, and that no migration accounts for."""

    path: Path
    home: int
    """The nearest version that has it, under this path."""
    version: int


class _Read(NamedTuple):
    path: Path
    """Within the section."""
    version: Node
    """Of the message that is read, which may be `prev` or `first`."""


class FieldReader:
    """Rewrites reads of fields into a choice by version. It leaves alone what never moved.

    A name means what it meant in the oldest version that has it, unit included. So adding a
    version changes no rule.
    """

    def __init__(self, versioning: Versioning, steps: Sequence[Step]) -> None:
        self._versioning = versioning
        self.shapes = {n: each.shape for n, each in versioning.all_schemas.items()}
        known = sorted({*self.shapes, *(step.source for step in steps)})
        starts = {step.source for step in steps if step.source < step.target}
        # Where no migration is declared, fields are taken to keep their names.
        undeclared = [pair for pair in pairwise(known) if pair[0] not in starts]
        self._steps = [*steps, *(Step(*way) for pair in undeclared for way in (pair, pair[::-1]))]
        self._routes = routes(self._steps)
        self._routes.update({(n, n): [] for n in known})
        self._types = {n: field_types([each]) for n, each in versioning.schemas.items()}
        self.gaps: dict[tuple[Node, int], Gap] = {}
        """By the node that reads in vain, and the version in which it does."""
        self.paths_read: set[tuple[Path, int]] = set()
        self.notes: dict[str, None] = {}

    def names(self, path: Path) -> dict[int, Path]:
        """The field's path in each version that has it."""
        home = self._home(path, ())
        found = {n: path if home is None else self._follow(path, home, n) for n in self.shapes}
        return {n: each for n, each in found.items() if each}

    def synonyms(self, name: str) -> dict[str, Node]:
        """A top-level field's other names, each with its value as a tree of `item`, this one's."""
        home, found = self._home((name,), ()), {}
        for version, path in self.names((name,)).items():
            is_own = self._home(path, ()) == version
            if home is not None and is_own and len(path) == 1 and path != (name,):
                formulas = self._formulas((name,), home, version)
                found[str(path[0])] = _computed(t.variable("item"), formulas)
        return found

    def rewrite(self, tree: Node, versions: Sequence[int], *, is_raw: bool) -> Node:
        """`versions` are those to which a rule is limited. A raw expression sees no section."""
        done: dict[Node, Node] = {}

        def visit(each: Node) -> Node:
            if each not in done:
                read = self._read(each, is_raw=is_raw)
                done[each] = by_version(each, read) if read else descend(each)
            return done[each]

        def descend(each: Node) -> Node:
            operands = [*map(visit, each.operands)]
            if each.op in ("equal", "contains"):
                for side, other in ((0, 1), (1, 0)):
                    if read := self._read(each.operands[side], is_raw=is_raw):
                        operands[other] = self._renamed_values(operands[other], read)
            if each[:2] == ("call", "pluck") and each.operands[1].op == "literal":
                read = self._read(each.operands[0], is_raw=is_raw)
                operands[1] = self._renamed_key(operands[1], read) if read else operands[1]
            return t.node(each.op, each.types, *operands, name=each.name, value=each.value)

        def by_version(each: Node, read: _Read) -> Node:
            base: Node | None = each
            for _ in read.path[len(array_of(read.path)) :]:
                base = base.operands[0] if base and base.operands else None
            base = base and (descend(base) if None in read.path else base)
            return self._choice(each, base, read, versions, is_checked=not is_raw)

        return visit(tree)

    def _read(self, tree: Node, *, is_raw: bool) -> _Read | None:
        place, versioning = path_of(tree), self._versioning
        if place is None or place.base == "meta":
            return None
        path, section = place.steps, None
        if place.base in ("prev", "first"):
            section = t.memory(place.base)
        elif is_raw or place.base == "root":
            if not is_under(path, versioning.path):
                return None
            path = path[len(versioning.path) :]
            section = _below(None, versioning.path) if is_raw and versioning.path else None
        tag = (versioning.field,)
        if path in ((), tag):
            return None
        return _Read(path, t.version(_below(section, tag), versioning.default))

    def _choice(
        self, tree: Node, base: Node | None, read: _Read, limit: Sequence[int], *, is_checked: bool
    ) -> Node:
        home = self._home(read.path, limit)
        as_written = _below(base, read.path[len(array_of(read.path)) :], tree.types)
        if home is None:
            return as_written
        paths = {n: self._follow(read.path, home, n) for n in self._versioning.schemas}
        formulas = {n: [*self._formulas(path, n, home)] for n, path in paths.items() if path}
        has_moved = any(path != read.path or formulas[n] for n, path in paths.items())
        cases = {}
        for version, path in paths.items():
            if path is None:
                cases[version] = t.NONE
                continue
            types = self._types[version].get(str(path[0]), t.ANY) if is_checked else t.ANY
            # Never without null: code may evaluate it early, in a version that lacks it.
            moved = _below(base, path[len(array_of(path)) :], t.ANY if path[1:] else types | t.NULL)
            value = moved if has_moved else as_written
            self.paths_read.add((path, version))
            if lacks(self.shapes[version], path):
                self.gaps[value, version] = self._gap(read.path, home, version)
            cases[version] = _computed(value, formulas[version])
        return self._switch(read.version, cases)

    def _switch(self, version: Node, cases: dict[int, Node]) -> Node:
        *others, result = dict.fromkeys(cases.values())
        for each in others:
            numbers = [n for n, case in cases.items() if case == each]
            result = t.choice(is_one_of(version, numbers), each, result)
        return result

    def _home(self, path: Path, limit: Sequence[int]) -> int | None:
        """The version that gives the name its meaning."""
        candidates = [*sorted(self.shapes.keys() & limit), *self.shapes]
        moved = [e.source for e in self._steps if any(is_under(path, old) for old in e.moves)]
        homes = [n for n in candidates if declares(self.shapes[n], path)]
        homes += [n for n in candidates if n in moved and not lacks(self.shapes[n], path)]
        for length in range(len(path) - 1, 0, -1):  # below an object that may hold anything
            homes += [
                n
                for n in candidates
                if declares(self.shapes[n], path[:length]) and not lacks(self.shapes[n], path)
            ]
        return homes[0] if homes else None

    def _follow(self, path: Path, start: int, end: int) -> Path | None:
        """None if a migration says that version `end` does without the field."""
        for step in self._routes[start, end]:
            after = None if path in step.empties else step.follow(path)
            if after is None:
                is_taken = any(is_under(path, each) for each in step.moves.values())
                if is_taken or not declares(self.shapes.get(step.target, Shape()), path):
                    return None
            path = after or path
        return path

    def _gap(self, path: Path, home: int, version: int) -> Gap:
        for step in self._routes[home, version]:
            after = step.follow(path) or path
            if lacks(self.shapes.get(step.target, Shape()), after):
                return Gap(path, step.source, step.target)
            path = after
        return Gap(path, home, version)

    def _formulas(self, path: Path, start: int, end: int) -> Iterator[Node]:
        for step in self._routes[start, end]:
            if path in step.computed:
                yield step.computed[path].tree
            path = step.follow(path) or path

    def _renamed_key(self, key: Node, array: _Read) -> Node:
        """For `pluck`, which names a field of an array's items by a string."""
        paths = self.names((*array.path, None, key.value))
        cases = {}
        for version in self._versioning.schemas:
            path = paths.get(version)
            cases[version] = t.constant(path[-1]) if path and path[-2] is None else key
        return self._switch(array.version, cases)

    def _renamed_values(self, tree: Node, read: _Read) -> Node:
        """What a field is compared with. A value is renamed if `up` and `down` undo each other."""
        if tree.op == "list":
            return t.node("list", t.LIST, *(self._renamed_values(e, read) for e in tree.operands))
        if tree.op != "literal" or type(tree.value) is not str:
            return tree
        paths = self.names(read.path)

        def across(step: Step, value: str) -> str:
            there = step.replacements.get(paths.get(step.source, ()), {}).get(value)
            reverse = self._routes[step.target, step.source][0]
            back = reverse.replacements.get(paths.get(step.target, ()), {})
            return there if type(there) is str and back.get(there) == value else value

        homes = [each.source for each in self._steps if across(each, tree.value) != tree.value]
        for step in () if homes else self._steps:
            values = step.replacements.get(paths.get(step.source, ()), {})
            if step.source < step.target and tree.value in values:
                self.notes[
                    f"{show_path(read.path)} is compared with {quote(tree.value)}, which becomes "
                    f"{quote(values[tree.value])} in version {step.target}; if that is only a "
                    "new name, give down the reverse of up"
                ] = None
        cases = dict.fromkeys(self._versioning.schemas, tree.value)
        for version in cases if homes else ():
            for step in self._routes[min(homes), version]:
                cases[version] = across(step, cases[version])
        return self._switch(read.version, {n: t.constant(each) for n, each in cases.items()})


def is_one_of(version: Node, numbers: Sequence[int]) -> Node:
    if len(numbers) == 1:
        return t.equal(version, t.constant(numbers[0]))
    return t.contains(t.constant(list(numbers)), version)


def _computed(value: Node, formulas: Iterable[Node]) -> Node:
    for formula in formulas:
        result = Simplifier({t.variable("item"): value})(formula)
        value = t.choice(t.equal(value, t.NONE), t.NONE, result)
    return value


def _below(base: Node | None, names: Path, types: t.Types = t.ANY) -> Node:
    """Without a base, the first name is a field of the section."""
    for number, name in enumerate(map(str, names), 1):
        kinds = types if number == len(names) else t.ANY
        base = t.member(base, name, kinds) if base else t.field(name, kinds)
    assert base
    return base
