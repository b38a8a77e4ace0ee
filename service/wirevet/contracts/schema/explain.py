"""A validator's errors as findings: each fault once, in words that say what to change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from wirevet.contracts.schema.locate import Path, locate
from wirevet.contracts.schema.shape import Shape
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import describe, either, excerpt, quote
from wirevet.text.secrets import MASK, names_a_secret
from wirevet.text.suggestions import did_you_mean, nearest

MAX_FAULTS = 200

_MAX_UNDECIDED = 12  # alternatives within alternatives, where no tag picks one

Branch = list[ValidationError]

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
    "unevaluatedItems": "has items that the schema does not allow",
    "contentEncoding": "must be encoded as {}",
    "contentMediaType": "must hold {}",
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
    if len(distinct) < 2:
        return distinct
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

    def all(self, errors: Iterable[ValidationError], undecided: int = 0) -> Iterator[Finding]:
        # A stack, since a recursive schema nests its alternatives deeper than Python's calls go.
        pending = [iter(errors)]
        while pending:
            error = next(pending[-1], None)
            if error is None:
                pending.pop()
            elif error.kind.name not in ("anyOf", "oneOf"):
                yield from self._one(error)
            else:
                findings, selected = self._alternatives(error, undecided)
                yield from findings
                pending.append(iter(selected))

    def _one(self, error: ValidationError) -> Iterator[Finding]:
        kind = error.kind
        keyword, details = kind.name, kind.as_dict()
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
        elif keyword in _BOUNDS:
            bound = f"{_BOUNDS[keyword]} {quote(details['limit'])}"
            yield self._finding(
                "out_of_range", path, f"{name} must be {bound}; found {quote(found)}"
            )
        elif keyword in _SIZES:
            side, unit = _SIZES[keyword]
            unit = unit.removesuffix("s") if details["limit"] == 1 else unit
            message = f"{name} must have {side} {details['limit']} {unit}; found {len(found)}"
            yield self._finding("schema_violation", path, message)
        elif keyword == "propertyNames":
            key = details["error"].instance
            message = f"{quote(key)} is not an allowed field name"
            yield self._finding("unknown_field", (*path, key), message)
        else:
            demand = _DEMANDS.get(keyword, f"must satisfy {keyword} {{}}")
            demand = demand.format(quote(next(iter(details.values()), None), 120))
            message = f"{name} {demand}; found {quote(self._shown(path, found))}"
            meanings = self._shape.at(path).keyword("description") if keyword == "pattern" else []
            if len(meanings) == 1:  # few people can read a pattern
                message += f". {excerpt(str(meanings[0]))}"
            yield self._finding("schema_violation", path, message)

    def _missing(self, path: Path, parent: Any, key: str) -> Finding:
        message = f"{excerpt(key) or quote(key)} is missing"
        shape = self._shape.at(path)
        typo = nearest(key, (other for other in parent if other not in shape.names))
        # `hMin` is as close to a misspelt `fMin` as it is to its own misspelling.
        if typo and nearest(typo, shape.names) in (key, None):
            message += f"; found {quote(typo)}: did you mean {quote(key)}?"
        return self._finding("missing_field", (*path, key), message)

    def _wrong_type(self, path: Path, found: Any, types: Iterable[str]) -> Finding:
        wanted, shown = either(_type_names(types)), describe(self._shown(path, found))
        message = f"{self._name(path)} must be {wanted}; found {shown}"
        return self._finding("wrong_type", path, message)

    def _not_a_choice(
        self, path: Path, found: Any, allowed: list[Any], other_types: Iterable[str] = ()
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

    def _alternatives(self, error: ValidationError, undecided: int) -> tuple[list[Finding], Branch]:
        """Findings, or else the errors of the one branch that the value's type or tag selects."""
        path, found = self._locate(error)
        branches, name = error.kind.as_dict()["context"], self._name(path)
        if matched := sum(not branch for branch in branches):
            message = f"{name} must match exactly one allowed form, but matches {matched}"
            return [self._finding("schema_violation", path, message)], []
        branches = self._flattened(path, branches)
        possible = [each for each in branches if not self._errors_at(path, each, "falseSchema")]
        if not possible:
            return [], branches[0]
        misfits = [self._errors_at(path, branch, "type") for branch in possible]
        types = [t for errors in misfits for e in errors[:1] for t in e.kind.as_dict()["types"]]
        typed = [branch for branch, misfit in zip(possible, misfits, strict=True) if not misfit]
        if not typed:
            return [self._wrong_type(path, found, types)], []
        tag = self._tag(path, found, typed)
        refusals = [self._errors_at(tag, branch, "enum", "const") for branch in typed]
        left = [branch for branch, refused in zip(typed, refusals, strict=True) if not refused]
        if not left:
            allowed = [selector for refused in refusals for selector in _allowed(refused[0])]
            value = self._locate(refusals[0][0])[1]
            return [self._not_a_choice(tag, value, allowed, types if tag == path else ())], []
        if len(left) == 1:
            return [], left[0]
        return self._common_faults(path, left, len(branches), undecided + 1), []

    def _flattened(self, path: Path, branches: list[Branch]) -> list[Branch]:
        """A branch that is itself a choice stands for each of its own branches."""
        flat, pending = [], branches[::-1]
        while pending:
            branch = pending.pop()
            inner = self._errors_at(path, branch, "anyOf", "oneOf")
            choices = inner[0].kind.as_dict()["context"] if len(inner) == 1 else []
            if choices and all(choices):
                rest = [error for error in branch if error is not inner[0]]
                pending += [rest + selector for selector in reversed(choices)]
            else:
                flat.append(branch)
        return flat

    def _common_faults(
        self, path: Path, branches: list[Branch], forms: int, undecided: int
    ) -> list[Finding]:
        """What is wrong whichever branch was meant, or else what is wrong with the closest."""
        message = f"{self._name(path)} matches none of its {forms} allowed forms"
        if undecided > _MAX_UNDECIDED:
            return [self._finding("schema_violation", path, message)]
        explained = [_once(self.all(branch, undecided)) for branch in branches]
        shared = set(explained[0]).intersection(*explained[1:])
        if shared:
            return [self._with_tags(path, each) for each in explained[0] if each in shared]
        closest = excerpt(min(explained, key=len)[0].message)
        return [self._finding("schema_violation", path, f"{message}; closest: {closest}")]

    def _with_tags(self, path: Path, finding: Finding) -> Finding:
        """To a missing tag, add the values that it can take."""
        if finding.code == "missing_field" and finding.message.endswith(" is missing"):
            shape = self._shape.at(path)
            for key in shape.names:
                choices = shape.child(key).choices
                if len(choices) > 1 and pointer((*self._at, *path, key)) == finding.path:
                    tags = either(_spelled(tag for each in choices for tag in each))
                    return finding._replace(message=f"{finding.message}; it must be {tags}")
        return finding

    def _tag(self, path: Path, found: Any, branches: list[Branch]) -> Path:
        """The field whose value tells the branches apart, or else the value itself."""
        if not isinstance(found, dict):
            return path
        refused = Counter(
            place[-1]
            for branch in branches
            for place in {self._locate(e)[0] for e in branch if e.kind.name in ("enum", "const")}
            if place and place[:-1] == path
        )
        shape = self._shape.at(path)
        ranked = [(len(shape.child(key).choices), count, key) for key, count in refused.items()]
        return (*path, max(ranked)[2]) if ranked and max(ranked)[0] > 1 else path

    def _errors_at(self, path: Path, branch: Branch, *keywords: str) -> Branch:
        return [e for e in branch if e.kind.name in keywords and self._locate(e)[0] == path]

    def _locate(self, error: ValidationError) -> tuple[Path, Any]:
        return locate(self._value, error.instance_path, error.instance)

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


def _allowed(error: ValidationError) -> list[Any]:
    details = error.kind.as_dict()
    return list(details["options"]) if "options" in details else [details["expected_value"]]
