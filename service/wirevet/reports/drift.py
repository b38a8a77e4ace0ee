"""Rendering drift as text."""

from typing import Any

from wirevet.health.drift.inputs import InputDrift
from wirevet.model.drift import Change
from wirevet.reports.styling import Painter, plural
from wirevet.text.quoting import excerpt, printable
from wirevet.text.times import timestamp

_SHOWN = 50


def render_inputs(drift: InputDrift, paint: Painter) -> str:
    lines = _changes(drift.changes, paint)
    if drift.unconfirmed:
        lines.append("Too few messages to tell these from chance:")
        lines += _changes(drift.unconfirmed, paint, "  ")
    old, new = drift.messages
    what = "accepted messages" if drift.accepted_only else "messages"
    what += f" of {drift.contract}" if drift.contract else " that no contract recognises"
    if drift.contract and not drift.accepted_only:
        what += ", rejected and ignored ones included, since few are accepted"
    lines.append(f"{_count(drift.changes, paint)} between {old:,} and {new:,} {what}")
    return "\n".join(lines)


def render_live(report: dict[str, Any], paint: Painter) -> str:
    changes, watched = list(map(Change.from_dict, report["changes"])), report["watched"]
    if not watched:
        return "Nothing to compare yet: the service has profiled no accepted message"
    samples = plural(sum(each["samples"] for each in watched), "sampled message")
    sources = plural(len({each["source"] for each in watched}), "source")
    omitted = f", and {report['changes_omitted']:,} more," if report["changes_omitted"] else ""
    last = f"{_count(changes, paint)}{omitted} in {samples} of {sources}"
    if any(each.level == "amber" for each in changes):
        last += ". If one is intended, --accept makes it the baseline."
    return "\n".join([*_by_origin(changes, paint), last])


def render_accepted(accepted: list[dict[str, Any]], paint: Painter) -> str:
    lines = _by_origin(list(map(Change.from_dict, accepted)), paint)
    return "\n".join([*lines, f"Accepted {plural(len(accepted), 'change')} as the baseline"])


def _by_origin(changes: list[Change], paint: Painter) -> list[str]:
    origins: dict[str, list[Change]] = {}
    for each in changes:
        release = f", release {each.release}" if each.release else ""
        baseline = f"release {each.baseline}" if each.baseline else "its earlier traffic"
        origin = f"{each.source}{release}, {each.contract}, against {baseline}"
        origins.setdefault(printable(origin), []).append(each)
    return [
        line
        for origin, each in origins.items()
        for line in (paint(origin, bold=True), *_changes(each, paint, "  "))
    ]


def _since(change: Change, paint: Painter) -> str:
    if change.source is None:
        return ""
    level = paint("amber ", "amber") if change.level == "amber" else ""
    return f"; {level}since {timestamp(change.since)}"


def _count(changes: list[Change], paint: Painter) -> str:
    return paint(plural(len(changes), "change") if changes else "No drift", bold=True)


def _changes(changes: list[Change], paint: Painter, indent: str = "") -> list[str]:
    lines = [
        f"{indent}{paint(each.kind.ljust(13), 'warning' if each.loss else 'info')}  "
        f"{excerpt(each.path, 120) or '(the message)'}: {excerpt(each.message, 400)}"
        f"{_since(each, paint)}"
        for each in changes[:_SHOWN]
    ]
    if len(changes) > _SHOWN:
        lines.append(f"{indent}and {len(changes) - _SHOWN:,} more; --format json lists them")
    return lines
