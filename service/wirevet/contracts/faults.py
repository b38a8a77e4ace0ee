"""A validator's errors as findings: each fault once, in words that say what to change."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from wirevet.contracts.shape import Shape
from wirevet.contracts.text import (
    describe,
    did_you_mean,
    either,
    excerpt,
    nearest,
    pointer,
    quote,
)
from wirevet_client._verdicts import Finding

MAX_FAULTS = 200

Path = tuple[str | int, ...]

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
    "additionalItems": ("at most", "items"),
    "minProperties": ("at least", "fields"),
    "maxProperties": ("at most", "fields"),
}
_DEMANDS = {
    "pattern": "must match {}",
    "format": "must be in the format {}",
    "multipleOf": "must be a multiple of {}",
    "not": "must not match {}",
    "contains": "must hold an item of the kind that the schema asks for",
    "minContains": "must hold at least {} items of the kind that the schema asks for",
    "maxContains": "must hold at most {} items of the kind that the schema asks for",
    "uniqueItems": "must not repeat an item",
    "unevaluatedItems": "must not have items at {}",
    "falseSchema": "is not allowed",
}


def explain(errors: Iterable[ValidationError], value: Any, shape: Shape, at: Path) -> list[Finding]:
    findings = _once(islice(_Explainer(value, shape, at).all(errors), 4 * MAX_FAULTS))
    if len(findings) > MAX_FAULTS:
        note = f"there are more faults than the {MAX_FAULTS} listed"
        findings[MAX_FAULTS:] = [Finding("schema_violation", "error", pointer(at), note)]
    return findings


def _once(findings: Iterable[Finding]) -> list[Finding]:
    """A value of the wrong type, or outside its enum, fails other keywords for that one reason."""
    distinct = list(dict.fromkeys(findings))
    decisive: dict[str, Finding] = {}
    for code in ("wrong_type", "invalid_enum", "missing_field"):
        for finding in distinct:
            if finding.code == code:
                decisive.setdefault(finding.path, finding)
    return [finding for finding in distinct if decisive.get(finding.path, finding) is finding]


class _Explainer:
    def __init__(self, value: Any, shape: Shape, at: Path) -> None:
        self._value = value
        self._shape = shape
        self._at = at

    def all(self, errors: Iterable[ValidationError]) -> Iterator[Finding]:
        for error in errors:
            yield from self._one(error)

    def _one(self, error: ValidationError) -> Iterator[Finding]:
        keyword, details = error.kind.name, error.kind.as_dict()
        path, found = self._locate(error)
        name = self._name(path)
        if keyword == "required":
            yield self._missing(path, found, details["property"])
        elif keyword == "type":
            yield self._wrong_type(path, found, details["types"])
        elif keyword in ("enum", "const"):
            yield self._not_a_choice(path, found, _allowed(error))
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            unused = [known for known in self._shape.at(path).names if known not in found]
            for key in details["unexpected"]:
                message = f"{quote(key)} is not a known field{did_you_mean(key, unused)}"
                yield self._finding("unknown_field", (*path, key), message)
        elif keyword in ("anyOf", "oneOf"):
            yield from self._alternatives(path, found, details["context"])
        elif keyword in _BOUNDS:
            bound = f"{_BOUNDS[keyword]} {quote(details['limit'])}"
            yield self._finding(
                "out_of_range", path, f"{name} must be {bound}; found {quote(found)}"
            )
        elif keyword in _SIZES:
            side, unit = _SIZES[keyword]
            message = f"{name} must have {side} {details['limit']} {unit}; found {len(found)}"
            yield self._finding("schema_violation", path, message)
        elif keyword == "propertyNames":
            key = details["error"].instance
            message = f"{quote(key)} is not an allowed field name"
            yield self._finding("unknown_field", (*path, key), message)
        else:
            demand = _DEMANDS.get(keyword, f"must satisfy {keyword} {{}}")
            demand = demand.format(quote(next(iter(details.values()), None), 120))
            yield self._finding("schema_violation", path, f"{name} {demand}; found {quote(found)}")

    def _missing(self, path: Path, parent: Any, key: str) -> Finding:
        message = f"{excerpt(key)} is missing"
        shape = self._shape.at(path)
        slip = nearest(key, (other for other in parent if other not in shape.names))
        # `hMin` is as close to a misspelt `fMin` as it is to its own misspelling.
        if slip and nearest(slip, shape.names) in (key, None):
            message += f"; found {quote(slip)}: did you mean {quote(key)}?"
        return self._finding("missing_field", (*path, key), message)

    def _wrong_type(self, path: Path, found: Any, types: Iterable[str]) -> Finding:
        names = sorted(set(types), key=lambda name: (name == "null", name))
        wanted = either([_TYPES.get(name, f"a {name}") for name in names])
        message = f"{self._name(path)} must be {wanted}; found {describe(found)}"
        return self._finding("wrong_type", path, message)

    def _not_a_choice(self, path: Path, found: Any, allowed: list[Any]) -> Finding:
        for retired in self._shape.at(path).keyword("x-retired"):
            if isinstance(found, str) and isinstance(retired, dict) and found in retired:
                successors = (
                    retired[found] if isinstance(retired[found], list) else [retired[found]]
                )
                use = either([quote(each) for each in successors or allowed])
                return self._finding("invalid_enum", path, f"{quote(found)} was retired; use {use}")
        choices = either(list(dict.fromkeys(quote(choice) for choice in allowed)))
        message = f"{self._name(path)} must be {choices}; found {quote(found)}"
        return self._finding("invalid_enum", path, message + did_you_mean(found, allowed))

    def _alternatives(
        self, path: Path, found: Any, branches: list[list[ValidationError]]
    ) -> Iterator[Finding]:
        """Report the one branch that the value's type or its tag selects."""
        if not all(branches):
            matched = sum(not branch for branch in branches)
            message = (
                f"{self._name(path)} must match exactly one allowed form, but matches {matched}"
            )
            yield self._finding("schema_violation", path, message)
            return
        typed = [branch for branch in branches if not self._errors_at(path, branch, "type")]
        if not typed:
            errors = [e for branch in branches for e in self._errors_at(path, branch, "type")]
            yield self._wrong_type(
                path, found, (t for e in errors for t in e.kind.as_dict()["types"])
            )
            return
        tag = self._tag(path, found, typed)
        refusals = [self._errors_at(tag, branch, "enum", "const") for branch in typed]
        left = [branch for branch, refused in zip(typed, refusals, strict=True) if not refused]
        if not left:
            allowed = [choice for refused in refusals for choice in _allowed(refused[0])]
            yield self._not_a_choice(tag, self._locate(refusals[0][0])[1], allowed)
            return
        explained = [_once(self.all(branch)) for branch in left]
        if shared := [each for each in explained[0] if all(each in rest for rest in explained[1:])]:
            yield from shared
            return
        closest = min(explained, key=len)[0]
        message = f"{self._name(path)} matches none of its {len(branches)} allowed forms"
        yield self._finding("schema_violation", path, f"{message}; closest: {closest.message}")

    def _tag(self, path: Path, found: Any, branches: list[list[ValidationError]]) -> Path:
        """The field whose value tells the branches apart, or else the value itself."""
        if not isinstance(found, dict):
            return path
        shape = self._shape.at(path)
        ranked = [
            (len(shape.child(key).choices), refusals, key)
            for key in shape.names
            if key in found and len(shape.child(key).choices) > 1
            for refusals in [
                sum(bool(self._errors_at((*path, key), each, "enum", "const")) for each in branches)
            ]
            if refusals
        ]
        return (*path, max(ranked)[2]) if ranked else path

    def _errors_at(
        self, path: Path, branch: list[ValidationError], *keywords: str
    ) -> list[ValidationError]:
        return [e for e in branch if e.kind.name in keywords and self._locate(e)[0] == path]

    def _locate(self, error: ValidationError) -> tuple[Path, Any]:
        """The validator reports the key "0" as an index, and NaN as null, so look them up."""
        path: list[str | int] = []
        value = self._value
        try:
            for step in error.instance_path:
                path.append(str(step) if isinstance(value, dict) else step)
                value = value[path[-1]]
        except (LookupError, TypeError):
            return tuple(error.instance_path), error.instance
        return tuple(path), value

    def _name(self, path: Path) -> str:
        full = (*self._at, *path)
        if not full:
            return "the message"
        return f"item {full[-1]}" if isinstance(full[-1], int) else excerpt(full[-1], 60)

    def _finding(self, code: str, path: Path, message: str) -> Finding:
        return Finding(code, "error", pointer((*self._at, *path)), message)


def _allowed(error: ValidationError) -> list[Any]:
    details = error.kind.as_dict()
    return list(details["options"]) if "options" in details else [details["expected_value"]]
