"""One direction of a migration, and the chain of them between two versions."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.versions.paths import Path, is_under


@dataclass(frozen=True, eq=False)
class Step:
    """What turns a section of version `source` into one of `target`.

    Paths are the source's, except those of `supplies`, `creates` and the values of `moves`.
    """

    source: int
    target: int
    moves: dict[Path, Path] = field(default_factory=dict)
    drops: list[Path] = field(default_factory=list)
    supplies: dict[Path, Any] = field(default_factory=dict)
    replacements: dict[Path, dict[str, Any]] = field(default_factory=dict)
    """For each field, the values to replace, by their `spelling`."""
    computed: dict[Path, Expression] = field(default_factory=dict)
    creates: set[Path] = field(default_factory=set)
    """Objects that only the target has, to hold moved or supplied fields."""
    empties: set[Path] = field(default_factory=set)
    """The reverse: they go once nothing is left in them."""
    may_refuse: bool = False
    """The author knows that some valid messages do not convert."""

    def follow(self, path: Path) -> Path | None:
        """Where the target has this field, or None if it is dropped."""
        named = [each for each in (*self.moves, *self.drops) if is_under(path, each)]
        if not named:
            return path
        closest = max(named, key=len)
        return self.moves[closest] + path[len(closest) :] if closest in self.moves else None


def spelling(value: Any) -> str:
    """A TOML key is always text, so `3 = 1` stands for the number 3 as well as the string."""
    if type(value) is float and value.is_integer():
        value = int(value)
    return value if type(value) is str else json.dumps(value)


def routes(steps: Iterable[Step]) -> dict[tuple[int, int], list[Step]]:
    """The shortest chain from each version to each other that can be reached."""
    direct = {(step.source, step.target): [step] for step in steps}
    found, latest = dict(direct), direct
    while latest:
        latest = {
            (start, end): chain + last
            for (start, middle), chain in latest.items()
            for (source, end), last in direct.items()
            if source == middle and end != start and (start, end) not in found
        }
        found |= latest
    return found
