"""Incidents and mutes as text, for terminals and notifications."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wirevet.model.incidents import Incident, Mute, Observation
from wirevet.reports.styling import Painter
from wirevet.text.durations import duration_text
from wirevet.text.quoting import printable
from wirevet.text.times import timestamp

_RESOLUTIONS = {
    "recovered": "is green again",
    "cleared": "is no longer reported",
    "no_data": "has no data any more",
    "forgotten": "was forgotten with its source",
}


def headline(incident: Incident) -> str:
    subject = f"{printable(incident.source)}: {printable(incident.indicator)}"
    if incident.resolution:
        ending = _RESOLUTIONS.get(incident.resolution, "is over")
        return f"{subject} {ending}, after {_length(incident, 0)} (worst: {incident.level})"
    if incident.level != incident.worst.level:
        return f"{subject} is down to {incident.level}, from {incident.worst.level}"
    return f"{subject} is {incident.level}"


def explanation(incident: Incident) -> Iterator[str]:
    """How it opened, and how it was at its worst if that is different."""
    opening, worst = incident.opening, incident.worst
    yield from _observed("since", opening)
    if replace(worst, at=opening.at) != opening:
        yield from _observed("worst", worst)


def scope(mute: Mute) -> str:
    indicator = printable(mute.indicator or "every indicator")
    return f"{indicator} of {printable(mute.source or 'every source')}"


def mute_line(mute: Mute, now: float) -> str:
    until = f"until {timestamp(mute.expires_at)} ({duration_text(mute.expires_at - now)} more)"
    return f"{mute.id}  {scope(mute)}, {until}: {printable(mute.reason)}"


def incident_report(
    incidents: Sequence[Incident], mutes: Sequence[Mute], paint: Painter, now: float
) -> str:
    """A closed incident takes one line, unless it is the only one."""
    lines = []
    for each in incidents:
        level = f"{each.level:5}" if each.resolution else paint(f"{each.level:5}", each.level)
        subject = f"{printable(each.source)}: {printable(each.indicator)}"
        lines.append(f"{each.id}  {level}  {subject}  {paint.dim(_status(each, now))}")
        if not each.resolution or len(incidents) == 1:
            lines += [f"    {line}" for line in explanation(each)]
    if mutes:
        lines += ["", "Mutes:", *(mute_line(each, now) for each in mutes)]
    return "".join(f"{line}\n" for line in lines)


def _status(incident: Incident, now: float) -> str:
    if incident.resolution:
        ending = incident.resolution.replace("_", " ")
        return f"{timestamp(incident.opening.at)} for {_length(incident, now)}, closed: {ending}"
    parts = [f"open for {duration_text(now - incident.opening.at)}"]
    if incident.recovering_since:
        parts.append(f"recovering for {duration_text(now - incident.recovering_since)}")
    return ", ".join(parts + ["muted"] * incident.muted)


def _length(incident: Incident, now: float) -> str:
    """Without the hold time at its end."""
    end = incident.recovering_since or incident.closed_at or now
    return duration_text(int(end) - int(incident.opening.at))


def _observed(label: str, seen: Observation) -> Iterator[str]:
    value = seen.display or ("" if seen.value is None else str(seen.value))
    reading = ", ".join(filter(None, [seen.level, value, seen.reason]))
    yield printable(f"{label} {timestamp(seen.at)}: {reading}")
    for cause in seen.causes:
        yield printable(f"  {cause}: {cause.message}")
