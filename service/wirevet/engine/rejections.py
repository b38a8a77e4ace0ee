"""The findings of the version gate and the schemas. Only faulty messages come here."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import get
from wirevet.contracts.schema.faults import MAX_FAULTS
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.versions.versioning import Versioning
from wirevet.inputs.frames import NonFinite
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer, pointer_step
from wirevet.text.quoting import describe, either, excerpt, quote
from wirevet.text.suggestions import nearest

_BARE_CONSTANTS = ("NaN", "Infinity", "-Infinity")
_MAX_VALUES_TO_EXPLAIN = 20_000


def not_an_object(message: Any, at: tuple[str, ...] = ()) -> Finding:
    problem = f"{at[-1] if at else 'the message'} must be an object; found {describe(message)}"
    return Finding("wrong_type", "error", pointer(at), problem)


def unknown_version(versioning: Versioning, part: Any) -> Finding:
    field, known = versioning.field or "", either([str(each) for each in versioning.schemas])
    path = pointer((*versioning.path, field))
    if type(part) is not dict:
        return not_an_object(part, versioning.path)
    if field not in part:
        problem = f"{field} is missing; it must be {known}"
        if typo := nearest(field, part):
            problem += f"; found {quote(typo)}: did you mean {quote(field)}?"
        return Finding("missing_field", "error", path, problem)
    message = f"Unknown {field}: {quote(part[field])}; this contract knows {known}"
    return Finding("unknown_version", "warning", path, message)


def retired_version(versioning: Versioning, version: int, part: Any) -> Finding:
    field, known = versioning.field or "", either([str(each) for each in versioning.schemas])
    if type(part) is not dict:
        return not_an_object(part, versioning.path)
    cause = "" if field in part else f"there is no {field}, so this is version {version}; "
    message = f"{cause}version {version} is retired; send version {known}"
    return Finding("retired_version", "error", pointer((*versioning.path, field)), message)


def with_likely_version(
    versioning: Versioning, stated: Schema, part: Any, faults: list[Finding]
) -> list[Finding]:
    """In a rollout, a producer often changes its fields and not its version, or the reverse."""
    field = versioning.field
    missing = next((each for each in faults if each.code == "missing_field"), None)
    if not field or not missing or type(part) is not dict:
        return faults
    for number, schema in reversed(versioning.schemas.items()):
        its_own = (schema.shape.declared - stated.shape.declared - {field}) & part.keys()
        if its_own and schema.is_valid(part | {field: number}):
            hint = f"; these are the fields of version {number}, but {field} does not say so"
            hinted = missing._replace(message=missing.message + hint)
            return [hinted if each is missing else each for each in faults]
    return faults


def section_absent(versioning: Versioning, message: Any) -> Finding:
    *parents, name = versioning.path
    holder = message
    for step in parents:
        holder = get(holder, step)
    problem = f"there is no {'.'.join(versioning.path)}"
    if parents and get(message, name) is not None:
        problem += f"; {name} is at the top level, where it is not read"
    elif type(holder) is dict and (typo := nearest(name, holder)):
        problem += f"; found {quote(typo)}: did you mean {quote(name)}?"
    if versioning.optional:
        return Finding("section_absent", "info", pointer(versioning.path), problem)
    return Finding("missing_field", "error", pointer(versioning.path), problem)


def non_finite_faults(
    contract: CompiledContract, message: Any, numbers: Sequence[NonFinite]
) -> list[Finding]:
    """Those that the contract tolerates become null in `message`: a value that is not known."""
    findings = []
    parent, holder, shape = None, message, contract.shape
    for path, spelling in numbers:
        bare = spelling in _BARE_CONSTANTS
        if path and not (bare and contract.nan_anywhere_rejects):
            if path[:-1] != parent:  # there may be millions side by side
                parent = path[:-1]
                holder, shape = reduce(getitem, parent, message), contract.shape.at(parent)
            if not shape.covered or not shape.child(path[-1]).covered:
                holder[path[-1]] = None
                continue
        problem = "is not JSON" if bare else "is too large for a 64-bit float"
        advice = "write a finite number" + (", or null if it is allowed" if bare else "")
        text = f"{excerpt(spelling, 40)} {problem}; {advice}"
        findings.append(Finding("non_finite", "error", pointer(path), text))
        if len(findings) == MAX_FAULTS:
            break
    return findings


def restated(contract: CompiledContract, findings: list[Finding]) -> list[Finding]:
    """A rejection in the contract's own codes."""
    renamed = [
        each._replace(code=new[0], severity=new[1])
        if (new := contract.instead.get(each.code))
        else each
        for each in findings
    ]
    general = [each for each in findings if each.code not in contract.instead]
    if contract.on_rejection and general:
        return [contract.on_rejection.finding(None, None, None, [], general[0].message), *renamed]
    return renamed


def schema_faults(schema: Schema, value: Any, at: tuple[str, ...], size: int) -> list[Finding]:
    if size < 2 * _MAX_VALUES_TO_EXPLAIN or _count_values(value) <= _MAX_VALUES_TO_EXPLAIN:
        return schema.faults(value, at)
    note = "; the message is too large to look for further faults"
    return [
        each._replace(message=each.message + note) for each in schema.faults(value, at, first=True)
    ]


def _count_values(value: Any) -> int:
    count, pending = 0, [value]
    while pending and count <= _MAX_VALUES_TO_EXPLAIN:
        value = pending.pop()
        if type(value) in (dict, list):
            count += len(value)
            pending += value.values() if type(value) is dict else value
    return count


def partial_fields(
    versioning: Versioning, schema: Schema, part: Any, faults: list[Finding]
) -> list[Finding]:
    required, section = schema.shape.always_required, pointer(versioning.path)
    inside = [each.path for each in faults if each.path.startswith(f"{section}/")]
    at_fault = {path[len(section) + 1 :].partition("/")[0] for path in inside}
    present = part.keys() & required if type(part) is dict else set()
    valid = len(present) - len(at_fault.intersection(map(pointer_step, present)))
    if valid == len(required):
        return []
    message = f"Partial fields present ({valid}/{len(required)})"
    return [Finding("partial_fields", "warning", section, message)]
