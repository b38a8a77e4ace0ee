"""All that is remembered about one source.

Each writer to a store keeps its own share of a source, and `merge` combines the shares. So a new
field here needs a default, and a rule in `merge` or `_merge_tracks`. The store saves it unasked.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import reduce
from typing import Any, Self, TypeVar

from wirevet.health.policy import SHARED_SOURCE
from wirevet.health.readings import Reading
from wirevet.model.health import Level
from wirevet.model.summary import Summary

WINDOW_MINUTES = 15
CLOCK_TOLERANCE_SECONDS = 2

Window = dict[int, Summary]
"""One-minute buckets up to the newest data, so that a quiet source keeps its value.

Those up to the newest judged message are kept too, so that other traffic cannot push a red out.
"""


def add_to(window: Window, delta: Summary, minute: int) -> Window:
    return merge_windows([window, {minute: delta}])


def merge_windows(windows: Iterable[Window]) -> Window:
    buckets: Window = {}
    for window in windows:
        for minute, bucket in window.items():
            buckets[minute] = buckets[minute] + bucket if minute in buckets else bucket
    return _last_judged(buckets) | up_to(buckets, max(buckets, default=0))


def up_to(window: Window, newest: int) -> Window:
    return {minute: each for minute, each in window.items() if minute > newest - WINDOW_MINUTES}


def _last_judged(buckets: Window) -> Window:
    """The window as it was at the newest accepted or rejected message."""
    newest = max((m for m, each in buckets.items() if each.accepted or each.rejected), default=0)
    return {minute: each for minute, each in up_to(buckets, newest).items() if minute <= newest}


def total(window: Window) -> Summary:
    return sum((window[minute] for minute in sorted(window)), Summary())


@dataclass(frozen=True)
class Ended:
    """The reading of a per-stream indicator from a stream that has ended."""

    at: float
    reading: Reading
    group: str = ""

    def then(self, later: "Ended") -> "Ended":
        """The later stream replaces this one, except that within a group the worst counts."""
        if not self.group or self.group != later.group:
            return later
        if self.group == SHARED_SOURCE and later.at - (self.reading.at or 0) > WINDOW_MINUTES * 60:
            return later
        is_worse = later.reading.badness > self.reading.badness
        return later if is_worse else replace(later, reading=self.reading)


@dataclass(frozen=True)
class Noted:
    """A window's reading, kept in case an edit to the indicator makes the window unreadable."""

    at: float
    reading: Reading
    aggregates: tuple[str, ...]


@dataclass(frozen=True)
class Since:
    """When an indicator reached a level."""

    at: float
    level: Level


@dataclass(frozen=True)
class EmptyRun:
    at: float = 0
    group: str = ""


@dataclass
class Track:
    """One source's traffic under one contract."""

    everything: Window = field(default_factory=dict)
    loose: Window = field(default_factory=dict)
    """Only what came outside any stream."""
    open_streams: dict[str, Summary] = field(default_factory=dict)
    broken_off: dict[str, Window] = field(default_factory=dict)
    """By stream, what its breaking off added. That counts until the stream is sent again."""
    noted: dict[str, Noted] = field(default_factory=dict)
    """By indicator."""
    last_stream: dict[str, Ended] = field(default_factory=dict)
    """By pooled ratio, its reading in the last ended stream that had enough samples."""

    @property
    def window(self) -> Window:
        buckets = self._buckets()
        return up_to(buckets, max(buckets, default=0))

    @property
    def judged_window(self) -> Window:
        return _last_judged(self._buckets())

    def _buckets(self) -> Window:
        return merge_windows([self.everything, *self.broken_off.values()])


@dataclass
class Source:
    """Changed only as a fresh copy, so that another thread can go on reading the old one."""

    last_seen: float
    tracks: dict[str, Track] = field(default_factory=dict)
    ended: dict[str, Ended] = field(default_factory=dict)
    """By per-stream indicator, the latest reading from a finished stream that had data."""
    empty_run: EmptyRun = field(default_factory=EmptyRun)
    groups: dict[str, float] = field(default_factory=dict)
    """For each of the latest groups of streams, `last_seen` as it was before the group began."""
    replaced: dict[str, float] = field(default_factory=dict)
    """When streams, which another share may still hold, were sent again."""
    levels: dict[str, Since] = field(default_factory=dict)
    """By indicator."""
    judged_at: float = 0
    """When a contract last accepted or rejected one of its messages."""
    returned_at: float = 0
    """When it was first heard from, or, if it is expected, last came back from an absence."""

    def copy(self) -> Self:
        tracks = {name: Track(**_copied(track)) for name, track in self.tracks.items()}
        members = _copied(self)
        members["tracks"] = tracks
        return type(self)(**members)

    @property
    def streams(self) -> set[str]:
        """Those that are open or broken off."""
        tracks = self.tracks.values()
        return {key for track in tracks for key in (*track.open_streams, *track.broken_off)}

    def drop_streams(self, keys: Iterable[str]) -> None:
        for key in keys:
            for track in self.tracks.values():
                track.open_streams.pop(key, None)
                track.broken_off.pop(key, None)


def _copied(value: object) -> dict[str, Any]:
    return {name: dict(each) if type(each) is dict else each for name, each in vars(value).items()}


def merge(shares: Sequence[Source]) -> Source:
    if len(shares) == 1:
        return shares[0]
    source = Source(
        max(each.last_seen for each in shares),
        {name: _merge_tracks(each) for name, each in _by_key(s.tracks for s in shares).items()},
        _merge_ended(each.ended for each in shares),
        max((each.empty_run for each in shares), key=lambda each: each.at),
        {name: min(times) for name, times in _by_key(each.groups for each in shares).items()},
        {key: at for each in shares for key, at in each.replaced.items()},
        _newest(each.levels for each in shares),
        max(each.judged_at for each in shares),
        max(each.returned_at for each in shares),
    )
    source.drop_streams(source.replaced)
    return source


def _merge_tracks(tracks: list[Track]) -> Track:
    return Track(
        merge_windows(each.everything for each in tracks),
        merge_windows(each.loose for each in tracks),
        _newest(each.open_streams for each in tracks),
        {key: window for each in tracks for key, window in each.broken_off.items()},
        _newest(each.noted for each in tracks),
        _merge_ended(each.last_stream for each in tracks),
    )


def _merge_ended(mappings: Iterable[dict[str, Ended]]) -> dict[str, Ended]:
    return {
        name: reduce(Ended.then, sorted(ended, key=lambda each: each.at))
        for name, ended in _by_key(mappings).items()
    }


_Value = TypeVar("_Value")
_Dated = TypeVar("_Dated", Summary, Noted, Since)


def _by_key(mappings: Iterable[dict[str, _Value]]) -> dict[str, list[_Value]]:
    gathered: dict[str, list[_Value]] = {}
    for mapping in mappings:
        for key, value in mapping.items():
            gathered.setdefault(key, []).append(value)
    return gathered


def _newest(mappings: Iterable[dict[str, _Dated]]) -> dict[str, _Dated]:
    return {key: max(values, key=lambda each: each.at) for key, values in _by_key(mappings).items()}


def not_after(source: Source, now: float) -> Source:
    """Data dated by a fast clock would outrank all that follows, so it is moved back to `now`."""
    seconds = source.last_seen - now
    if seconds <= CLOCK_TOLERANCE_SECONDS:
        return source
    minutes = int(source.last_seen // 60 - now // 60)

    def moved(window: Window) -> Window:
        return {minute - minutes: bucket for minute, bucket in window.items()}

    corrected: Source = earlier_by(source, seconds)
    corrected.last_seen = now
    corrected.judged_at = max(source.judged_at - seconds, 0)
    corrected.returned_at = max(source.returned_at - seconds, 0)
    corrected.groups = {name: at - seconds for name, at in source.groups.items()}
    for track in corrected.tracks.values():
        track.everything, track.loose = moved(track.everything), moved(track.loose)
        track.broken_off = {key: moved(each) for key, each in track.broken_off.items()}
    return corrected


def earlier_by(value: Any, seconds: float) -> Any:
    """A copy in which every field called `at`, at any depth, is earlier."""
    if type(value) is dict:
        return {key: earlier_by(each, seconds) for key, each in value.items()}
    if not is_dataclass(value) or isinstance(value, type):
        return value
    members = {each.name: earlier_by(getattr(value, each.name), seconds) for each in fields(value)}
    if members.get("at"):
        members["at"] -= seconds
    return replace(value, **members)
