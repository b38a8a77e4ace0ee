"""Finding in a message the place that a validator's error means."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

Path = tuple[str | int, ...]


def locate(message: Any, reported: Sequence[str | int], instance: Any) -> tuple[Path, Any]:
    """The validator leaves out the key "", and reports the keys "7" and "007" as the index 7."""
    with suppress(LookupError, TypeError):
        if _same(reduce(getitem, reported, message), instance):
            return tuple(reported), instance
    for path, value in _readings(message, reported, ()):
        if _same(value, instance):
            return path, value
    return tuple(reported), instance


def _same(value: Any, instance: Any) -> bool:
    return value is instance or (type(value) is type(instance) and value == instance)


def _readings(value: Any, steps: Sequence[str | int], path: Path) -> Iterator[tuple[Path, Any]]:
    if not steps:
        yield path, value
    else:
        for key in _keys(value, steps[0]):
            yield from _readings(value[key], steps[1:], (*path, key))
    if isinstance(value, dict) and "" in value:
        yield from _readings(value[""], steps, (*path, ""))


def _keys(holder: Any, step: str | int) -> Iterator[str | int]:
    if isinstance(holder, list) and isinstance(step, int) and step < len(holder):
        yield step
    elif isinstance(holder, dict):
        plain = str(step)
        if plain in holder:
            yield plain
        if isinstance(step, int):
            digits = plain.lstrip("0")
            for key in holder:
                if key not in ("", plain) and key.removeprefix("+").lstrip("0") == digits:
                    yield key
