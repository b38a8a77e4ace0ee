"""Health: the level of each indicator, and of the whole."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from wirevet.text.times import seconds_of, timestamp

Level = Literal["green", "amber", "red", "unknown"]
Value = float | str | None

RANK: dict[Level, int] = {"unknown": 0, "green": 1, "amber": 2, "red": 3}


def worst_level(levels: Iterable[Level]) -> Level:
    return max(levels, key=RANK.__getitem__, default="unknown")


def is_degraded(level: Level) -> bool:
    return level in ("amber", "red")


def value_badness(value: Value, worst: str) -> float:
    """Of two values at one level, the greater by this is the worse. `worst` is the bad end."""
    if not isinstance(value, int | float) or worst == "newest":
        return 0
    return value if worst == "highest" else -value


@dataclass(frozen=True, slots=True)
class Cause:
    """The findings of one code and path that are behind an amber or red."""

    code: str
    path: str
    count: int
    message: str
    """That of one of them."""

    def __str__(self) -> str:
        return f"{self.code}{f' at {self.path}' if self.path else ''} × {self.count:,}"  # noqa: RUF001


class SourceHealth(NamedTuple):
    """One source's part in an indicator. Only an amber or red says since when and why."""

    value: Value
    level: Level
    since: int | None = None
    reason: str = ""
    causes: tuple[Cause, ...] = ()
    muted: bool = False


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
    since: int | None = None
    """When the source reached this level, in seconds since the epoch."""
    causes: tuple[Cause, ...] = ()
    """The commonest first. Only an amber or red has any."""
    muted: bool = False
    worst: str = field(default="lowest", compare=False)
    """Which end of its values is bad. It is not part of the JSON."""

    @property
    def unmuted_level(self) -> Level:
        """What it adds to the overall level."""
        if not self.muted:
            return self.level
        return worst_level(each.level for each in self.sources.values() if not each.muted)

    def as_unknown(self, reason: str) -> Self:
        sources = dict.fromkeys(self.sources, SourceHealth(None, "unknown"))
        unknown = replace(self, value=None, level="unknown", reason=reason, display="")
        return replace(unknown, sources=sources, since=None, causes=())

    def to_dict(self) -> dict[str, Any]:
        details = {
            name: {"reason": each.reason, **_explanation(each)}
            for name, each in self.sources.items()
            if is_degraded(each.level) or each.muted
        }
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
            **_explanation(self),
            "sources": {
                name: {"value": each.value, "level": each.level}
                for name, each in self.sources.items()
            },
            **({"source_details": details} if details else {}),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        details = record.get("source_details", {})
        return cls(
            representation=record["representation"],
            value=record["value"],
            level=_level(record),
            updated_at=_time(record["updated_at"]),
            source=record["source"],
            samples=record["samples"],
            reason=record["reason"],
            display=record["display"],
            color=record.get("color", ""),
            checker=record.get("checker", ""),
            sources={
                name: _source(each | details.get(name, {}))
                for name, each in record["sources"].items()
            },
            since=_time(record.get("since")),
            causes=read_causes(record),
            muted=record.get("muted", False),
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

    def worst_first(self) -> list[tuple[str, IndicatorHealth]]:
        """Those without data come last, and muted ones after the others that are degraded."""

        def order(named: tuple[str, IndicatorHealth]) -> tuple[bool, int]:
            each = named[1]
            return each.muted or not is_degraded(each.level), -RANK[each.level]

        return sorted(self.indicators.items(), key=order)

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
        updated_at = _time(record["updated_at"])
        return cls(_level(record), updated_at, indicators, record.get("reason", ""))


def _explanation(of: IndicatorHealth | SourceHealth) -> dict[str, Any]:
    causes = list(map(asdict, of.causes))
    return {"since": timestamp(of.since), "muted": of.muted, "causes": causes}


def _source(record: Mapping[str, Any]) -> SourceHealth:
    explanation = _time(record.get("since")), record.get("reason", ""), read_causes(record)
    return SourceHealth(record["value"], _level(record), *explanation, record.get("muted", False))


def read_causes(record: Mapping[str, Any]) -> tuple[Cause, ...]:
    return tuple(
        Cause(each["code"], each["path"], each["count"], each["message"])
        for each in record.get("causes", ())
    )


def _level(record: Mapping[str, Any]) -> Level:
    level: Level = record["level"]
    if level not in RANK:
        raise ValueError(f"{level!r} is not a level")
    return level


def _time(text: str | None) -> int | None:
    return int(seconds_of(text)) if text else None
