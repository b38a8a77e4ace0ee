"""The health of all sources together, as the JSON object that doctors read."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from wirevet.health.policy import Policy
from wirevet.health.readings import RANK, Reading

Health = dict[str, Any]


class SourceReadings(NamedTuple):
    last_seen: float
    readings: list[Reading]
    writer: int | None = None
    """The process that is still at work on these figures, if they are not final."""


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def worst_of(readings: Iterable[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.badness)


def overview(
    figures: dict[str, SourceReadings], presence: dict[str, Reading] | None = None
) -> Health:
    by_indicator: dict[str, dict[str, Reading]] = {}
    for source in sorted(figures):
        for reading in figures[source].readings:
            by_indicator.setdefault(reading.indicator, {})[source] = reading
    if presence:
        by_indicator["source_presence"] = presence
    indicators = {name: _indicator(by_indicator[name]) for name in sorted(by_indicator)}
    levels = [each["level"] for each in indicators.values()]
    times = [
        reading.at for each in by_indicator.values() for reading in each.values() if reading.at
    ]
    return {
        "level": max(levels, key=RANK.__getitem__, default="unknown"),
        "updated_at": timestamp(max(times, default=None)),
        "indicators": indicators,
    }


def _indicator(by_source: dict[str, Reading]) -> dict[str, Any]:
    source, reading = max(by_source.items(), key=lambda each: each[1].badness)
    return {
        "representation": reading.representation,
        "value": reading.value,
        "level": reading.level,
        "updated_at": timestamp(reading.at),
        "source": source,
        "samples": reading.samples,
        "reason": reading.reason,
        "display": reading.display,
        **({"color": reading.color} if reading.color else {}),
        **({"checker": reading.checker} if reading.checker else {}),
        "sources": {
            name: {"value": each.value, "level": each.level} for name, each in by_source.items()
        },
    }


def presence(
    figures: dict[str, SourceReadings], policy: Policy, since: float, now: float
) -> dict[str, Reading]:
    """A reading for each expected source. One that was never seen is absent from `since`."""
    readings = {}
    for name, source in sorted(policy.sources.items()):
        if source.expected_within is None:
            continue
        seen = figures[name].last_seen if name in figures else None
        limit = f"expected every {source.expected_within:g} s"
        kind = ("source_presence", "binary", "lowest")
        if now - (seen or since) > source.expected_within:
            reason = f"{limit}, " + (f"silent since {timestamp(seen)}" if seen else "never seen")
            readings[name] = Reading(*kind, 0, "red", seen, int(bool(seen)), reason, "absent")
        elif seen and any(each.level != "unknown" for each in figures[name].readings):
            readings[name] = Reading(*kind, 1, "green", seen, 1, limit, "present")
        else:  # being there is not health: with nothing measured, the light must not turn green
            readings[name] = Reading(*kind, None, "unknown", None, 0, f"{limit}, no data yet", "")
    return readings


def unknown(health: Health, reason: str) -> Health:
    """What is left of `health` when nobody vouches for it any more."""
    blank = {"value": None, "level": "unknown"}
    indicators = {
        name: each
        | blank
        | {"reason": reason, "display": "", "sources": dict.fromkeys(each["sources"], blank)}
        for name, each in health["indicators"].items()
    }
    return {
        "level": "unknown",
        "updated_at": health["updated_at"],
        "indicators": indicators,
        "reason": reason,
    }


def worst_of_each(healths: list[Health]) -> Health:
    """Several inputs' health as one: each indicator where it is worst, else where it is newest."""

    def badness(indicator: dict[str, Any]) -> tuple[int, float]:
        is_ratio = indicator["representation"] == "float_0_1" and indicator["level"] != "green"
        return RANK[indicator["level"]], -(indicator["value"] or 0) if is_ratio else 0

    names = sorted({name for health in healths for name in health["indicators"]})
    newest_first = [health["indicators"] for health in reversed(healths)]
    return {
        "level": max((health["level"] for health in healths), key=RANK.__getitem__),
        "updated_at": max(filter(None, (health["updated_at"] for health in healths)), default=None),
        "indicators": {
            name: max((each[name] for each in newest_first if name in each), key=badness)
            for name in names
        },
    }
