"""A ratio's newest evidence, which its average over the window must not hide."""

import math
from dataclasses import replace

from wirevet.contracts.compiled import Indicator
from wirevet.health.readings import Reading, read
from wirevet.health.sources import Ended, Window
from wirevet.model.health import RANK
from wirevet.model.summary import Summary

ENOUGH_SAMPLES = 20

# Where 1% is bad, four of twenty come together by chance on one day in sixteen.
_LEAST_BAD = 5
_SIGMAS = 5


def has_enough(indicator: Indicator, reading: Reading, summary: Summary) -> bool:
    """The automatic indicator has no samples where all is clean, though that is evidence too."""
    is_clean = indicator.is_automatic and reading.level == "unknown"
    return (summary.accepted if is_clean else reading.samples) >= ENOUGH_SAMPLES


def with_newest(
    whole: Reading,
    indicator: Indicator,
    buckets: Window,
    last_stream: Ended | None,
    weight: float,
    *,
    is_strict: bool,
) -> Reading:
    """`whole`, unless the newest minute or the last ended stream alone shows an outage.

    A minute that has only begun is joined with those before it, or an outage would blink green.
    """
    if whole.level == "red" or not whole.bad_samples:
        return whole
    candidates, summary = [], Summary()
    for minute in sorted(buckets, reverse=True)[:-1]:
        summary = buckets[minute] + summary
        reading = read(indicator, summary, weight)
        if max(reading.samples, summary.accepted + summary.rejected) >= ENOUGH_SAMPLES:
            candidates.append((reading, "the newest data"))
        if has_enough(indicator, reading, summary):
            if last_stream and last_stream.at // 60 < minute:
                last_stream = None
            break
    if last_stream:
        candidates.insert(0, (last_stream.reading, "one run"))
    for reading, origin in candidates:
        if _is_outage(reading, whole, is_strict=is_strict):
            reason = f"{reading.reason} in {origin}; {whole.display} overall".lstrip()
            return replace(reading, reason=reason, at=whole.at)
    return whole


def _is_outage(part: Reading, whole: Reading, *, is_strict: bool) -> bool:
    needs_several = part.worst == "lowest" or part.samples < ENOUGH_SAMPLES
    if RANK[part.level] <= RANK[whole.level] or (needs_several and part.bad_samples < _LEAST_BAD):
        return False
    if whole.bad_samples < part.bad_samples / 2:  # they left the window, or a replay mended them
        return False
    return part.level == "red" or (is_strict and _stands_out(part, whole))


def _stands_out(part: Reading, whole: Reading) -> bool:
    """For a ratio that cannot turn red: half of it is bad, and far more than is usual."""
    usual = max(whole.bad_samples - part.bad_samples, 0) / max(whole.samples - part.samples, 1)
    expected = usual * part.samples
    return part.bad_samples >= max(part.samples / 2, expected + _SIGMAS * math.sqrt(expected + 1))
