"""Health: the level of each indicator, and of the whole."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from wirevet.text.times import seconds_of, timestamp

Level = Literal["green", "amber", "red", "unknown"]
Value = float | str | None

RANK: dict[Level, int] = {"unknown": 0, "green": 1, "amber": 2, "red": 3}


def worst_level(levels: Iterable[Level]) -> Level:
    return max(levels, key=RANK.__getitem__, default="unknown")


def is_degraded(level: Level) -> bool:
    return level in ("amber", "red")


class SourceHealth(NamedTuple):
    """One source's part in an indicator."""

    value: Value
    level: Level


@dataclass(frozen=True, slots=True, kw_only=True)
class IndicatorHealth:
    """One indicator over all sources. Every field but `sources` is that of the worst source."""

    representation: str
    value: Value
    level: Level
    updated_at: int | None
    """When its newest data arrived, in seconds since the epoch."""
    source: str
    samples: int
    reason: str
    display: str
    color: str = ""
    checker: str = ""
    sources: Mapping[str, SourceHealth] = field(default_factory=dict)

    def as_unknown(self, reason: str) -> Self:
        sources = dict.fromkeys(self.sources, SourceHealth(None, "unknown"))
        return replace(
            self, value=None, level="unknown", reason=reason, display="", sources=sources
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "representation": self.representation,
            "value": self.value,
            "level": self.level,
            "updated_at": timestamp(self.updated_at),
            "source": self.source,
            "samples": self.samples,
            "reason": self.reason,
            "display": self.display,
            **({"color": self.color} if self.color else {}),
            **({"checker": self.checker} if self.checker else {}),
            "sources": {
                name: {"value": value, "level": level}
                for name, (value, level) in self.sources.items()
            },
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            representation=record["representation"],
            value=record["value"],
            level=_level(record),
            updated_at=_updated_at(record),
            source=record["source"],
            samples=record["samples"],
            reason=record["reason"],
            display=record["display"],
            color=record.get("color", ""),
            checker=record.get("checker", ""),
            sources={
                name: SourceHealth(each["value"], _level(each))
                for name, each in record["sources"].items()
            },
        )


@dataclass(frozen=True, slots=True)
class Health:
    """What a doctor is told: every indicator, and the worst of their levels.

    Reports, the sink, gRPC, HTTP and metrics all start from this. `to_dict` and `from_dict` are
    the only way to and from its JSON, whose keys are public. `Health()` stands for no data.
    """

    level: Level = "unknown"
    updated_at: int | None = None
    """When the newest data of any indicator arrived, in seconds since the epoch."""
    indicators: Mapping[str, IndicatorHealth] = field(default_factory=dict)
    reason: str = ""
    """Why the level is unknown, if the cause is not a lack of data."""

    def as_unknown(self, reason: str) -> "Health":
        """The same indicators without their values, for when these may be out of date."""
        indicators = {name: each.as_unknown(reason) for name, each in self.indicators.items()}
        return Health("unknown", self.updated_at, indicators, reason)

    def to_dict(self) -> dict[str, Any]:
        return {
            "level": self.level,
            "updated_at": timestamp(self.updated_at),
            "indicators": {name: each.to_dict() for name, each in self.indicators.items()},
            **({"reason": self.reason} if self.reason else {}),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """Other keys are ignored. A malformed record raises LookupError, TypeError or the like."""
        indicators = {
            name: IndicatorHealth.from_dict(each) for name, each in record["indicators"].items()
        }
        return cls(_level(record), _updated_at(record), indicators, record.get("reason", ""))


def _level(record: Mapping[str, Any]) -> Level:
    level: Level = record["level"]
    if level not in RANK:
        raise ValueError(f"{level!r} is not a level")
    return level


def _updated_at(record: Mapping[str, Any]) -> int | None:
    return int(seconds_of(record["updated_at"])) if record["updated_at"] else None
