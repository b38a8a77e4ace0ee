"""Combining the readings of all sources into one health object."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wirevet.health.policy import CLOCK_SKEW_SECONDS, Policy
from wirevet.health.readings import Reading
from wirevet.model.health import Health, IndicatorHealth, SourceHealth, is_degraded, worst_level
from wirevet.text.times import timestamp


class SourceReadings(NamedTuple):
    last_seen: float
    readings: list[Reading]
    writer: int | None = None
    """The id of the process that is still updating these readings, if they are not final."""

    def unconfirmed(self, reason: str) -> "SourceReadings":
        return SourceReadings(self.last_seen, [each.unconfirmed(reason) for each in self.readings])


def worst_of(readings: Iterable[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.badness)


def overview(
    sources: Mapping[str, SourceReadings], presence: dict[str, Reading] | None = None
) -> Health:
    by_indicator: dict[str, dict[str, Reading]] = {}
    for source in sorted(sources):
        for reading in sources[source].readings:
            by_indicator.setdefault(reading.indicator, {})[source] = reading
    if presence:
        by_indicator["source_presence"] = presence
    indicators = {name: _indicator(by_indicator[name]) for name in sorted(by_indicator)}
    times = [
        reading.at for each in by_indicator.values() for reading in each.values() if reading.at
    ]
    level = worst_level(each.level for each in indicators.values())
    return Health(level, int(max(times)) if times else None, indicators)


def _indicator(by_source: dict[str, Reading]) -> IndicatorHealth:
    source, reading = max(by_source.items(), key=lambda each: each[1].badness)
    return IndicatorHealth(
        representation=reading.representation,
        value=reading.value,
        level=reading.level,
        updated_at=_whole(reading.at),
        source=source,
        samples=reading.samples,
        reason=reading.reason,
        display=reading.display,
        color=reading.color,
        checker=reading.checker,
        sources={name: _source(each) for name, each in by_source.items()},
        since=_whole(reading.since),
        causes=reading.causes,
    )


def _source(each: Reading) -> SourceHealth:
    if not is_degraded(each.level):
        return SourceHealth(each.value, each.level)
    return SourceHealth(each.value, each.level, _whole(each.since), each.reason, each.causes)


def _whole(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds)


def presence(
    sources: Mapping[str, SourceReadings], policy: Policy, since: float, now: float
) -> dict[str, Reading]:
    """A reading for each expected source. One that was never seen is absent from `since`."""
    readings = {}
    for name, source in sorted(policy.sources.items()):
        if source.expected_within is None:
            continue
        seen = sources[name].last_seen if name in sources else None
        limit = f"expected every {source.expected_within:g} s"
        kind = ("source_presence", "binary", "lowest")
        if now - (seen or since) > source.expected_within:
            reason = f"{limit}, " + (f"silent since {timestamp(seen)}" if seen else "never seen")
            readings[name] = Reading(*kind, 0, "red", seen, int(bool(seen)), reason, "absent")
        elif (seen or since) - now > max(source.expected_within, CLOCK_SKEW_SECONDS):
            # Its absence would go unnoticed until the clock caught up.
            reason = f"{limit}, but timed from {timestamp(seen or since)}: a clock is or was wrong"
            readings[name] = Reading(*kind, None, "amber", None, 0, reason, "uncertain")
        elif seen and any(each.level != "unknown" for each in sources[name].readings):
            readings[name] = Reading(*kind, 1, "green", seen, 1, limit, "present")
        else:  # with nothing measured, mere presence must not turn health green
            readings[name] = Reading(*kind, None, "unknown", None, 0, f"{limit}, no data yet", "")
    return readings
