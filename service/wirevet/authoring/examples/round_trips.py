"""Converting an example's messages to every other version, and back."""

import json
import math
from collections.abc import Iterator
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import equal
from wirevet.contracts.versions.paths import Path, is_under
from wirevet.engine.conversion import convert
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote

_ABSENT = object()


def round_trip_faults(contract: CompiledContract, message: Any, version: int) -> Iterator[str]:
    """For a message that was accepted as `version`."""
    raw = json.dumps(message).encode()
    for target in contract.versioning.all_schemas:
        if route := contract.routes.get((version, target)):
            there = convert(contract, raw, version, target)
            back = (
                there if isinstance(there, Finding) else convert(contract, there, target, version)
            )
            if not isinstance(back, Finding):
                lost, inexact = _declared_changes(contract, version, target)
                for change in _changes(message, json.loads(back), (), lost, inexact):
                    yield f"converted to version {target} and back, {change}"
                continue
            steps = route if back is there else contract.routes[target, version]
            if not any(step.may_refuse for step in steps):
                yield f"{back.code}{back.path and ' at '}{back.path}: {back.message}"


def _declared_changes(
    contract: CompiledContract, version: int, target: int
) -> tuple[list[Path], list[Path]]:
    """The fields that may not come back, and the computed ones, as paths in the message."""
    section: Path = contract.versioning.path
    lost: list[Path] = []
    inexact: list[Path] = []
    for step in reversed(contract.routes[version, target]):
        back = contract.routes[step.target, step.source][0]
        later = [*lost, *back.replacements]
        lost = [*filter(None, map(back.follow, later)), *step.drops, *step.empties]
        lost += step.replacements
        inexact = [*filter(None, map(back.follow, inexact)), *step.computed]
    lost.append((contract.versioning.field,))
    return [section + each for each in lost], [section + each for each in inexact]


def _changes(
    before: Any, after: Any, place: tuple[str | int, ...], lost: list[Path], inexact: list[Path]
) -> Iterator[str]:
    path = tuple(step if isinstance(step, str) else None for step in place)
    if path in lost:
        return
    if type(before) is dict and (type(after) is dict or (after is _ABSENT and before)):
        others = after if type(after) is dict else {}
        for name in before | others:
            pair = before.get(name, _ABSENT), others.get(name, _ABSENT)
            yield from _changes(*pair, (*place, name), lost, inexact)
    elif type(before) is list and type(after) is list and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _changes(*pair, (*place, index), lost, inexact)
    elif before is _ABSENT and any(is_under(each, path) for each in lost):
        return  # it only holds what the migration supplied
    elif not equal(before, after):
        are_numbers = {type(before), type(after)} <= {int, float}
        if not (path in inexact and are_numbers and math.isclose(before, after, rel_tol=1e-9)):
            old, new = ("absent" if each is _ABSENT else quote(each) for each in (before, after))
            yield f"{pointer(place)} is {new}, but it was {old}"
