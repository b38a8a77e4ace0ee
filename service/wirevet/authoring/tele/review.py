"""What a record's author should look at: rows that were not read, or cannot be what was meant."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from wirevet.authoring.tele.documents import Row
from wirevet.authoring.tele.fields import Field, Scalar
from wirevet.authoring.tele.gauges import OTHER_TEXT, Gauge, Rank, Reading
from wirevet.text.numbers import shortest
from wirevet.text.quoting import either, quote


class Remark(NamedTuple):
    kind: str
    message: str
    row: Row | None = None


def review(gauges: list[Gauge]) -> list[Remark]:
    """For the gauges of one record. They share their rows, so the first speaks for all."""
    gauge = gauges[0]
    remarks = [remark for reading in gauge.readings for remark in _of_row(gauge, reading)]
    return [*remarks, *_gaps(gauge), *_defaults(gauge), *_untyped(gauge)]


def _of_row(gauge: Gauge, reading: Reading) -> Iterator[Remark]:
    row = reading.row
    if reading.problem:
        yield Remark("unread", f"not read: {reading.problem}", row)
    if not reading.test:
        return
    if others := [key for key in reading.keys if not gauge.field(key).is_declared]:
        yield Remark("other_field", f"needs {' and '.join(others)} in the same message", row)
    if reading.rank == Rank.LABEL and not row.is_context:
        yield Remark("no_severity", "the level names no severity, so it raises no finding", row)
    if gauge.is_always_true(reading):
        result = ", so it was left out" if reading.is_alarm else ""
        yield Remark("always_true", f"always true within the range{result}", row)
    elif len(reading.keys) == 1 and reading in gauge.ladder:
        key = reading.keys[0]
        cases: list[dict[str, Scalar | None]] = [{key: x} for x in gauge.probes(gauge.field(key))]
        winners = [gauge.winner(case) for case in cases if reading.holds(case)]
        if winners and all(x and x.is_alarm and x.rank > reading.rank for x in winners):
            yield Remark("hidden", "never wins, since a more severe row covers it", row)


def _gaps(gauge: Gauge) -> Iterator[Remark]:
    if not gauge.knows_health and not all(x.test and len(x.keys) == 1 for x in gauge.readings):
        return
    keys = (key for each in gauge.ladder if not each.is_alarm for key in each.keys)
    for field in [gauge.subject] if gauge.subject else map(gauge.field, dict.fromkeys(keys)):
        if not any(field.key in each.keys for each in gauge.ladder):
            continue
        values = [x for x in dict.fromkeys(gauge.probes(field)) if field.range.allows(x)]
        is_open = {x: gauge.winner({field.key: x}) is None for x in values}
        if not field.range.choices and not any(isinstance(x, str | bool) for x in values):
            gaps = list(_spans(gauge, field, {float(x): each for x, each in is_open.items()}))
        else:
            gaps = [quote(x) if x != OTHER_TEXT else "any other text" for x in values if is_open[x]]
        if gaps:
            read = " that was read" if any(each.problem for each in gauge.readings) else ""
            yield Remark("gap", f"no row{read} covers {either(gaps)}")


def _spans(gauge: Gauge, field: Field, is_open: dict[float, bool]) -> Iterator[str]:
    probes = [float(x) for x in gauge.probes(field)]
    for is_gap, run in groupby(is_open, is_open.get):
        if not is_gap:
            continue
        indexes = [probes.index(x) for x in run]
        first, last = indexes[0], indexes[-1]
        # The probes of a float alternate: beyond or between two edges, then on one.
        low, high = (field.kind == "integer" or at % 2 == 1 for at in (first, last))
        text = field.key
        if first == last and low and 0 < first < len(probes) - 1:
            yield f"{text} = {shortest(probes[first])}"
            continue
        if first > 0:
            text = f"{shortest(probes[first - (not low)])} {'<=' if low else '<'} {text}"
        if last < len(probes) - 1:
            text = f"{text} {'<=' if high else '<'} {shortest(probes[last + (not high)])}"
        yield text


def _defaults(gauge: Gauge) -> Iterator[Remark]:
    fields = gauge.record.fields
    if (winner := gauge.winner({x.key: x.default for x in fields})) and winner.is_alarm:
        named = (x for x in map(gauge.field, winner.keys) if x.default is not None)
        shown = ", ".join(f"{x.key} = {quote(x.default)}" for x in named)
        yield Remark("flags_default", f"flags the record's own default, {shown}", winner.row)
    for field in fields:
        if field.default is not None and not field.range.allows(field.default):
            message = f"the default of {field.key}, {quote(field.default)}, is outside its range"
            yield Remark("flags_default", message)


def _untyped(gauge: Gauge) -> Iterator[Remark]:
    if keys := [x.key for x in gauge.record.fields if x.is_declared and x.kind == "any"]:
        yield Remark("untyped", f"no known type for {either(keys, 3)}, so any value passes")
