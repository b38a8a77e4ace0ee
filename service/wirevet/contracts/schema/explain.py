"""Faults as findings: each one once, in words that say what to change."""

from collections.abc import Iterable, Mapping
from itertools import filterfalse
from typing import Any

from wirevet.contracts.schema.faults import MAX_FAULTS, Fault, Path
from wirevet.contracts.schema.patterns import BACKTRACK_LIMIT, gives_up
from wirevet.contracts.schema.shape import Shape
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import describe, either, excerpt, quote
from wirevet.text.secrets import MASK, names_a_secret
from wirevet.text.suggestions import did_you_mean, nearest

__all__ = ["MAX_FAULTS", "explain"]

_TYPES = {"null": "null", "array": "an array", "object": "an object", "integer": "an integer"}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}
_SIZES = {
    "minLength": ("at least", "characters"),
    "maxLength": ("at most", "characters"),
    "minItems": ("at least", "items"),
    "maxItems": ("at most", "items"),
    "minProperties": ("at least", "fields"),
    "maxProperties": ("at most", "fields"),
}
_WITHIN_THE_LIMIT = f"within the limit of {BACKTRACK_LIMIT:,} backtracking steps"
_DEMANDS = {
    "format": "must be in the format {}",
    "multipleOf": "must be a multiple of {}",
    "not": "must not match {}",
    "contains": "must hold an item of the kind that the schema asks for",
    "minContains": "must hold at least {} items of the kind that the schema asks for",
    "maxContains": "must hold at most {} items of the kind that the schema asks for",
    "uniqueItems": "must not repeat an item",
    "contentEncoding": "must be encoded as {}",
    "contentMediaType": "must hold {}",
    "backtracking": f"could not be matched against a pattern {_WITHIN_THE_LIMIT}",
    "false": "is not allowed",
    "schema": "does not match its schema",
}


def explain(
    faults: list[Fault], shape: Shape, at: Path, patterns: Mapping[str, str]
) -> list[Finding]:
    """`patterns` gives the spelling in which the author wrote each one."""
    listed = [fault for fault in faults if fault.keyword != "more"]
    findings = _once(map(_Explainer(shape, at, patterns).finding, listed))
    if len(findings) > MAX_FAULTS or len(listed) < len(faults):
        note = f"there are more faults than the {min(len(findings), MAX_FAULTS)} listed"
        findings[MAX_FAULTS:] = [Finding("schema_violation", "error", pointer(at), note)]
    return findings


def _once(findings: Iterable[Finding]) -> list[Finding]:
    """A value of the wrong type, or outside its enum, fails other keywords for that one reason."""
    distinct = list(dict.fromkeys(findings))
    if len(distinct) < 2:
        return distinct
    decisive: dict[str, Finding] = {}
    for code in ("wrong_type", "invalid_enum", "missing_field"):
        for finding in distinct:
            if finding.code == code:
                decisive.setdefault(finding.path, finding)
    return [finding for finding in distinct if decisive.get(finding.path, finding) is finding]


class _Explainer:
    def __init__(self, shape: Shape, at: Path, patterns: Mapping[str, str]) -> None:
        self._patterns = patterns
        self._shape = shape
        self._at = at

    def finding(self, fault: Fault) -> Finding:
        finding = self._plain(fault)
        if fault.forms:
            note = f" (in the closest of {fault.forms} allowed forms)"
            return finding._replace(message=finding.message + note)
        return finding

    def _plain(self, fault: Fault) -> Finding:
        keyword, path, found, demand, other_types, _ = fault
        if keyword == "required":
            return self._missing(path, found, demand)
        if keyword == "type":
            return self._wrong_type(path, found, demand)
        if keyword == "enum":
            return self._not_a_choice(path, found, demand, other_types)
        if keyword in ("additionalProperties", "unevaluatedProperties", "propertyNames"):
            return self._unknown(keyword, path, found)
        name = self._name(path)
        if keyword in _BOUNDS:
            message = f"{name} must be {_BOUNDS[keyword]} {quote(demand)}; found {quote(found)}"
            return self._finding("out_of_range", path, message)
        if keyword in _SIZES:
            side, unit = _SIZES[keyword]
            unit = unit.removesuffix("s") if demand == 1 else unit
            message = f"{name} must have {side} {int(demand)} {unit}; found {len(found)}"
        elif keyword == "pattern":
            message = f"{name} {self._mismatch(path, found, demand)}"
        elif keyword == "oneOf":
            message = f"{name} must match exactly one allowed form, but matches {demand}"
        else:
            wanted = _DEMANDS[keyword].format(quote(demand, 120))
            message = f"{name} {wanted}; found {quote(self._shown(path, found))}"
        return self._finding("schema_violation", path, message)

    def _mismatch(self, path: Path, found: str, pattern: str) -> str:
        written = quote(self._patterns.get(pattern, pattern), 120)
        shown = quote(self._shown(path, found))
        if gives_up(pattern, found):
            return f"could not be matched against {written} {_WITHIN_THE_LIMIT}; found {shown}"
        meanings = self._shape.at(path).keyword("description")  # few people can read a pattern
        meaning = f". {excerpt(str(meanings[0]))}" if len(meanings) == 1 else ""
        return f"must match {written}; found {shown}{meaning}"

    def _unknown(self, keyword: str, path: Path, parent: Any) -> Finding:
        key, names = path[-1], self._shape.at(path[:-1]).names
        if keyword == "propertyNames":
            problem = "is not an allowed field name"
        elif key in names:
            problem = "is not allowed here"
        else:
            unused = [known for known in names if known not in parent]
            problem = f"is not a known field{did_you_mean(key, unused)}"
        return self._finding("unknown_field", path, f"{quote(key)} {problem}")

    def _missing(self, path: Path, parent: Any, tags: list[Any] | None) -> Finding:
        key, shape = str(path[-1]), self._shape.at(path[:-1])
        message = f"{excerpt(key) or quote(key)} is missing"
        typo = nearest(key, filterfalse(shape.declared.__contains__, parent))
        # `hMin` is as close to a misspelt `fMin` as it is to its own misspelling.
        if typo and nearest(typo, shape.names) in (key, None):
            message += f"; found {quote(typo)}: did you mean {quote(key)}?"
        elif tags:
            message += f"; it must be {either(_spelled(tags))}"
        return self._finding("missing_field", path, message)

    def _wrong_type(self, path: Path, found: Any, types: Iterable[str]) -> Finding:
        wanted, shown = either(_type_names(types)), describe(self._shown(path, found))
        message = f"{self._name(path)} must be {wanted}; found {shown}"
        return self._finding("wrong_type", path, message)

    def _not_a_choice(
        self, path: Path, found: Any, allowed: list[Any], other_types: Iterable[str]
    ) -> Finding:
        for retired in self._shape.at(path).keyword("x-retired"):
            if isinstance(found, str) and isinstance(retired, dict) and found in retired:
                successors = (
                    retired[found] if isinstance(retired[found], list) else [retired[found]]
                )
                use = either([quote(each) for each in successors or allowed])
                return self._finding("invalid_enum", path, f"{quote(found)} was retired; use {use}")
        choices = either(_spelled(allowed) + _type_names(other_types))
        demand = f"must be {choices}" if choices else "is not allowed"
        message = f"{self._name(path)} {demand}; found {quote(self._shown(path, found))}"
        return self._finding("invalid_enum", path, message + did_you_mean(found, allowed))

    def _shown(self, path: Path, found: Any) -> Any:
        return MASK if path and isinstance(found, str) and names_a_secret(path[-1]) else found

    def _name(self, path: Path) -> str:
        full = (*self._at, *path)
        if not full:
            return "the message"
        last = full[-1]
        return f"item {last}" if isinstance(last, int) else excerpt(last, 60) or quote(last)

    def _finding(self, code: str, path: Path, message: str) -> Finding:
        return Finding(code, "error", pointer((*self._at, *path)), message)


def _type_names(types: Iterable[str]) -> list[str]:
    names = sorted(set(types), key=lambda name: (name == "null", name))
    return [_TYPES.get(name, f"a {name}") for name in names]


def _spelled(values: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(quote(value) for value in values))
