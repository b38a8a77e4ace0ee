"""The imported contract.toml: a head, then for each record its values, rules and indicators."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from wirevet.authoring.tele import expressions
from wirevet.authoring.tele.conditions import tests_in
from wirevet.authoring.tele.documents import Record
from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.gauges import UNVERIFIED, Gauge, Rank, Threshold
from wirevet.authoring.tele.places import EventPath, Places, path_expression
from wirevet.authoring.tele.review import ReviewNote
from wirevet.authoring.toml_text import comment, table
from wirevet.reports.styling import plural
from wirevet.text.pointers import pointer
from wirevet.text.quoting import excerpt, quote

SCHEMA_FILE = "v1.schema.json"

_SEVERITIES = {Rank.CRITICAL: "error", Rank.WARNING: "warning", Rank.NOTE: "info"}


def head(name: str, records: list[Record], gauges: list[Gauge], places: Places) -> Iterator[str]:
    everywhere = [place for each in places.values() for place in each]
    guards = list(dict.fromkeys(place.guard for place in everywhere if place.event))
    paths = [
        f"{path_expression(place.path[:1])} != null" for place in everywhere if not place.event
    ]
    keys = list(dict.fromkeys(field.key for field in places))
    flat = "not is_event and any(flat_key in root for flat_key in flat_fields)"
    select = "\nor ".join(dict.fromkeys([flat, *guards, *paths]))
    # A single word, such as status, is in all kinds of traffic.
    distinctive = [x.key for x in places if x.is_declared and "_" in x.key.strip("_")]
    detect = ["is_event"] if guards else []
    if distinctive:
        detect.append(flat.replace("in flat_fields", "in telling_fields"))
    yield comment(
        "Written by `wirevet contract import-tele`, which stops rather than overwrite an edit. "
        "Where events hold each field is set in mapping.txt."
    )
    yield table(
        "",
        format_version=2,
        name=name,
        description=f"Imported from {plural(len(records), 'TELE record')}.",
        detect="\nor ".join(detect),
        guess="is_judged",
        select="is_judged",
        schema=SCHEMA_FILE,
        non_finite="covered",
        exempt=["out_of_range", "invalid_enum"],  # real runs leave their documented ranges
    )
    yield table(
        "[define]", is_event="is_text(root.event_type) and 'data' in root", is_judged=select
    )
    limits = {name: limit.number for gauge in gauges for limit, name in gauge.limits.items()}
    fields = {"flat_fields": keys, "telling_fields": list(dict.fromkeys(distinctive))}
    yield table("[thresholds]", **limits, **fields)


def section(gauges: list[Gauge], review_notes: list[ReviewNote], places: Places) -> Iterator[str]:
    record = gauges[0].record
    notes = [f"---- {record.id}: {record.title}"]
    notes += [
        f"{x.row.level} {x.row.condition}: {x.message}" if x.row else x.message
        for x in review_notes
    ]
    yield "\n" + "\n".join(comment(excerpt(note, 600)) for note in notes)
    for field in record.fields:
        yield from _field(record, field, places[field])
    for gauge in gauges:
        level = _level_name(gauge, places)
        if gauge.by_precedence or gauge.has_unread_alarm:
            yield table(f"[values.{level}]", **{"from": expressions.level(gauge, places)})
        for threshold in gauge.thresholds:
            if threshold.marks_no_value:
                yield from _rule(
                    gauge, threshold, expressions.condition(threshold, gauge, places), places
                )
            elif threshold in gauge.by_precedence and (
                threshold.is_alarm or not gauge.has_unread_alarm
            ):
                yield from _rule(gauge, threshold, f"{level} == {threshold.label!r}", places)
            elif threshold in gauge.by_precedence:
                holds = expressions.condition(threshold, gauge, places)
                yield from _rule(
                    gauge, threshold, f"{level} == {UNVERIFIED!r} and ({holds})", places
                )
        if gauge.may_be_unverified:
            yield _unverified(gauge, level)
        yield _indicator(gauge, level)


def _level_name(gauge: Gauge, places: Places) -> str:
    name = f"{gauge.name}_level"
    while any(name in (field.name, field.key) for field in places):
        name += "_"
    return name


def _field(record: Record, field: Field, places: list[EventPath]) -> Iterator[str]:
    about = f"{record.id} {record.title}."
    if not field.is_declared:
        about = f"Named by a condition of {record.id}."
        about += f" It is the field of {field.sibling.record}." if field.sibling else ""
    elif field.default is not None:
        about += f" The dashboard's default, {quote(field.default)}, is never filled in."
    yield table(
        f"[values.{field.name}]",
        **{"from": expressions.source(field, places)},
        unit=excerpt(field.units),
        format=field.format,
        description=excerpt(about),
    )
    if field.may_be_nan:
        yield from _rules(
            field,
            places,
            code="wrong_type",
            severity="error",
            rejects=True,
            when=f"{field.name} != null and not is_number({field.name})",
            message=f"{field.key} must be a number, NaN or null",
        )
    if within := expressions.within_range(field):
        shown = expressions.measure(field)
        promise = within.replace(field.name, field.key, 1)
        yield from _rules(
            field,
            places,
            code="invalid_enum" if field.range.choices else "out_of_range",
            severity="warning",
            when=f"{expressions.has_value(field)} and not ({within})",
            message=f"{field.key} is {{{shown}:json}}, but {record.id} promises {_text(promise)}",
        )


def _rules(
    field: Field | None, places: list[EventPath], *, when: str, message: str, **settings: Any
) -> Iterator[str]:
    """A rule has one path, so a mapped field gets a rule for each of its places."""
    for path, test in (expressions.origins(field, places) if field else {(): ""}).items():
        there = expressions.tidy(f"({when}) and ({test})") if test else when
        yield table("[[rule]]", **settings, path=pointer(path), when=there, message=message)


def _rule(gauge: Gauge, threshold: Threshold, when: str, places: Places) -> Iterator[str]:
    if threshold.rank not in _SEVERITIES:
        return
    fields = [gauge.field(key) for key in threshold.keys]
    shown = ", ".join(f"{x.key} is {{{expressions.measure(x)}}}" for x in fields)
    if threshold.marks_no_value:
        shown = f"{fields[0].key} has no value"
    meaning = f": {threshold.row.meaning}" if threshold.row.meaning else ""
    field = gauge.subject or (fields[0] if len(fields) == 1 else None)
    assert threshold.test
    if field and places[field] and any(isinstance(x, ast.Call) for x in tests_in(threshold.test)):
        field = None  # a place is known by its value, and this row holds without one
    yield from _rules(
        field,
        places[field] if field else [],
        code=_code(gauge, threshold),
        severity=_SEVERITIES[threshold.rank],
        when=when,
        message=shown + _text(f" ({gauge.record.id} {threshold.row.level}){meaning}"),
    )


def _code(gauge: Gauge, threshold: Threshold) -> str:
    return f"{gauge.name}_{threshold.label}"


def _alarms(gauge: Gauge, threshold: Threshold) -> bool:
    """Whether the row became a rule that gives an error or a warning."""
    has_rule = threshold.marks_no_value or threshold in gauge.by_precedence
    return has_rule and threshold.is_alarm


def _unverified(gauge: Gauge, level: str) -> str:
    if gauge.has_unread_alarm:
        row, why = next(x.row for x in gauge.thresholds if x.is_alarm and x.problem), "was not read"
    else:
        row, why = gauge.alarms_on_other_fields[0].row, "needs a field that the message lacks"
    return table(
        "[[rule]]",
        code=f"{gauge.name}_{UNVERIFIED}",
        severity="info",
        once=True,
        when=f"{level} == {UNVERIFIED!r}",
        message=f"{gauge.name} has no level: "
        + _text(f"the {row.level} row of {gauge.record.id} {why} ({row.condition})"),
    )


def _indicator(gauge: Gauge, level: str) -> str:
    record, field = gauge.record, gauge.subject
    levels = {"green": "true"}
    reason = f"{record.id}: the newest value, which no row rates"
    if gauge.by_precedence:
        red = [each.label for each in gauge.by_precedence if each.rank == Rank.CRITICAL]
        non_alarms = [each.label for each in gauge.by_precedence if not each.is_alarm]
        non_alarms += [] if gauge.defines_healthy else ["unrated"]
        levels = {
            "red": f"last({level}) in {red!r}" if red else "",
            "green": f"last({level}) in {non_alarms!r}",
            "otherwise": "amber",
        }
        reason = f"{record.id}: {{last({level})}} at the newest"
        if alarms := [each.label for each in gauge.by_precedence if each.is_alarm]:
            reason += (
                f"; {{count({level} in {alarms!r})}} of {{count({level} != null)}} raised alarms"
            )
    representation, value = _measurement(field) if field else ("enum", f"last({level})")
    if not field and not gauge.by_precedence:
        representation, value = _measurement(record.fields[0])
    if gauge.may_be_unverified:  # neither green, which nothing shows, nor an alarm
        value = f"null if last({level}) == {UNVERIFIED!r} else {value}"
    return table(
        "[[indicator]]",
        name=gauge.name,
        description=excerpt(f"{record.id} {record.title}."),
        representation=representation,
        value=value,
        **levels,
        worst="newest",
        causes=list(
            dict.fromkeys(_code(gauge, each) for each in gauge.thresholds if _alarms(gauge, each))
        ),
        display=f"{{value:{field.format}}}" if field and field.format else "",
        reason=reason,
    )


def _measurement(field: Field) -> tuple[str, str]:
    name, where = field.name, f"where={expressions.has_value(field)}"
    if field.is_numeric or field.kind == "string":
        return "float" if field.is_numeric else "enum", f"last({expressions.measure(field)})"
    if field.kind == "boolean":
        return "binary", f"last(1 if {name} else 0, {where})"
    if field.kind == "any":
        return "enum", f"last('present', {where})"
    return "float", f"last(len({name}), {where})"


def _text(words: str) -> str:
    """A record's own words, as part of a template."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", excerpt(words))
