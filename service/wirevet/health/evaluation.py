"""From what is remembered about a source to one reading for each of its indicators."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from wirevet.contracts.compiled import CompiledContract, Indicator
from wirevet.health.newest import ENOUGH_SAMPLES, with_newest
from wirevet.health.overview import SourceReadings, worst_of
from wirevet.health.policy import SHARED_SOURCE, Policy
from wirevet.health.readings import Reading, read
from wirevet.health.sources import WINDOW_MINUTES, Noted, Since, Source, Track, Window, total, up_to
from wirevet.model.health import Level
from wirevet.model.summary import Summary
from wirevet.text.times import timestamp

Contracts = Callable[[str], CompiledContract | None]
"""Finds the contract that an update names."""

Notes = dict[tuple[str, str], Noted]
"""By contract and indicator."""

_TROUBLE = ("amber", "red")


class Evaluation(NamedTuple):
    source: Source
    readings: SourceReadings
    notes: Notes
    """Those that the source's tracks lack."""
    levels: dict[str, Since]
    """By indicator. The source may lack the latest."""


def evaluate(
    name: str,
    source: Source,
    policy: Policy,
    contracts: Contracts,
    earlier: Contracts | None,
    previous: Evaluation | None,
) -> Evaluation:
    """`earlier` has the contracts that were in force before the last edit."""
    weight, notes = policy.of(name).weight, {}
    candidates: dict[str, tuple[Indicator, list[Reading]]] = {}
    for under, track in source.tracks.items():
        buckets = track.window
        contract, window = contracts(under), total(buckets)
        # input_validity is shown only when degraded: recognition alone is not health.
        if contract is None or (not under and not window.rejected):
            continue
        unedited = _before_edit(contract, earlier, track, window, weight)
        pooled = partial(_pooled, track, weight, is_strict=contract.accounting.is_strict)
        judged = {} if window.accepted or window.rejected else track.judged_window
        for indicator in contract.indicators:
            if indicator.per_stream:
                readings = _of_streams(indicator, track, buckets, weight)
            elif note := unedited.get(indicator.name):
                reason = f"{note.reading.reason} (before the indicator was edited)".lstrip()
                stale = replace(note.reading, reason=reason)
                readings = [stale.unconfirmed("no data since the indicator was edited")]
            else:
                reading = pooled(indicator, buckets, window)
                note, readings = Noted(window.at, reading, (*indicator.aggregates,)), [reading]
            if (
                not indicator.per_stream
                and note
                and _is_news(note, track.noted.get(indicator.name))
            ):
                notes[under, indicator.name] = note
            if judged and readings[0].level == "unknown":  # amber and red outlast other traffic
                if indicator.per_stream:
                    before = _of_streams(indicator, track, judged, weight)[0]
                else:
                    before = pooled(indicator, judged, total(judged))
                if before.level in _TROUBLE:
                    readings[0] = before
            if not (indicator.is_automatic and readings[0].level == "unknown"):
                candidates.setdefault(indicator.name, (indicator, []))[1].extend(readings)

    ended = {indicator: each.reading for indicator, each in source.ended.items()}
    decided = [decide(*each, ended.get(key)) for key, each in candidates.items()]
    if name == SHARED_SOURCE:
        decided = list(ended.values())
    else:
        decided = [_in_context(each, source, contracts) for each in decided]
    now = source.last_seen  # a kind of traffic that the source has given up retires too
    current = [each for each in decided if not policy.retired(name, each.at or now, now)]
    levels = _levels(current, source, previous)
    current = [
        each if each.level == "unknown" else replace(each, since=levels[each.indicator].at)
        for each in current
    ]
    own = SourceReadings(now, current, None, source.judged_at, source.returned_at)
    return Evaluation(source, own, notes, levels)


def _pooled(
    track: Track,
    weight: float,
    indicator: Indicator,
    buckets: Window,
    window: Summary,
    *,
    is_strict: bool,
) -> Reading:
    """`window` is the total of the `buckets`."""
    reading, last = read(indicator, window, weight), track.last_stream.get(indicator.name)
    if not indicator.is_ratio:
        return reading
    return with_newest(reading, indicator, buckets, last, weight, is_strict=is_strict)


def _of_streams(
    indicator: Indicator, track: Track, buckets: Window, weight: float
) -> list[Reading]:
    """One for each open stream. Messages sent outside any stream count as one more."""
    loose = up_to(track.loose, max(buckets, default=0))
    streams = [(total(loose), loose)]
    streams += [(s, buckets) for s in track.open_streams.values() if counts_yet(indicator, s)]
    readings = []
    for summary, minutes in streams:
        reading = read(indicator, summary, weight)
        if indicator.is_ratio and indicator.counts_rejections:
            reading = with_newest(reading, indicator, minutes, None, weight, is_strict=False)
        readings.append(reading)
    return readings


def _in_context(reading: Reading, source: Source, contracts: Contracts) -> Reading:
    """What the rest of the source's traffic changes about a reading."""
    if not reading.contract and not source.judged_at and reading.samples < ENOUGH_SAMPLES:
        # A few strays: somebody tried the port, and no producer has broken.
        return replace(reading, level="amber") if reading.level == "red" else reading
    if _precedes_empty_run(reading, source):
        return reading.unconfirmed()
    newest = max(source.judged_at, reading.at or 0)
    if source.last_seen - newest > WINDOW_MINUTES * 60:
        contract = contracts(reading.contract)
        if contract and contract.accounting.is_strict:
            return reading.unconfirmed(f"only other traffic since {timestamp(newest)}")
    return reading


def _levels(
    readings: list[Reading], source: Source, previous: Evaluation | None
) -> dict[str, Since]:
    """When each indicator reached its level. A change is dated by the data that brought it."""
    known = dict(source.levels)
    for name, seen in previous.levels.items() if previous else ():
        stored, before = known.get(name), previous and previous.source.levels.get(name)
        # Of replicas that see one change, the first to store it dates it for all.
        is_settled = stored and stored != before and stored.level == seen.level
        is_news = not stored or (seen.at > stored.at and not is_settled)
        if is_news and seen.at < source.last_seen + 1:  # or else a clock was wrong
            known[name] = seen
    current = {each.indicator: each for each in readings}
    for name in known.keys() | current.keys():
        reading, held = current.get(name), known.get(name)
        level: Level = reading.level if reading else "unknown"
        if level != (held.level if held else "unknown"):
            at = (reading and reading.at) or source.last_seen
            known[name] = Since(max(at, held.at + 1e-6) if held else at, level)
    return known


def counts_yet(indicator: Indicator, open_stream: Summary) -> bool:
    return open_stream.accepted + open_stream.rejected >= indicator.open_after


def decide(indicator: Indicator, readings: list[Reading], ended: Reading | None) -> Reading:
    readings = [*readings, ended] if ended else readings
    if indicator.per_stream and indicator.streams == "newest":
        return max(readings, key=lambda each: (each.at or 0, each.badness))
    return worst_of(readings)


def _precedes_empty_run(reading: Reading, source: Source) -> bool:
    """The streams of a group are one input, so an empty one casts no doubt on the others."""
    if source.empty_run.group in source.groups:
        return reading.at is not None and reading.at <= source.groups[source.empty_run.group]
    return (reading.at or 0) < source.empty_run.at


def _before_edit(
    contract: CompiledContract,
    earlier: Contracts | None,
    track: Track,
    window: Summary,
    weight: float,
) -> dict[str, Noted]:
    """The readings of indicators that were edited, and have had no data since.

    An edited expression has a new aggregate, which the window lacks. Read as it is now, the
    indicator would have no data or a count of zero, and a red would vanish.
    """
    candidates = {
        name: each
        for name, each in track.noted.items()
        if each.reading.level in _TROUBLE and window.at - each.at < WINDOW_MINUTES * 60
    }
    unused = window.aggregates.keys() - {each.key for each in contract.aggregates}
    if unused and earlier and (old := earlier(contract.name)):
        candidates |= {
            each.name: Noted(window.at, read(each, window, weight), (*each.aggregates,))
            for each in old.indicators
            if unused.intersection(each.aggregates)
        }
    return {
        each.name: note
        for each in contract.indicators
        if (note := candidates.get(each.name))
        and (added := set(each.aggregates).difference(note.aggregates))
        and added.isdisjoint(window.aggregates)
    }


def _is_news(note: Noted, held: Noted | None) -> bool:
    if note.reading.level not in _TROUBLE:
        return held is not None and held.reading.level in _TROUBLE
    return (
        held is None
        or (held.reading.level, held.aggregates) != (note.reading.level, note.aggregates)
        or note.at - held.at >= 60
    )
