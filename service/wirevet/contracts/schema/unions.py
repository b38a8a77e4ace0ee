"""Choosing the branch of an `anyOf` or a `oneOf` that a faulty value was meant to match."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from wirevet.contracts.schema.faults import Fault, Path
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.schema.subschemas import Subschema
from wirevet.text.quoting import quote
from wirevet.text.suggestions import nearest

_DEEPEST_TAG = 2  # as in info.name
_MOST_NAMED = 4
_FEW = 12  # looking for a typo is slow
_UNKNOWN = ("additionalProperties", "unevaluatedProperties", "propertyNames")


class Branch(NamedTuple):
    shape: Shape
    faults: list[Fault]

    def fault(self, keyword: str, path: Path) -> Fault | None:
        return next((f for f in self.faults if f.keyword == keyword and f.path == path), None)


def intended(branches: list[Branch], value: Any, path: Path) -> list[Fault]:
    """The faults of the branch that the value's type, then its tag, then its fields point to."""
    possible = [each for each in branches if not each.fault("false", path)]
    if not possible:
        return branches[0].faults
    misfits = [each.fault("type", path) for each in possible]
    types = tuple(name for misfit in misfits if misfit for name in misfit.demand)
    typed = [each for each, misfit in zip(possible, misfits, strict=True) if not misfit]
    if not typed:
        return [Fault("type", path, value, list(dict.fromkeys(types)))]

    tag = _tag(typed, path)
    refusals = [each.fault("enum", tag) for each in typed]
    left = [each for each, refusal in zip(typed, refusals, strict=True) if not refusal]
    if len(left) == len(typed) == 1:
        return left[0].faults
    if not left or _tag_is_mistyped(left, typed, value, tag[len(path) :], path):
        return [_merged(filter(None, refusals), types if tag == path else ())]
    if len(left) == 1:
        return left[0].faults
    return _closest(left, value, path, len(branches))


def form_names(matching: list[Subschema], branches: list[Subschema]) -> str:
    """Their number, then each by its place in the list, with its title or else its `$ref`."""
    names = []
    for each in matching[:_MOST_NAMED]:
        written = each.contents if type(each.contents) is dict else {}
        label = written.get("title") or written.get("$ref")
        names.append(f"oneOf[{branches.index(each)}]" + (f" ({quote(label, 60)})" if label else ""))
    names += ["more"] * (len(matching) > _MOST_NAMED)
    # The search drops a repeated fault by the identity of its demand.
    return sys.intern(f"{len(matching)}: {', '.join(names[:-1])} and {names[-1]}")


def _tag(branches: list[Branch], path: Path) -> Path:
    """The field whose value tells the branches apart, or else the value itself."""
    refused = Counter(
        steps
        for branch in branches
        for steps in {f.path[len(path) :]: None for f in branch.faults if f.keyword == "enum"}
        if 0 < len(steps) <= _DEEPEST_TAG and len(branches) > 1
    )
    best, tag = (0, 0, 0, 0), path
    for steps, count in refused.most_common(8):
        choices = [each for branch in branches if (each := branch.shape.at(steps).choices)]
        distinct = len({repr(each) for each in choices})
        constants = sum(all(len(values) == 1 for values in each) for each in choices)
        rank = (_DEEPEST_TAG + 1 - len(steps), constants, distinct, count)
        if distinct > 1 and rank > best:
            best, tag = rank, (*path, *steps)
    return tag


def _tag_is_mistyped(
    left: list[Branch], typed: list[Branch], value: Any, tag: Path, path: Path
) -> bool:
    """The value has a tag, and the branches that do not refuse it know little of the value."""
    if not tag or any(each.shape.at(tag).covered for each in left):
        return False
    known = [max(_known_fields(each, value, path) for each in group) for group in (left, typed)]
    return known[0] < known[1]


def _merged(refusals: Iterable[Fault], types: tuple[str, ...]) -> Fault:
    first, *_ = faults = list(refusals)
    allowed = {repr(each): each for fault in faults for each in fault.demand}
    types += tuple(name for fault in faults for name in fault.other_types)
    return Fault("enum", first.path, first.value, [*allowed.values()], (*dict.fromkeys(types),))


def _closest(branches: list[Branch], value: Any, path: Path, forms: int) -> list[Fault]:
    def distance(branch: Branch) -> tuple[int, int, int]:
        shallowest = min(len(f.path) - _is_about_fields(f) for f in branch.faults)
        return -_known_fields(branch, value, path), -shallowest, len(branch.faults)

    def is_shared(fault: Fault) -> bool:
        twins = (each.fault(fault.keyword, fault.path) for each in branches)
        return all(t and (t.demand == fault.demand or _is_about_fields(t)) for t in twins)

    def typos(branch: Branch) -> int:
        missing = (f for f in branch.faults[:_FEW] if f.keyword == "required")
        return sum(nearest(f.path[-1], f.value) is not None for f in missing)

    least = min(distances := [*map(distance, branches)])
    tied = [each for each, far in zip(branches, distances, strict=True) if far == least]
    faults = (max(tied[:_FEW], key=typos) if tied[1:] else tied[0]).faults
    here = [f for f in faults if len(f.path) - _is_about_fields(f) == len(path)]
    shared = [_with_tags(fault, branches) for fault in here if is_shared(fault)]
    below = [f for f in faults if len(f.path) - _is_about_fields(f) > len(path)]
    if any(f.keyword == "required" and f.demand for f in shared):
        return shared  # without its tag, what else a value lacks is anyone's guess
    return shared + [f._replace(forms=forms) for f in here if not is_shared(f)] + below


def _with_tags(fault: Fault, branches: list[Branch]) -> Fault:
    """To a missing tag, add the values that it can take."""
    if fault.keyword != "required":
        return fault
    lists = (each.shape.child(fault.path[-1]).choices for each in branches)
    choices = {repr(values): values for each in lists for values in each}
    tags = [tag for values in choices.values() for tag in values]
    return fault._replace(demand=tags if len(choices) > 1 else None, forms=0)


def _is_about_fields(fault: Fault) -> bool:
    return fault.keyword == "required" or fault.keyword in _UNKNOWN


def _known_fields(branch: Branch, value: Any, path: Path) -> int:
    """How many of the value's fields the branch declares, less those that it forbids."""
    if not isinstance(value, dict):
        return 0
    unknown = sum(f.keyword in _UNKNOWN and len(f.path) == len(path) + 1 for f in branch.faults)
    return sum(name in value for name in branch.shape.names) - unknown
