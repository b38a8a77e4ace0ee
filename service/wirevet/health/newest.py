"""A ratio's newest evidence, which its average over the window must not hide."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from wirevet.contracts.compiled import Indicator
from wirevet.health.readings import Reading, read
from wirevet.health.sources import Ended, Window
from wirevet.model.health import RANK
from wirevet.model.summary import Summary

ENOUGH_SAMPLES = 20
_OUTAGE_SHARE = 0.2
"""A ratio that cannot turn red has an outage when no more than this is good."""


def is_pooled_ratio(indicator: Indicator) -> bool:
    return indicator.is_ratio and not indicator.per_stream


def with_newest(
    whole: Reading,
    indicator: Indicator,
    buckets: Window,
    last_stream: Ended | None,
    weight: float,
    *,
    is_strict: bool,
) -> Reading:
    """`whole`, unless the newest minute or the last ended stream alone shows an outage."""
    if whole.level == "red" or whole.samples <= ENOUGH_SAMPLES or not whole.trouble:
        return whole
    candidates = []
    if newest := _newest_minutes(indicator, buckets, weight):
        minute, reading = newest
        candidates.append((reading, "the newest data"))
        if last_stream and last_stream.at // 60 < minute:
            last_stream = None
    if last_stream:
        candidates.insert(0, (last_stream.reading, "one run"))
    for reading, origin in _outages(whole, candidates, is_strict=is_strict):
        reason = f"{reading.reason} in {origin}; {whole.display} overall".lstrip()
        return replace(reading, reason=reason, at=whole.at)
    return whole


def _newest_minutes(
    indicator: Indicator, buckets: Window, weight: float
) -> tuple[int, Reading] | None:
    """The first minute, and the reading, of as few of the newest as have enough samples.

    Going back past a minute that has only begun keeps an outage from blinking green.
    """
    summary = Summary()
    for minute in sorted(buckets, reverse=True)[:-1]:
        summary = buckets[minute] + summary
        if (reading := read(indicator, summary, weight)).samples >= ENOUGH_SAMPLES:
            return minute, reading
    return None


def _outages(
    whole: Reading, candidates: Iterable[tuple[Reading, str]], *, is_strict: bool
) -> Iterator[tuple[Reading, str]]:
    for reading, origin in candidates:
        is_worse = RANK[reading.level] > RANK[whole.level]
        is_mostly_bad = reading.trouble >= (1 - _OUTAGE_SHARE) * reading.samples
        # Otherwise its messages have left the window, or a replay has mended them.
        still_counts = whole.trouble >= reading.trouble / 2
        if is_worse and still_counts and (reading.level == "red" or (is_strict and is_mostly_bad)):
            yield reading, origin
