"""From what is remembered about a source to one reading for each of its indicators."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from wirevet.contracts.compiled import CompiledContract, Indicator
from wirevet.health.overview import SourceReadings, worst_of
from wirevet.health.policy import SHARED_SOURCE, Policy
from wirevet.health.readings import Reading, read
from wirevet.health.sources import WINDOW_MINUTES, Noted, Source, Track, total, up_to
from wirevet.model.summary import Summary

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


def evaluate(
    name: str, source: Source, policy: Policy, contracts: Contracts, earlier: Contracts | None
) -> Evaluation:
    """`earlier` has the contracts that were in force before the last edit."""
    weight, notes = policy.of(name).weight, {}
    candidates: dict[str, tuple[Indicator, list[Reading]]] = {}
    for under, track in source.tracks.items():
        buckets = track.window
        contract, window = contracts(under), total(buckets)
        # input_validity speaks only of trouble: recognition alone is not health.
        if contract is None or (not under and not window.rejected):
            continue
        loose = total(up_to(track.loose, max(buckets, default=0)))
        unedited = _before_edit(contract, earlier, track, window, weight)
        for indicator in contract.indicators:
            readings = candidates.setdefault(indicator.name, (indicator, []))[1]
            if indicator.per_stream:  # messages sent outside any stream count as one more stream
                streams = [s for s in track.open_streams.values() if counts_yet(indicator, s)]
                readings += [read(indicator, summary, weight) for summary in (loose, *streams)]
                continue
            if note := unedited.get(indicator.name):
                reason = f"{note.reading.reason} (before the indicator was edited)".lstrip()
                stale = replace(note.reading, reason=reason)
                readings.append(stale.unconfirmed("no data since the indicator was edited"))
            else:
                note = Noted(window.at, read(indicator, window, weight), (*indicator.aggregates,))
                readings.append(note.reading)
            if _is_news(note, track.noted.get(indicator.name)):
                notes[under, indicator.name] = note

    ended = {indicator: each.reading for indicator, each in source.ended.items()}
    decided = [decide(*each, ended.get(key)) for key, each in candidates.items()]
    if name == SHARED_SOURCE:
        decided = list(ended.values())
    decided = [
        each.unconfirmed() if _precedes_empty_run(each, source) else each for each in decided
    ]
    now = source.last_seen  # a kind of traffic that the source has given up retires too
    current = [each for each in decided if not policy.retired(name, each.at or now, now)]
    return Evaluation(source, SourceReadings(now, current), notes)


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
