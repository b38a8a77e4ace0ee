"""Review notes for a record's author: rows that were not understood, or look wrong."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from wirevet.authoring.tele.documents import ThresholdRow
from wirevet.authoring.tele.fields import Field, Scalar
from wirevet.authoring.tele.gauges import OTHER_TEXT, Gauge, Rank, Threshold
from wirevet.text.numbers import shortest
from wirevet.text.quoting import either, quote


class ReviewNote(NamedTuple):
    kind: str
    message: str
    row: ThresholdRow | None = None


def review(gauges: list[Gauge]) -> list[ReviewNote]:
    """Review the gauges of one record. They share their rows, so only the first is examined."""
    gauge = gauges[0]
    review_notes = [note for threshold in gauge.thresholds for note in _of_row(gauge, threshold)]
    return [*review_notes, *_gaps(gauge), *_defaults(gauge), *_untyped(gauge)]


def _of_row(gauge: Gauge, threshold: Threshold) -> Iterator[ReviewNote]:
    row = threshold.row
    if threshold.problem:
        yield ReviewNote("unread", f"not read: {threshold.problem}", row)
    if not threshold.test:
        return
    if others := [
        f"{field.key} (of {field.sibling.record})" if field.sibling else field.key
        for field in map(gauge.field, threshold.keys)
        if not field.is_declared
    ]:
        yield ReviewNote("other_field", f"needs {' and '.join(others)} in the same message", row)
    if threshold.rank == Rank.LABEL and not row.is_context:
        yield ReviewNote("no_severity", "the level names no severity, so it raises no finding", row)
    if gauge.is_always_true(threshold):
        result = ", so it was left out" if threshold.is_alarm else ""
        yield ReviewNote("always_true", f"always true within the range{result}", row)
    elif len(threshold.keys) == 1 and threshold in gauge.by_precedence:
        key = threshold.keys[0]
        cases: list[dict[str, Scalar | None]] = [{key: x} for x in gauge.probes(gauge.field(key))]
        winners = [gauge.winner(case) for case in cases if threshold.holds(case)]
        if winners and all(x and x.is_alarm and x.rank > threshold.rank for x in winners):
            yield ReviewNote("hidden", "never wins, since a more severe row covers it", row)


def _gaps(gauge: Gauge) -> Iterator[ReviewNote]:
    if not gauge.defines_healthy and not all(x.test and len(x.keys) == 1 for x in gauge.thresholds):
        return
    keys = (key for each in gauge.by_precedence if not each.is_alarm for key in each.keys)
    for field in [gauge.subject] if gauge.subject else map(gauge.field, dict.fromkeys(keys)):
        if not any(field.key in each.keys for each in gauge.by_precedence):
            continue
        values = [x for x in dict.fromkeys(gauge.probes(field)) if field.range.allows(x)]
        is_open = {x: gauge.winner({field.key: x}) is None for x in values}
        if not field.range.choices and not any(isinstance(x, str | bool) for x in values):
            gaps = list(_spans(gauge, field, {float(x): each for x, each in is_open.items()}))
        else:
            gaps = [quote(x) if x != OTHER_TEXT else "any other text" for x in values if is_open[x]]
        if gaps:
            read = " that was read" if any(each.problem for each in gauge.thresholds) else ""
            yield ReviewNote("gap", f"no row{read} covers {either(gaps)}")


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


def _defaults(gauge: Gauge) -> Iterator[ReviewNote]:
    fields = gauge.record.fields
    if (winner := gauge.winner({x.key: x.default for x in fields})) and winner.is_alarm:
        named = (x for x in map(gauge.field, winner.keys) if x.default is not None)
        shown = ", ".join(f"{x.key} = {quote(x.default)}" for x in named)
        yield ReviewNote("flags_default", f"flags the record's own default, {shown}", winner.row)
    for field in fields:
        if field.default is not None and not field.range.allows(field.default):
            message = f"the default of {field.key}, {quote(field.default)}, is outside its range"
            yield ReviewNote("flags_default", message)


def _untyped(gauge: Gauge) -> Iterator[ReviewNote]:
    if keys := [x.key for x in gauge.record.fields if x.is_declared and x.kind == "any"]:
        yield ReviewNote("untyped", f"no known type for {either(keys, 3)}, so any value passes")
