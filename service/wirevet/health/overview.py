"""Combining the readings of all sources into one health object."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from wirevet._memo import MemoByName
from wirevet.health.muting import NO_MUTES, Mutes, precedence
from wirevet.health.policy import CLOCK_SKEW_SECONDS, Policy, matches
from wirevet.health.readings import Reading
from wirevet.model.health import (
    Cause,
    Health,
    IndicatorHealth,
    Level,
    SourceHealth,
    Value,
    is_degraded,
    worst_level,
)
from wirevet.text.times import timestamp


class SourceReadings(NamedTuple):
    last_seen: float
    readings: list[Reading]
    writer: int | None = None
    """The id of the process that is still updating these readings, if they are not final."""
    judged_at: float = 0
    returned_at: float = 0
    """These two are as in `Source`."""

    def unconfirmed(self, reason: str) -> "SourceReadings":
        return self._replace(
            readings=[each.unconfirmed(reason) for each in self.readings], writer=None
        )


class IndicatorMemo(MemoByName[tuple[dict[str, Reading], Mutes], IndicatorHealth]):
    def __init__(self) -> None:
        super().__init__(lambda each: _indicator(*each))


def worst_of(readings: Iterable[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.badness)


def overview(
    sources: Mapping[str, SourceReadings],
    presence: dict[str, Reading] | None = None,
    mutes: Mutes = NO_MUTES,
    memo: IndicatorMemo | None = None,
) -> Health:
    """With the same `memo` as before, an indicator that has not changed is the same object."""
    by_indicator: dict[str, dict[str, Reading]] = {}
    for source in sorted(sources):
        for reading in sources[source].readings:
            by_indicator.setdefault(reading.indicator, {})[source] = reading
    if presence:
        by_indicator["source_presence"] = presence
    inputs = {name: (by_indicator[name], mutes) for name in sorted(by_indicator)}
    indicators = (memo or IndicatorMemo())(inputs)
    times = [
        reading.at for each in by_indicator.values() for reading in each.values() if reading.at
    ]
    level = worst_level(each.unmuted_level for each in indicators.values())
    return Health(level, int(max(times)) if times else None, indicators)


def degraded_readings(
    sources: Mapping[str, SourceReadings], presence: Mapping[str, Reading]
) -> dict[tuple[str, str], Reading]:
    """The amber and red ones, by source and indicator."""
    every = ((name, each) for name, source in sources.items() for each in source.readings)
    return {
        (name, each.indicator): each
        for name, each in chain(every, presence.items())
        if is_degraded(each.level)
    }


def _indicator(by_source: dict[str, Reading], mutes: Mutes) -> IndicatorHealth:
    muted = {name for name, each in by_source.items() if mutes.covering(name, each.indicator)}
    source = max(by_source, key=lambda name: _concern(by_source[name], name in muted))
    reading = by_source[source]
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
        sources={name: _source(each, name in muted) for name, each in by_source.items()},
        since=_whole(reading.since),
        causes=reading.causes,
        muted=source in muted,
        worst=reading.worst,
    )


def _concern(reading: Reading, is_muted: bool) -> tuple[object, ...]:
    """Of sources at one level, one bad message must not outrank thousands."""
    bad_samples = reading.bad_samples if is_degraded(reading.level) else 0
    return precedence(reading.level, is_muted), bad_samples, reading.badness


def _source(each: Reading, is_muted: bool) -> SourceHealth:
    if not is_degraded(each.level):
        return _without_explanation(each.value, each.level, is_muted)
    return SourceHealth(
        each.value, each.level, _whole(each.since), each.reason, each.causes, is_muted
    )


@lru_cache(maxsize=256, typed=True)  # most sources have one of a few values
def _without_explanation(value: Value, level: Level, is_muted: bool) -> SourceHealth:
    return SourceHealth(value, level, muted=is_muted)


def _whole(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds)


def presence(
    sources: Mapping[str, SourceReadings], policy: Policy, since: float, now: float
) -> dict[str, Reading]:
    """A reading for each expected source, and for each pattern that no source matches.

    One that was never seen is absent from `since`.
    """
    expected = [name for name, each in policy.sources.items() if each.expected_within is not None]
    if not expected:
        return {}
    unmatched = [each for each in expected if not any(matches(name, each) for name in sources)]
    return {
        name: _presence(sources.get(name), limit, since, now)
        for name in sorted([*sources, *unmatched])
        if (limit := policy.of(name).expected_within) is not None
    }


def presence_deadlines(
    sources: Mapping[str, SourceReadings], policy: Policy, since: float
) -> list[float]:
    """The times, in order, after which `presence` may differ though nothing has arrived."""
    if not policy.sources:
        return []
    seen = dict.fromkeys(policy.sources, 0.0) | {n: each.judged_at for n, each in sources.items()}
    limits = ((at or since, policy.of(name).expected_within) for name, at in seen.items())
    return sorted(at + limit for at, limit in limits if limit is not None)


def _presence(source: SourceReadings | None, limit: float, since: float, now: float) -> Reading:
    """Only judged messages count: a producer's keep-alives go on when its work has stopped."""
    seen = (source and source.judged_at) or None
    kind, expected = ("source_presence", "binary", "lowest"), f"expected every {limit:g} s"
    if now - (seen or since) > limit:
        state = f"silent since {timestamp(seen)}" if seen else "never seen"
        if source and source.last_seen - (seen or 0) > limit:
            state = f"only other traffic since {timestamp(seen or since)}"
        reason = f"{expected}, {state}"
        absent = Reading(*kind, 0, "red", seen, int(bool(seen)), reason, "absent")
        cause = Cause("source_absent", "", 1, reason)
        return replace(absent, since=(seen or since) + limit, causes=(cause,))
    if (seen or since) - now > max(limit, CLOCK_SKEW_SECONDS):
        # Its absence would go unnoticed until the clock caught up.
        reason = f"{expected}, but timed from {timestamp(seen or since)}: a clock is or was wrong"
        return Reading(*kind, None, "amber", None, 0, reason, "uncertain")
    if source and seen and any(each.level != "unknown" for each in source.readings):
        returned_at = source.returned_at or seen
        return Reading(*kind, 1, "green", seen, 1, expected, "present", since=returned_at)
    # With nothing measured, mere presence must not turn health green.
    return Reading(*kind, None, "unknown", None, 0, f"{expected}, no data yet", "")
