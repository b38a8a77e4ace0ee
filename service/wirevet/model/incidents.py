"""Incidents, mutes, and the notifications that tell of incidents. Their JSON keys are public."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from wirevet.model.health import Cause, Level, Value, read_causes
from wirevet.text.times import seconds_of, timestamp

Resolution = Literal["recovered", "cleared", "no_data", "forgotten"]
"""The indicator is green; is no longer shown; is unknown; or its source was forgotten."""
Event = Literal["incident.opened", "incident.changed", "incident.resolved"]


@dataclass(frozen=True, slots=True)
class Observation:
    """An amber or red reading, as it was at one time."""

    at: float
    level: Level
    value: Value
    display: str
    reason: str
    causes: tuple[Cause, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"at": timestamp(self.at), "causes": list(map(asdict, self.causes))}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        texts = record["display"], record["reason"]
        at = seconds_of(record["at"])
        return cls(at, record["level"], record["value"], *texts, read_causes(record))


@dataclass(frozen=True, slots=True)
class Incident:
    """A period in which one source's indicator was amber or red, with any short breaks."""

    id: str
    source: str
    indicator: str
    level: Level
    """While it is open, the worst level within the hold time. Once closed, the worst of all."""
    opening: Observation
    worst: Observation
    recovering_since: float | None = None
    """Since when it has been neither amber nor red."""
    closed_at: float | None = None
    resolution: Resolution | None = None
    muted: bool = False
    """Set when it is listed, and only of an open incident."""

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.indicator

    def to_dict(self) -> dict[str, Any]:
        opening = self.opening.to_dict()
        return {
            "id": self.id,
            "source": self.source,
            "indicator": self.indicator,
            "level": self.level,
            "opened_at": opening["at"],
            "opened_level": opening["level"],
            "closed_at": timestamp(self.closed_at),
            **{key: opening[key] for key in ("value", "display", "reason", "causes")},
            "worst": self.worst.to_dict(),
            "recovering_since": timestamp(self.recovering_since),
            "resolution": self.resolution,
            "muted": self.muted,
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        opening = {**record, "at": record["opened_at"], "level": record["opened_level"]}
        return cls(
            id=record["id"],
            source=record["source"],
            indicator=record["indicator"],
            level=record["level"],
            opening=Observation.from_dict(opening),
            worst=Observation.from_dict(record["worst"]),
            recovering_since=record["recovering_since"] and seconds_of(record["recovering_since"]),
            closed_at=record["closed_at"] and seconds_of(record["closed_at"]),
            resolution=record["resolution"],
            muted=record["muted"],
        )


@dataclass(frozen=True, slots=True)
class Announcement:
    """What a receiver was last told of an incident."""

    level: Level
    at: float


@dataclass(frozen=True, slots=True)
class TrackedIncident:
    """An incident, with what it takes to follow it across restarts and replicas."""

    incident: Incident
    witness: str
    """The replica that saw it worst. While that one lives, no other may call it better."""
    reached: dict[Level, float] = field(default_factory=dict)
    """When it came to be at least amber, and at least red. A level goes after the hold time."""
    left: dict[Level, float] = field(default_factory=dict)
    """When it fell below each level in `reached`, if it is below that now."""
    announced: dict[str, Announcement] = field(default_factory=dict)
    """By receiver."""

    def is_at(self, level: Level) -> bool:
        return level in self.reached and level not in self.left


@dataclass(frozen=True, slots=True)
class Notification:
    """One thing to tell one receiver."""

    id: str
    """The same in every attempt, so that a receiver can drop a repeat."""
    receiver: str
    event: Event
    at: float
    incident: Incident
    previous_level: Level | None = None
    """What the receiver was told before."""
    is_test: bool = False

    @property
    def is_reminder(self) -> bool:
        return self.event == "incident.changed" and self.previous_level == self.incident.level


@dataclass(frozen=True, slots=True)
class Mute:
    """`source` and `indicator` are names or patterns. None covers all."""

    id: str
    source: str | None
    indicator: str | None
    reason: str
    created_at: float
    expires_at: float

    def to_dict(self) -> dict[str, Any]:
        times = {"created_at": timestamp(self.created_at), "expires_at": timestamp(self.expires_at)}
        return asdict(self) | times

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        times = seconds_of(record["created_at"]), seconds_of(record["expires_at"])
        return cls(record["id"], record["source"], record["indicator"], record["reason"], *times)
