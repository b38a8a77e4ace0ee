"""Combining the readings of all sources into one health object."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wirevet.health.policy import Policy
from wirevet.health.readings import Reading
from wirevet.model.health import RANK, Health, IndicatorHealth, SourceHealth, worst_level
from wirevet.text.times import timestamp


class SourceReadings(NamedTuple):
    last_seen: float
    readings: list[Reading]
    writer: int | None = None
    """The id of the process that is still updating these readings, if they are not final."""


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
        updated_at=None if reading.at is None else int(reading.at),
        source=source,
        samples=reading.samples,
        reason=reading.reason,
        display=reading.display,
        color=reading.color,
        checker=reading.checker,
        sources={name: SourceHealth(each.value, each.level) for name, each in by_source.items()},
    )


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
        elif seen and any(each.level != "unknown" for each in sources[name].readings):
            readings[name] = Reading(*kind, 1, "green", seen, 1, limit, "present")
        else:  # with nothing measured, mere presence must not turn health green
            readings[name] = Reading(*kind, None, "unknown", None, 0, f"{limit}, no data yet", "")
    return readings


def worst_of_each(healths: list[Health]) -> Health:
    """Several inputs' health as one: each indicator where it is worst, else where it is newest."""

    def badness(indicator: IndicatorHealth) -> tuple[int, float]:
        is_ratio = indicator.representation == "float_0_1" and indicator.level != "green"
        return RANK[indicator.level], -float(indicator.value or 0) if is_ratio else 0

    names = sorted({name for health in healths for name in health.indicators})
    newest_first = [health.indicators for health in reversed(healths)]
    return Health(
        worst_level(health.level for health in healths),
        max(filter(None, (health.updated_at for health in healths)), default=None),
        {
            name: max((each[name] for each in newest_first if name in each), key=badness)
            for name in names
        },
    )
