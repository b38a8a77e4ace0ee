"""A record's threshold rows, parsed and ordered by precedence."""

import ast
import dataclasses
import keyword
import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

from wirevet.authoring.tele.aliases import own_names, sibling_key
from wirevet.authoring.tele.conditions import ConditionResolver, holds, names_in, tests_in
from wirevet.authoring.tele.documents import Record, ThresholdRow
from wirevet.authoring.tele.fields import Field, Scalar, slug
from wirevet.authoring.tele.limits import Limit, limits_in
from wirevet.authoring.tele.parsing import ConditionError, is_placeholder, parse

OTHER_TEXT = "\0"
UNVERIFIED = "unverified"
"""The level of a value for which an alarm could not be ruled out."""

_RESERVED = (
    "root prev first stream true false null accepted rejected value "
    "is_event is_judged flat_key flat_fields telling_fields"
)


class Rank(IntEnum):
    HEALTHY = 0
    LABEL = 1
    NOTE = 2
    WARNING = 3
    CRITICAL = 4


_RANKS = {
    Rank.CRITICAL: "critical severe fatal error danger emergency failed failing failure",
    Rank.WARNING: "warning warn concern concerning caution poor stale degraded unhealthy bad alert",
    Rank.NOTE: "note info undefined unknown",
    Rank.HEALTHY: "healthy good excellent normal neutral ok",
}


@dataclass(eq=False)
class Threshold:
    """One threshold row, with its severity and its parsed condition."""

    row: ThresholdRow
    rank: Rank
    label: str
    test: ast.expr | None = None
    problem: str = ""
    """Why there is no test, unless the row is a mere placeholder."""

    @property
    def is_alarm(self) -> bool:
        return self.rank >= Rank.WARNING

    @property
    def keys(self) -> tuple[str, ...]:
        return names_in(self.test) if self.test else ()

    @property
    def marks_no_value(self) -> bool:
        tests = tests_in(self.test) if self.test else []
        return bool(tests) and not self.is_alarm and all(isinstance(x, ast.Call) for x in tests)

    def holds(self, values: dict[str, Scalar | None]) -> bool:
        return self.test is not None and holds(self.test, values)


@dataclass(eq=False)
class Gauge:
    """The thresholds that become one indicator, for one field (`subject`) or a whole record."""

    record: Record
    subject: Field | None
    thresholds: list[Threshold]
    name: str = ""
    limits: dict[Limit, str] = dataclasses.field(default_factory=dict)
    """The name of each among the contract's thresholds."""

    def field(self, key: str) -> Field:
        return next(field for field in self.record.fields if field.key == key)

    def probes(self, field: Field) -> list[Scalar]:
        """Test values on, between and beyond the numbers in the rows, which cover every case."""
        tests = [test for each in self.thresholds if each.test for test in tests_in(each.test)]
        tests = [test for test in tests if field.key in names_in(test)]
        named = [n.value for test in tests for n in ast.walk(test) if isinstance(n, ast.Constant)]
        if field.kind == "boolean" or any(isinstance(x, bool) for x in named):
            return [False, True]
        if field.kind == "string" or any(isinstance(x, str) for x in named):
            return [*field.range.choices, *(x for x in named if isinstance(x, str)), OTHER_TEXT]
        numbers = [x for x in named if isinstance(x, int | float)]
        bounds = [*numbers, *(-x for x in numbers), 0, field.range.low, field.range.high]
        edges = sorted({x for x in [*bounds, *field.range.choices] if _is_finite(x)})
        return _around([float(x) for x in edges], whole=field.kind == "integer")

    def is_always_true(self, threshold: Threshold) -> bool:
        """Whether the threshold holds for every value in its field's range."""
        if not threshold.keys:
            return False
        for field in map(self.field, threshold.keys):
            values = [x for x in self.probes(field) if field.range.allows(x)]
            if values and all(threshold.holds({field.key: x}) for x in values):
                return True
        return False

    @cached_property
    def by_precedence(self) -> list[Threshold]:
        """The usable thresholds: the most severe first, and among equals the narrowest.

        An alarm that is always true would hide every row below it, so it is left out.
        """
        probes = self.probes(self.subject) if self.subject else []
        key = self.subject.key if self.subject else ""
        usable = [
            each
            for each in self.thresholds
            if each.test
            and not each.marks_no_value
            and not (each.is_alarm and self.is_always_true(each))
        ]
        return sorted(usable, key=lambda x: (-x.rank, sum(x.holds({key: at}) for at in probes)))

    def winner(self, values: dict[str, Scalar | None]) -> Threshold | None:
        return next((each for each in self.by_precedence if each.holds(values)), None)

    @property
    def has_unread_alarm(self) -> bool:
        return any(each.is_alarm and each.problem for each in self.thresholds)

    @property
    def alarms_on_other_fields(self) -> list[Threshold]:
        """These cannot be evaluated for a message that lacks one of those fields."""
        alarms = [each for each in self.by_precedence if each.is_alarm]
        return [x for x in alarms if not all(self.field(key).is_declared for key in x.keys)]

    @property
    def may_be_unverified(self) -> bool:
        return self.has_unread_alarm or bool(self.alarms_on_other_fields)

    @property
    def defines_healthy(self) -> bool:
        """Whether the healthy rows are all understood, so that any other value is unhealthy."""
        healthy = [x for x in self.thresholds if x.rank == Rank.HEALTHY and (x.test or x.problem)]
        return bool(healthy) and all(
            each.test and all(self.field(key).is_declared for key in each.keys) for each in healthy
        )


def _is_finite(value: Scalar) -> bool:
    return not isinstance(value, str) and math.isfinite(value)


def _around(edges: list[float], *, whole: bool) -> list[Scalar]:
    between = [(a + b) / 2 for a, b in pairwise(edges)]
    points = {edges[0] - 1, *edges, *between, edges[-1] + 1}
    if whole:
        points = {math.floor(edge) + step for edge in edges for step in (-1, 0, 1)}
    return [*sorted(points)]


def read_gauges(records: list[Record]) -> list[Gauge]:
    """Also adds to each record the fields that only its conditions name, and names all fields."""
    siblings = {record.id: _siblings(record, records) for record in records}
    gauges = [gauge for record in records for gauge in _gauges(record, siblings[record.id])]
    for gauge in gauges:
        fields = gauge.record.fields
        for threshold in gauge.thresholds:
            for key in threshold.keys:
                if all(field.key != key for field in fields):
                    linked = (x for x in siblings[gauge.record.id].values() if x.key == key)
                    sibling = next(linked, None)
                    fields.append(Field(gauge.record.id, key, is_declared=False, sibling=sibling))
                if threshold.marks_no_value and "is_nan" in ast.unparse(
                    threshold.test or ast.Pass()
                ):
                    gauge.field(key).may_be_nan = True
    _give_names(records, gauges)
    return gauges


def _names(record: Record) -> list[str]:
    names: list[str] = []
    for row in record.rows:
        with suppress(ConditionError):
            names += names_in(parse(row.condition))
    return names


def _siblings(record: Record, records: list[Record]) -> dict[str, Field]:
    """By the names in its conditions, the single values of other records that they stand for."""
    own = [field.key for field in record.fields]
    others = [
        field
        for each in records
        for field in each.fields
        if field.key not in own and field.kind not in ("series", "array", "object")
    ]
    keys = [field.key for field in others]
    found = {name: sibling_key(name, "_".join(own), keys) for name in _names(record)}
    return {name: others[keys.index(key)] for name, key in found.items() if key and name != "value"}


def _gauges(record: Record, siblings: dict[str, Field]) -> list[Gauge]:
    each = [Gauge(record, field, _thresholds(record, field, siblings)) for field in record.fields]
    if len(each) == 1 or (not record.group and all(map(_tests_its_subject, each))):
        return each
    together = Gauge(record, None, _thresholds(record, None, siblings))
    if any(threshold.test for threshold in together.thresholds):
        return [together]
    return [Gauge(record, field, together.thresholds) for field in record.fields]


def _tests_its_subject(gauge: Gauge) -> bool:
    tests = (test for each in gauge.thresholds if each.test for test in tests_in(each.test))
    compared = {key for test in tests if isinstance(test, ast.Compare) for key in names_in(test)}
    return gauge.subject is not None and gauge.subject.key in compared


def _thresholds(
    record: Record, subject: Field | None, siblings: dict[str, Field]
) -> list[Threshold]:
    is_scalar = subject is not None and subject.kind not in ("array", "object")
    own = own_names(subject.key, _names(record)) if subject and is_scalar else {"value"}
    reader = ConditionResolver(record.fields, subject, own, siblings)
    thresholds: list[Threshold] = []
    for row in record.rows:
        rank = Rank.LABEL if row.is_context else _rank(row.level)
        words = re.split(r"[(;,.]", row.meaning)[0] if row.is_context else row.level
        taken = {"uncovered", "unrated", UNVERIFIED, *(each.label for each in thresholds)}
        threshold = Threshold(row, rank, _unique(slug(words[:40]) or "row", taken))
        thresholds.append(threshold)
        if not is_placeholder(row.condition):
            try:
                threshold.test = _in_context(row, reader.read(parse(row.condition)))
            except ConditionError as error:
                threshold.problem = str(error)
    return thresholds


def _rank(level: str) -> Rank:
    """By the words outside brackets, so "Low Warning" and "Warning (Left)" are warnings."""
    words = set(re.findall(r"[a-z]+", level.lower().partition("(")[0]))
    ranks = [rank for rank, spellings in _RANKS.items() if words & set(spellings.split())]
    return ranks[0] if ranks and not words & {"no", "not", "non"} else Rank.LABEL


def _in_context(row: ThresholdRow, test: ast.expr) -> ast.expr:
    if not row.is_context or re.match(r"(?i)(any|all)\b", row.level):
        return test
    stages = re.split(r" ?[/,] ?", row.level)
    if not all(re.fullmatch(r"[A-Z_]+", stage) for stage in stages):
        raise ConditionError("its context is not a list of stages")
    listed = ast.List([ast.Constant(stage) for stage in stages])
    return ast.BoolOp(ast.And(), [ast.Compare(ast.Name("stage"), [ast.In()], [listed]), test])


def _give_names(records: list[Record], gauges: list[Gauge]) -> None:
    """A key that several records share gets each one's number, as in status_630."""
    fields = [(record, field) for record in records for field in record.fields]
    declared = Counter(field.key for _, field in fields if field.is_declared)
    everywhere = Counter(field.key for _, field in fields)
    taken = {*_RESERVED.split(), *keyword.kwlist}
    for record, field in fields:
        is_shared = (declared if field.is_declared else everywhere)[field.key] > 1
        name = f"{field.key}_{record.number}" if is_shared or field.key in taken else field.key
        field.name = _unique(name, taken)
        taken.add(field.name)
    for gauge in gauges:
        gauge.name = gauge.subject.name if gauge.subject else _unique(gauge.record.name, taken)
        taken.add(gauge.name)
    taken |= {field.key for _, field in fields}
    for gauge in gauges:
        _name_limits(gauge, taken)


def _name_limits(gauge: Gauge, taken: set[str]) -> None:
    """Name each limit after the most severe row that it bounds: queue_load_warning_above."""
    for threshold in gauge.by_precedence:
        assert threshold.test
        for test in tests_in(threshold.test):
            stem = gauge.name if gauge.subject else gauge.field(names_in(test)[0]).name
            for _, limit, side in limits_in(test):
                if limit not in gauge.limits:
                    gauge.limits[limit] = _unique(f"{stem}_{threshold.label}_{side}", taken)
                    taken.add(gauge.limits[limit])


def _unique(name: str, taken: set[str]) -> str:
    candidates = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in candidates if each not in taken)
