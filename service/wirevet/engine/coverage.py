"""Which declared fields are really wired, and which undeclared ones have crept in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import equal
from wirevet.contracts.schema.shape import Shape
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

COVERAGE_CODES = {
    "field_never_arrived": "Declared, but never arrived",
    "field_always_null": "Always null",
    "field_always_default": "Always at the default",
    "field_undeclared": "Arrived, but not declared",
}
MAX_UNDECLARED = 1000
_MAX_PLACES = 20_000  # a recursive schema has no end of them
_ANY = "*"


@dataclass
class _Place:
    """One place in the messages. All items of an array are one place, as are a map's values."""

    shape: Shape
    defaults: list[Any]
    arrivals: int = 0
    nulls: int = 0
    at_default: int = 0
    objects: int = 0
    in_accepted: bool = False
    children: dict[str, "_Place"] = field(default_factory=dict)
    undeclared: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class ContractCoverage:
    contract: str
    messages: int
    findings: list[Finding]
    complete: bool
    """False if there were more distinct fields than it keeps track of."""


class _Survey:
    def __init__(self, contract: CompiledContract) -> None:
        self.contract = contract
        self.root = _Place(contract.shape, [])
        self.complete = True
        self.is_accepted = False
        """Of the message being visited."""
        self._places = self._undeclared = 0

    def visit(self, place: _Place, value: Any) -> None:
        place.arrivals += 1
        if value is None:
            place.nulls += 1
        elif place.defaults and any(equal(value, default) for default in place.defaults):
            place.at_default += 1
        if type(value) is list:
            for index, item in enumerate(value):
                self._descend(place, _ANY, index, item)
        elif type(value) is dict:
            place.objects += 1
            place.in_accepted |= self.is_accepted
            for key, item in value.items():
                if key in place.children or key in place.shape.names:
                    self._descend(place, key, key, item)
                elif key in place.undeclared:
                    place.undeclared[key] += 1
                elif place.shape.child(key).covered:
                    self._descend(place, _ANY, key, item)
                elif place.shape.names:  # where nothing is declared, anything may come
                    self._note_undeclared(place, key)

    def _descend(self, place: _Place, name: str, step: str | int, value: Any) -> None:
        if name not in place.children:
            if self._places == _MAX_PLACES:
                self.complete = False
                return
            self._places += 1
            shape = place.shape.child(step)
            place.children[name] = _Place(
                shape, shape.keyword("default") or self._value_default(place, name)
            )
        child = place.children[name]
        if name != _ANY or child.shape.covered:
            self.visit(child, value)

    def _value_default(self, parent: _Place, name: str) -> list[Any]:
        section: _Place | None = self.root
        for step in self.contract.versioning.path:
            section = section and section.children.get(step)
        value = self.contract.definition.data.get("values", {}).get(name, {})
        return [value["default"]] if parent is section and "default" in value else []

    def _note_undeclared(self, place: _Place, key: str) -> None:
        if self._undeclared < MAX_UNDECLARED and len(key) <= 1000:
            self._undeclared += 1
            place.undeclared[key] = 1
        else:
            self.complete = False


class Coverage:
    """An inspector that only takes notes, of rejected messages too: they drift the most."""

    def __init__(self) -> None:
        self._surveys: dict[str, _Survey] = {}

    def __call__(
        self, contract: CompiledContract, raw: bytes, message: Any, verdict: Verdict
    ) -> list[Finding]:
        unknown_version = verdict.status == "rejected" and verdict.version is None
        if contract.name and verdict.status != "ignored" and not unknown_version:
            survey = self._surveys.get(contract.name) or _Survey(contract)
            self._surveys[contract.name] = survey
            survey.is_accepted = verdict.status == "accepted"
            survey.visit(survey.root, message)
        return []

    def results(self) -> list[ContractCoverage]:
        return [
            ContractCoverage(name, survey.root.arrivals, _settled(survey), survey.complete)
            for name, survey in self._surveys.items()
        ]


def _settled(survey: _Survey) -> list[Finding]:
    severities = survey.contract.severities
    return [
        each._replace(severity=severities.get(each.code, each.severity))
        for each in _gaps(survey.root, ())
    ]


def _gaps(place: _Place, path: tuple[str, ...]) -> Iterator[Finding]:
    def warning(code: str, message: str, *name: str) -> Finding:
        return Finding(code, "warning", pointer((*path, *name)), message)

    if path and place.arrivals and place.nulls == place.arrivals:
        yield warning("field_always_null", f"null in all {place.arrivals:,} arrivals")
    elif path and place.at_default and place.at_default + place.nulls == place.arrivals:
        also = " or null" if place.nulls else ""
        default = f"at its default, {quote(place.defaults[0])},{also}"
        yield warning("field_always_default", f"{default} in all {place.arrivals:,} arrivals")
    absent = [name for name in place.shape.names if name not in place.children]
    # If messages passed without a field that a subschema requires, it is about other messages.
    expected = place.shape.names_given(place.children) if place.in_accepted else absent
    for name in absent if place.objects else ():
        finding = warning("field_never_arrived", f"absent all {place.objects:,} times", name)
        if name not in expected:
            finding = finding._replace(
                severity="info", message="belongs to a kind of message that never came"
            )
        yield finding
    for key, count in place.undeclared.items():
        arrived = f"arrived {count:,} of {place.objects:,} times{did_you_mean(key, absent)}"
        yield warning("field_undeclared", arrived, key)
    for name, child in place.children.items():
        yield from _gaps(child, (*path, name))
