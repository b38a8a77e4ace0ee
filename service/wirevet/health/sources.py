"""All that is remembered about one source."""

from dataclasses import dataclass, field, replace
from typing import Self

from wirevet.health.readings import Reading
from wirevet.model.summary import Summary

WINDOW_MINUTES = 15

Window = dict[int, Summary]
"""One-minute buckets up to the newest evidence, so that a quiet source keeps its value."""


def add_to(window: Window, delta: Summary, minute: int) -> Window:
    buckets = window | {minute: window.get(minute, Summary()) + delta}
    oldest = max(buckets) - WINDOW_MINUTES
    return {each: bucket for each, bucket in buckets.items() if each > oldest}


def total(window: Window) -> Summary:
    return sum((window[minute] for minute in sorted(window)), Summary())


@dataclass
class Track:
    """One source's traffic under one contract."""

    everything: Window = field(default_factory=dict)
    loose: Window = field(default_factory=dict)
    """Only what came outside any stream."""
    open_streams: dict[str, Summary] = field(default_factory=dict)


@dataclass
class Source:
    """Changed only as a fresh copy, so that another thread can go on reading the old one."""

    last_seen: float
    tracks: dict[str, Track] = field(default_factory=dict)
    ended: dict[str, Reading] = field(default_factory=dict)
    """For each per-stream indicator, what the last stream that had a say said."""
    empty_run_at: float = 0

    def copy(self) -> Self:
        tracks = {
            name: replace(track, open_streams=dict(track.open_streams))
            for name, track in self.tracks.items()
        }
        return replace(self, tracks=tracks, ended=dict(self.ended))
