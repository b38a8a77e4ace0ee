"""Rewriting an accepted message in another version of its contract.

Only the objects that a migration reaches into are decoded. All else stays the producer's own
bytes, so no number is rounded and no string is spelt differently.
"""

import json
from collections.abc import Iterator
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import FAILURES, Skip, equal
from wirevet.contracts.versions.arithmetic import compute
from wirevet.contracts.versions.paths import Path
from wirevet.contracts.versions.step import Step, spelling
from wirevet.engine import rejections
from wirevet.inputs.json.members import closed, one_line, opened, spelt
from wirevet.inputs.json.parsing import parse_each
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote

_Place = tuple[str | int, ...]


class _RefusedError(Exception):
    def __init__(self, place: _Place, problem: str) -> None:
        self.place, self.problem = place, problem


def convert(
    contract: CompiledContract, raw: bytes, version: int | None, target: int
) -> bytes | Finding:
    """One line of JSON in version `target`, or a `not_convertible` finding.

    `raw` is JSON that the contract accepted as `version`. That is None if it has no section.
    """
    versioning, text = contract.versioning, raw.decode("utf-8-sig").strip()
    if version is None or version == target:
        return one_line(text)
    tag = (*versioning.path, versioning.field) if versioning.field else ()
    if target not in versioning.all_schemas:
        return _refusal(version, target, pointer(tag), f"{contract.name} has no schema for it")
    if (version, target) not in contract.routes:
        return _refusal(version, target, pointer(tag), "no [[migration]] leads there")
    message = section = opened(text)
    for name in versioning.path:
        section = _opened(section, name)
    if type(section) is not dict:  # a schema without a type lets one in, as the default version
        return _refusal(version, target, pointer(versioning.path), "it is not an object")
    try:
        for step in contract.routes[version, target]:
            _apply(step, section)
    except _RefusedError as error:
        return _refusal(version, target, pointer(versioning.path + error.place), error.problem)
    section[tag[-1]] = spelt(target)
    faults = _faults(contract, converted := one_line(closed(message)), target)
    if faults and target == versioning.default:  # a closed schema may predate the version field
        del section[tag[-1]]
        others = _faults(contract, converted := one_line(closed(message)), target)
        faults = others if len(others) < len(faults) else faults
    if faults:
        return _refusal(version, target, faults[0].path, faults[0].message)
    return converted


def _refusal(version: int, target: int, path: str, problem: str) -> Finding:
    text = f"version {version} cannot become version {target}: {problem}"
    return Finding("not_convertible", "error", path, text)


def _faults(contract: CompiledContract, raw: bytes, version: int) -> list[Finding]:
    """Judged from the bytes that go out, as their reader will see them."""
    _, _, message, non_finite, _ = next(parse_each([(1, raw)]))
    if type(message) is Finding:
        return [message]
    faults = rejections.non_finite_faults(contract, message, non_finite)
    path, section = contract.versioning.path, message
    for name in path:
        section = section[name]
    schema = contract.versioning.all_schemas[version]
    for each, value, at in ((schema, section, path), (contract.envelope, message, ())):
        if each and not each.is_valid(value):
            faults += rejections.schema_faults(each, value, at, len(raw))
    return faults


def _apply(step: Step, section: dict[str, Any]) -> None:
    for path, replacements in step.replacements.items():
        for holder, place in _present(section, path):
            if (key := spelling(_value(holder[place[-1]]))) in replacements:
                holder[place[-1]] = spelt(replacements[key])
    for path, formula in step.computed.items():
        for holder, place in _present(section, path):
            try:
                holder[place[-1]] = compute(formula, closed(holder[place[-1]]))
            except (Skip, *FAILURES) as error:
                raise _RefusedError(place, f"{formula.key} failed: {error}") from None

    # All fields are taken out before any is put back, so two can swap names.
    taken: list[tuple[_Place, Any]] = []
    for path in sorted([*step.moves, *step.drops, *step.empties], key=len, reverse=True):
        for holder, place in _present(section, path):
            if path in step.moves:
                taken.append((_moved(place, step.moves[path]), holder.pop(place[-1])))
            elif path in step.drops or _opened(holder, place[-1]) == {}:
                del holder[place[-1]]
    by_depth: dict[int, list[tuple[_Place, Any]]] = {}
    for place, value in taken:
        by_depth.setdefault(len(place), []).append((place, value))
    for depth in sorted({*by_depth, *map(len, step.supplies)}):
        for place, value in by_depth.get(depth, ()):
            _put(section, place, value)
        for path, value in step.supplies.items():
            for holder, _ in _holders(section, path, step.creates) if len(path) == depth else ():
                holder.setdefault(path[-1], spelt(value))


def _moved(place: _Place, path: Path) -> _Place:
    indexes = (step for step in place if type(step) is int)
    return tuple(next(indexes) if step is None else step for step in path)


def _put(section: dict[str, Any], place: _Place, value: Any) -> None:
    holder: Any = section
    for depth, step in enumerate(place[:-1], 1):
        if type(holder) is dict:
            holder.setdefault(step, {})
        holder = _opened(holder, step)
        fits = type(holder) is (list if type(place[depth]) is int else dict)
        if not fits or (type(holder) is list and len(holder) <= int(place[depth])):
            raise _RefusedError(place[:depth], f"{quote(step)} cannot hold {quote(place[-1])}")
    # A producer may write both names for a while. That is no conflict if they agree.
    if place[-1] in holder and not equal(_value(holder[place[-1]]), _value(value)):
        raise _RefusedError(place, f"{quote(place[-1])} is there already, with another value")
    holder[place[-1]] = value


def _holders(
    section: dict[str, Any], path: Path, creates: set[Path] | None = None
) -> list[tuple[Any, _Place]]:
    """The objects or arrays that could hold the path's last step, each with its place."""
    found: list[tuple[Any, _Place]] = [(section, ())]
    for depth, step in enumerate(path[:-1], 1):
        kind = list if path[depth] is None else dict
        for holder, _ in found if creates and path[:depth] in creates else ():
            holder.setdefault(step, {})
        found = [
            (inner, (*place, key))
            for holder, place in found
            for key in _keys(holder, step)
            if type(inner := _opened(holder, key)) is kind
        ]
    return found


def _present(section: dict[str, Any], path: Path) -> Iterator[tuple[Any, _Place]]:
    for holder, place in _holders(section, path):
        for key in _keys(holder, path[-1]):
            yield holder, (*place, key)


def _keys(holder: Any, step: str | None) -> range | list[str]:
    return range(len(holder)) if step is None else [step] if step in holder else []


def _opened(holder: Any, key: str | int) -> Any:
    holder[key] = opened(holder[key])
    return holder[key]


def _value(member: Any) -> Any:
    return json.loads(closed(member))
