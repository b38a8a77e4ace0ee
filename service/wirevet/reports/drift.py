"""Rendering drift as text."""

from wirevet.health.drift.inputs import InputDrift
from wirevet.model.drift import Change
from wirevet.reports.styling import Painter, plural
from wirevet.text.quoting import excerpt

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


def _count(changes: list[Change], paint: Painter) -> str:
    return paint(plural(len(changes), "change") if changes else "No drift", bold=True)


def _changes(changes: list[Change], paint: Painter, indent: str = "") -> list[str]:
    lines = [
        f"{indent}{paint(each.kind.ljust(13), 'warning' if each.loss else 'info')}  "
        f"{excerpt(each.path, 120) or '(the message)'}: {excerpt(each.message, 400)}"
        for each in changes[:_SHOWN]
    ]
    if len(changes) > _SHOWN:
        lines.append(f"{indent}and {len(changes) - _SHOWN:,} more; --format json lists them")
    return lines
