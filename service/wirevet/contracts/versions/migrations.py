"""Compiling `[[migration]]` tables, each into a step up and a step down."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from wirevet.contracts.builder import Builder
from wirevet.contracts.expressions.analysis import uses
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.vocabulary import Vocabulary
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.versions.paths import (
    Path,
    array_of,
    declares,
    lacks,
    parse_path,
    shape_at,
    show_path,
)
from wirevet.contracts.versions.step import Step
from wirevet.contracts.versions.versioning import Versioning
from wirevet.model.errors import ContractError
from wirevet.text.quoting import either, quote
from wirevet.text.suggestions import did_you_mean


def compile_migrations(definition: Definition, versioning: Versioning) -> list[Step]:
    steps: dict[int, list[Step]] = {}
    for table in definition.data.get("migration", ()):
        migration = _Migration(definition, versioning, table)
        if table["from"] in steps:
            raise migration.error("from", "another migration starts there; let them form a chain")
        steps[table["from"]] = migration.compile()
    return [step for pair in steps.values() for step in pair]


class _Migration:
    def __init__(self, definition: Definition, versioning: Versioning, table: dict[str, Any]):
        self._definition, self._table, self._tag = definition, table, versioning.field
        old, new = table["from"], table["to"]
        self._key = f"migration {old} to {new}"
        if not versioning.field:
            raise definition.error(self._key, "a migration needs a [versioned] table")
        known = versioning.all_schemas
        for key in ("from", "to"):
            if table[key] not in known and table[key] not in versioning.retired:
                choices = either([str(each) for each in known])
                raise self.error(key, f"version {table[key]} has no schema; there is {choices}")
        if old >= new:
            raise self.error("to", "it must be above from; one migration serves both directions")
        self._shapes = {n: known[n].shape if n in known else Shape() for n in (old, new)}
        self._up = Step(old, new, may_refuse="up" in table.get("may_refuse", ()))
        self._down = Step(new, old, may_refuse="down" in table.get("may_refuse", ()))

    def error(self, key: str, problem: str) -> ContractError:
        return self._definition.error(f"{self._key}: {key}", problem)

    def compile(self) -> list[Step]:
        up, down = self._up, self._down
        self._read_renames()
        self._read_supplies("add", up, down)
        self._read_supplies("remove", down, up)
        self._read_drops()
        self._read_replacements("up", up, down)
        self._read_replacements("down", down, up)
        self._read_computed()
        for there, back in ((up, down), (down, up)):
            source = self._shapes[there.source]
            for path in (*there.moves.values(), *back.drops):
                for parent in (path[:n] for n in range(len(array_of(path)) + 1, len(path))):
                    if (origin := back.follow(parent)) is None or lacks(source, origin):
                        there.creates.add(parent)
            back.empties.update(there.creates)
        return [up, down]

    def _entries(
        self, key: str, is_path: Callable[[str, dict[str, Any]], bool]
    ) -> Iterator[tuple[str, Any]]:
        """TOML reads an unquoted `a.b = 1` as a table in a table, which `is_path` tells apart."""
        pending = list(self._table.get(key, {}).items())[::-1]
        while pending:
            name, value = pending.pop()
            if isinstance(value, dict) and value and is_path(name, value):
                pending += [(f"{name}.{inner}", each) for inner, each in value.items()][::-1]
            else:
                yield name, value

    def _path(self, key: str, text: str, version: int) -> Path:
        shape = self._shapes[version]
        path = parse_path(text, shape)
        if "" in path:
            raise self.error(key, f'{quote(text)} is not a path such as "a.b" or "a[].b"')
        if path == (self._tag,):
            raise self.error(key, f"{self._tag} holds the version, which a conversion sets itself")
        if lacks(shape, path):
            end = next(n for n in range(len(path)) if lacks(shape, path[: n + 1]))
            hint = did_you_mean(path[end], shape_at(shape, path[:end]).names)
            other = next(n for n in self._shapes if n != version)
            if not hint and declares(self._shapes[other], path):
                hint = f"; version {other} does"
            raise self.error(key, f"version {version} declares no field {quote(text)}{hint}")
        return path

    def _whole_field(self, key: str, text: str, step: Step) -> Path:
        """A field of the step's source that no other key moves or drops."""
        path = self._path(key, text, step.source)
        if path[-1] is None:
            raise self.error(key, f"{quote(text)} names an array's items; name a field")
        if path in step.moves or path in step.drops:
            raise self.error(key, f"{quote(text)} of version {step.source} is named twice")
        return path

    def _read_renames(self) -> None:
        up, down = self._up, self._down
        for name, new_name in self._entries("rename", lambda *_: True):
            if not isinstance(new_name, str):
                raise self.error(f"rename.{name}", "the new name must be a string")
            old = self._whole_field("rename", name, up)
            new = self._whole_field("rename", new_name, down)
            up.moves[old], down.moves[new] = new, old
        for old, new in up.moves.items():
            if up.follow(array_of(old)) != array_of(new):
                problem = f"{show_path(old)} cannot move into, out of or between arrays"
                raise self.error("rename", problem)

    def _read_supplies(self, key: str, there: Step, back: Step) -> None:
        source, target = self._shapes[there.source], self._shapes[there.target]

        def both_have(name: str, _: dict[str, Any]) -> bool:
            path = parse_path(name, target)
            origin = back.follow(path)
            return path[-1] is None or (origin is not None and declares(source, origin))

        for name, value in self._entries(key, both_have):
            path = self._whole_field(key, name, back)
            there.supplies[path] = self._json(f"{key}.{name}", value)
            back.drops.append(path)

    def _read_drops(self) -> None:
        for name in self._table.get("drop", ()):
            sides = [
                (there, back)
                for there, back in ((self._up, self._down), (self._down, self._up))
                if declares(shape := self._shapes[there.target], parse_path(name, shape))
            ]
            if len(sides) == 2:
                raise self.error("drop", f"both versions declare {quote(name)}")
            there, back = sides[0] if sides else (self._down, self._up)
            back.drops.append(path := self._whole_field("drop", name, back))
            if path[-1] in shape_at(self._shapes[there.target], path[:-1]).always_required:
                there.supplies[path] = None

    def _either_name(self, key: str, name: str, there: Step, back: Step) -> Path:
        """The path in the source of `there`, of a field that both versions have."""
        source, target = self._shapes[there.source], self._shapes[there.target]
        path: Path | None = parse_path(name, target)
        if path and not lacks(target, path) and lacks(source, parse_path(name, source)):
            path = back.follow(path)
        else:
            path = self._path(key, name, there.source)
        after = path and there.follow(path)
        if not path or not after or lacks(source, path) or lacks(target, after):
            raise self.error(key, f"only one of the two versions has {quote(name)}")
        return path

    def _read_replacements(self, key: str, there: Step, back: Step) -> None:
        for name, values in self._entries(key, _holds_only_tables):
            if not isinstance(values, dict):
                raise self.error(f"{key}.{name}", 'write it as { VALUE = "REPLACEMENT" }')
            path = self._either_name(key, name, there, back)
            there.replacements[path] = self._json(f"{key}.{name}", values)

    def _read_computed(self) -> None:
        up, down = self._up, self._down
        for name, table in self._entries("compute", _holds_only_tables):
            key = f"compute.{name}"
            is_whole = isinstance(table, dict) and table.keys() == {"up", "down"}
            if not is_whole or not all(isinstance(each, str) for each in table.values()):
                example = '{ up = "value * 1000", down = "value / 1000" }'
                raise self.error(key, f"give both directions and nothing else, as in {example}")
            new = self._either_name("compute", name, down, up)
            old = down.follow(new) or new
            if old in up.replacements or new in down.replacements:
                raise self.error(key, "up or down replaces values of the same field")
            names = [str(old[-1]), str(new[-1])]
            up.computed[old] = self._formula(f"{key}.up", table["up"], names)
            down.computed[new] = self._formula(f"{key}.down", table["down"], names)

    def _formula(self, key: str, text: str, names: list[str]) -> Expression:
        """It sees one value, as `value` or by the field's name."""
        words = Vocabulary(definitions=dict.fromkeys(names, "value"))
        scope = Translator(words, "health", item="value")
        formula = Builder(self._definition, words).expression(f"{self._key}: {key}", text, scope)
        if uses(("aggregate", "counter"), formula.tree) or not uses(("variable",), formula.tree):
            raise self.error(key, "it must be computed from value, and from nothing else")
        return formula

    def _json(self, key: str, value: Any) -> Any:
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise self.error(key, "JSON has no such value") from None
        return value


def _holds_only_tables(_: str, table: dict[str, Any]) -> bool:
    return all(isinstance(each, dict) for each in table.values())
