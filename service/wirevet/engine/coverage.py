"""Which declared fields are really wired, and which undeclared ones have crept in."""

from collections.abc import Iterator
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import equal
from wirevet.contracts.schema.shape import Shape
from wirevet.engine.profiling import Members, Place, Walker
from wirevet.model.coverage import ContractCoverage
from wirevet.model.profile import ANY, Field, Kind
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

MAX_UNDECLARED = 1000
_MAX_PLACES = 20_000  # a recursive schema has no end of them
_AT_DEFAULT, _IN_ACCEPTED = "at its default", "in an accepted message"


class _Survey(Walker):
    """A profile of every message and every item, which goes only where the schemas lead."""

    def __init__(self, contract: CompiledContract) -> None:
        super().__init__()
        self.contract = contract
        self.profile = Field()
        self.complete = True
        self._root = Place(contract.shape, declared=True)
        self._places: dict[tuple[Place, str], Place] = {}
        self._paths: dict[Place, tuple[str, ...]] = {self._root: ()}
        self._defaults: dict[Place, list[Any]] = {}
        self._undeclared = 0
        self._is_accepted = False

    def add(self, message: Any, *, is_accepted: bool) -> None:
        self._is_accepted = is_accepted
        self.visit(self.profile, self._root, message)

    def members(self, place: Place, value: dict[str, Any] | list[Any]) -> tuple[Kind, Members]:
        pairs = enumerate(value) if isinstance(value, list) else value.items()
        found = ((self._below(place, step), item) for step, item in pairs if place.declared)
        return (), [(below, item) for below, item in found if below]

    def note(self, field: Field, place: Place, value: Any) -> None:
        defaults = self._defaults.get(place)
        if defaults and value is not None and any(equal(value, each) for each in defaults):
            field.note_label(_AT_DEFAULT)
        if self._is_accepted and type(value) is dict:
            field.note_label(_IN_ACCEPTED)

    def findings(self) -> list[Finding]:
        severities = self.contract.severities
        return [
            each._replace(severity=severities.get(each.code, each.severity))
            for each in self._gaps(self.profile, self._root)
        ]

    def _below(self, place: Place, step: str | int) -> Place | None:
        if isinstance(step, int):
            name = ANY
        elif (place, step) in self._places or step in place.shape.names:
            name = step
        elif place.shape.child(step).covered:
            name = ANY
        elif place.shape.names:
            return self._add_undeclared(place, step)
        else:  # where nothing is declared, anything may come
            return None
        below = self._places.get((place, name)) or self._add_declared(place, name, step)
        return below if below and (name != ANY or below.shape.covered) else None

    def _add_declared(self, parent: Place, name: str, step: str | int) -> Place | None:
        if len(self._paths) > _MAX_PLACES:
            self.complete = False
            return None
        place = self._places[parent, name] = Place(parent.shape.child(step), name, declared=True)
        self._paths[place] = (*self._paths[parent], name)
        value = self.contract.definition.data.get("values", {}).get(name, {})
        has_own = self._paths[parent] == self.contract.versioning.path and "default" in value
        self._defaults[place] = place.shape.keyword("default") or (
            [value["default"]] if has_own else []
        )
        return place

    def _add_undeclared(self, parent: Place, key: str) -> Place | None:
        if self._undeclared == MAX_UNDECLARED or len(key) > 1000:
            self.complete = False
            return None
        self._undeclared += 1
        return self._places.setdefault((parent, key), Place(Shape(), key))

    def _gaps(self, field: Field, place: Place) -> Iterator[Finding]:
        path = self._paths[place]

        def warning(code: str, message: str, *name: str) -> Finding:
            return Finding(code, "warning", pointer((*path, *name)), message)

        arrivals, nulls = field.count, field.types.get("null", 0)
        if path and nulls == arrivals:
            yield warning("field_always_null", f"null in all {arrivals:,} arrivals")
        elif path and field.labels.get(_AT_DEFAULT, 0) + nulls == arrivals:
            also = " or null" if nulls else ""
            default = f"at its default, {quote(self._defaults[place][0])},{also}"
            yield warning("field_always_default", f"{default} in all {arrivals:,} arrivals")
        objects, below = field.types.get("object", 0), field.group(()).fields
        children = {name: each for name, each in below.items() if each.declared}
        absent = [name for name in place.shape.names if name not in children]
        # If messages passed without a field that a subschema requires, it is about other messages.
        expected = place.shape.names_given(children) if _IN_ACCEPTED in field.labels else absent
        for name in absent if objects else ():
            finding = warning("field_never_arrived", f"absent all {objects:,} times", name)
            if name not in expected:
                finding = finding._replace(
                    severity="info", message="belongs to a kind of message that never came"
                )
            yield finding
        for key, each in below.items():
            if not each.declared:
                arrived = f"arrived {each.count:,} of {objects:,} times{did_you_mean(key, absent)}"
                yield warning("field_undeclared", arrived, key)
        for name, each in children.items():
            yield from self._gaps(each, self._places[place, name])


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
            survey.add(message, is_accepted=verdict.status == "accepted")
        return []

    def results(self) -> list[ContractCoverage]:
        return [
            ContractCoverage(name, survey.profile.count, survey.findings(), survey.complete)
            for name, survey in self._surveys.items()
        ]
