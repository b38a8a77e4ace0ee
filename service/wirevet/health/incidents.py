"""Opening and closing incidents, and deciding whom to tell. It does no I/O and reads no clock."""

import math
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wirevet.health.muting import NO_MUTES, Mutes, covers
from wirevet.health.readings import Reading
from wirevet.model.health import RANK, Health, Level, worst_level
from wirevet.model.incidents import (
    Announcement,
    Event,
    Incident,
    Notification,
    Observation,
    Resolution,
    TrackedIncident,
)

_DEGRADED: tuple[Level, ...] = ("amber", "red")
_MORE_EVIDENCE_SECONDS = 10


@dataclass(frozen=True)
class Subscription:
    """Which incidents a receiver wants to hear of, and when."""

    receiver: str
    level: Level = "red"
    hold: float = 0
    """How long an incident must have lasted at that level."""
    remind: float = 0
    """The time between reminders; 0 for none."""
    sources: tuple[str | None, ...] = (None,)
    indicators: tuple[str | None, ...] = (None,)

    def wants(self, incident: Incident) -> bool:
        return any(covers(each, incident.source) for each in self.sources) and any(
            covers(each, incident.indicator) for each in self.indicators
        )


class Changes(NamedTuple):
    """What must be committed together."""

    incidents: list[TrackedIncident]
    notifications: list[Notification]


@dataclass
class Review:
    """One replica's comparison of the open incidents with its health, at one moment."""

    now: float
    health: Health
    degraded: Mapping[tuple[str, str], Reading]
    """The amber and red readings, by source and indicator."""
    hold: float
    """How long an incident must stay below a level to be rid of it."""
    subscriptions: Sequence[Subscription] = ()
    mutes: Mutes = NO_MUTES
    replica: str = ""
    peers: Collection[str] = ()
    """The other replicas that are running."""
    next_due: float = field(default=math.inf, init=False)
    """After `changes`: until when time alone changes nothing more."""

    def changes(self, open_incidents: Iterable[TrackedIncident]) -> Changes:
        changes = Changes([], [])
        pairs = [(each, each) for each in open_incidents]
        known = {each.incident.key for each, _ in pairs}
        new = [(None, self._open(*key)) for key in self.degraded if key not in known]
        for before, tracked in (*pairs, *new):
            tracked = self._settle(self._observe(tracked))
            if notifications := list(self._notifications(tracked)):
                told = Announcement(tracked.incident.level, self.now)
                announced = tracked.announced | {each.receiver: told for each in notifications}
                tracked = replace(tracked, announced=announced)
            if tracked is not before:
                changes.incidents.append(tracked)
                changes.notifications.extend(notifications)
        return changes

    def _open(self, source: str, indicator: str) -> TrackedIncident:
        reading = self.degraded[source, indicator]
        seen = _observation(reading, min(reading.since or self.now, self.now))
        incident = Incident(secrets.token_hex(6), source, indicator, seen.level, seen, seen)
        return TrackedIncident(incident, self.replica)

    def _observe(self, tracked: TrackedIncident) -> TrackedIncident:
        """Replicas can differ: one lags, has other contracts, or is itself failing."""
        incident = tracked.incident
        reading = self.degraded.get(incident.key)
        seen = [each for each in _DEGRADED if reading and RANK[each] <= RANK[reading.level]]
        recorded = list(filter(tracked.is_at, _DEGRADED))
        if tracked.witness in self.peers and len(seen) <= len(recorded):
            return tracked
        if reading and self._is_worse(reading, incident.worst):
            incident = replace(incident, worst=_observation(reading, self.now))
        if seen == recorded and incident is tracked.incident:
            is_adopted = seen and tracked.witness != self.replica
            return replace(tracked, witness=self.replica) if is_adopted else tracked
        reached = dict.fromkeys(seen, self.now) | tracked.reached
        left = {each: tracked.left.get(each, self.now) for each in reached if each not in seen}
        incident = replace(incident, level=worst_level(reached), recovering_since=left.get("amber"))
        return replace(tracked, incident=incident, witness=self.replica, reached=reached, left=left)

    def _is_worse(self, reading: Reading, worst: Observation) -> bool:
        if reading.level != worst.level:
            return RANK[reading.level] > RANK[worst.level]
        new, old = reading.value, worst.value
        if isinstance(new, int | float) and isinstance(old, int | float) and new != old:
            return reading.worst == ("highest" if new > old else "lowest")
        more, fewer = (sum(cause.count for cause in each.causes) for each in (reading, worst))
        return more > fewer and self._has_passed(_MORE_EVIDENCE_SECONDS, worst.at)

    def _settle(self, tracked: TrackedIncident) -> TrackedIncident:
        """Drops the levels that it has stayed below for the hold time, and closes it with none."""
        over = {level for level, at in tracked.left.items() if self._has_passed(self.hold, at)}
        if not over:
            return tracked
        if "amber" in over:
            return closed(tracked, self._resolution(tracked.incident), self.now)
        reached, left = (
            {level: at for level, at in each.items() if level not in over}
            for each in (tracked.reached, tracked.left)
        )
        incident = replace(tracked.incident, level=worst_level(reached))
        return replace(tracked, incident=incident, reached=reached, left=left)

    def _resolution(self, incident: Incident) -> Resolution:
        indicator = self.health.indicators.get(incident.indicator)
        if not indicator or incident.source not in indicator.sources:
            return "cleared"
        return "recovered" if indicator.sources[incident.source].level == "green" else "no_data"

    def _notifications(self, tracked: TrackedIncident) -> Iterator[Notification]:
        incident = tracked.incident
        if incident.closed_at is not None:
            yield from resolutions(tracked)  # even if it is muted: the queue holds them back
        elif not self.mutes.covering(*incident.key):
            for each in self.subscriptions:
                told = tracked.announced.get(each.receiver)
                if event := self._event(tracked, each, told):
                    yield _notification(each.receiver, event, self.now, incident, told)

    def _event(
        self, tracked: TrackedIncident, wanted: Subscription, told: Announcement | None
    ) -> Event | None:
        level = tracked.incident.level
        if told and RANK[level] < RANK[told.level]:
            return "incident.changed"
        if not (tracked.is_at(wanted.level) and wanted.wants(tracked.incident)):
            return None
        if told is None:
            is_due = self._has_passed(wanted.hold, tracked.reached[wanted.level])
            return "incident.opened" if is_due else None
        if level != told.level:
            is_due = tracked.is_at(level) and self._has_passed(wanted.hold, tracked.reached[level])
        else:
            is_due = wanted.remind > 0 and self._has_passed(wanted.remind, told.at)
        return "incident.changed" if is_due else None

    def _has_passed(self, seconds: float, since: float) -> bool:
        # abs: a clock that was set back must not hold everything up until it catches up.
        if abs(self.now - since) >= seconds:
            return True
        self.next_due = min(self.next_due, since + seconds)
        return False


def closed(tracked: TrackedIncident, resolution: Resolution, now: float) -> TrackedIncident:
    incident = tracked.incident
    at, level = max(now, incident.opening.at), incident.worst.level
    incident = replace(incident, level=level, closed_at=at, resolution=resolution)
    return replace(tracked, incident=incident)


def resolutions(tracked: TrackedIncident) -> Iterator[Notification]:
    """For every receiver that has heard of the closed incident."""
    incident = tracked.incident
    assert incident.closed_at is not None
    for receiver, told in tracked.announced.items():
        yield _notification(receiver, "incident.resolved", incident.closed_at, incident, told)


def _notification(
    receiver: str, event: Event, now: float, incident: Incident, told: Announcement | None
) -> Notification:
    before = told.level if told else None
    return Notification(f"msg_{secrets.token_hex(12)}", receiver, event, now, incident, before)


def _observation(reading: Reading, at: float) -> Observation:
    texts = reading.display, reading.reason
    return Observation(at, reading.level, reading.value, *texts, reading.causes)
