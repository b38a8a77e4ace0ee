"""Following one release of one source over time: its baseline, newest traffic and changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from wirevet.health.drift.comparison import Comparison, Site, Steps, compare
from wirevet.health.drift.samples import Samples
from wirevet.model.drift import Change, in_order
from wirevet.model.profile import BLOCK_SAMPLES, Field, Group, Kind, halve

HOLD_SECONDS = 15
MAX_CHANGES = 200

# Every sample is tested many times, and the newest block soonest, so these are strict.
_NEWEST_ERROR_RATE, _RECENT_ERROR_RATE = 1e-7, 1e-5
_RECENT_SAMPLES = 256
_RARE_KIND_SAMPLES = 40
_BASELINE_SAMPLES = 20_000
_LEAST_SAMPLES = 10
_WARM_UP_SECONDS = 300  # a model can think for minutes before it answers
_LONGEST_LAPSE_SECONDS = 300
_LONGEST_PAUSE_SECONDS = 3600
_LISTED_SECONDS = 24 * 3600

Matters = Callable[[Change], bool]
"""Whether the source's settings turn the indicator amber for a change."""


@dataclass
class _Open:
    change: Change
    sites: list[Site]
    seen: float
    start: int
    """The tracker's count of samples when the change began."""


@dataclass
class Tracker:
    """One release's traffic under one contract. A source that states none has the release "".

    Recent samples are compared with two baselines: the previous release, which never changes, and
    this release's earlier traffic. That learns from samples as they age, but not from a kind of
    message in which a steady field is slipping, so no loss can become the baseline unasked.
    """

    release: str
    began: float
    seen: float = 0
    pause: float = 0
    """About the longest of its recent silences, in seconds."""
    previous: Field = field(default_factory=Field)
    previous_release: str = ""
    earlier: Field = field(default_factory=Field)
    recent: list[Field] = field(default_factory=list)
    samples: int = 0
    is_warm: bool = False
    lapses: dict[str, tuple[int, float]] = field(default_factory=dict)
    """For losses that soon mended themselves: the longest, in samples and in seconds."""
    open: dict[str, _Open] = field(default_factory=dict)

    def successor(self, release: str, now: float) -> "Tracker":
        """The next release is compared with this one, as it was before any loss."""
        whole, baseline = Field.total([self.earlier, *self.recent]), Field()
        losses = [each for each in self.open.values() if each.change.loss]
        for kind in self.previous.groups | whole.groups:
            lost = [each.change for each in losses if _touches(each.sites, kind)]
            if any(each.since == self.began for each in lost):
                choices = [self.previous]
            elif lost:
                choices = [self.earlier]
            else:
                has_enough = whole.groups.get(kind, Group()).count >= BLOCK_SAMPLES
                choices = [whole] if has_enough else [self.previous, whole]
            for each in choices:
                if kind in each.groups:
                    baseline.group(kind).add(each.groups[kind])
        baseline.types = dict(whole.types or self.previous.types)
        baseline.prune()
        name = self.previous_release if any(e.change.since == self.began for e in losses) else None
        previous_release = self.release if name is None else name
        return Tracker(release, now, now, 0, baseline, previous_release, lapses=dict(self.lapses))

    def observe(self, samples: Samples, matters: Matters) -> None:
        self.pause = min(max(0.9 * self.pause, samples.began - self.seen), _LONGEST_PAUSE_SECONDS)
        self.seen = samples.at
        if not samples.has_phases or self.previous.types:
            self.is_warm = True
        waiting = samples.blocks[::-1]
        while waiting:
            # In rounds, so that a change in the middle of them is seen before it is learned.
            until = self.samples + min(max(self.earlier.count // 2, 1), _RECENT_SAMPLES // 2)
            while waiting and self.samples < until:
                self._append(waiting.pop())
            self._age(self._compare(samples.began), matters)
        self.earlier.prune()
        if not self.is_warm and (samples.ended or self.seen - self.began > _WARM_UP_SECONDS):
            self._end_warm_up()
        kept = [each for each in self.open.values() if self._is_listed(each)]
        kept.sort(key=lambda each: (not each.change.loss, -each.seen))
        self.open = {each.change.key: each for each in kept[:MAX_CHANGES]}

    def changes(self) -> Iterator[tuple[Change, float | None]]:
        """Each with the time from which it may turn the indicator amber, if it may."""
        for key, each in self.open.items() if self.is_warm else ():
            change = each.change
            samples, seconds = self.lapses.get(key, (0, 0))
            if not self._lasts(each) or self.samples - each.start <= 2 * samples:
                yield change, None
            elif change.since == self.began and self.previous.types:
                yield change, change.since
            else:
                yield change, change.since + max(HOLD_SECONDS, 2 * seconds)

    def accept(self, wanted: Callable[[Change, Steps], bool]) -> list[Change]:
        """The baselines forget what they knew of each change's field, and learn it anew."""
        accepted = [each for each in self.open.values() if wanted(each.change, each.sites[0].steps)]
        for each in accepted:
            change, steps = self.open.pop(each.change.key).change, each.sites[0].steps
            if not steps:
                self.previous, self.earlier, self.recent = Field(), Field(), []
            elif change.kind == "value_added":
                for group in _groups_at([self.previous, self.earlier], steps):
                    if known := group.fields.get(steps[-1]):
                        known.labels[change.detail] = 1
            else:
                for group in _groups_at([self.previous, self.earlier, *self.recent], steps):
                    declared = group.fields.get(steps[-1], Field()).declared
                    group.fields[steps[-1]] = Field(declared=declared, unwatched=group.count)
        return in_order([each.change for each in accepted])

    def baseline_of(self, steps: Steps) -> list[Field]:
        groups = _groups_at([self.previous, self.earlier], steps)
        return [each.fields[steps[-1]] for each in groups if steps[-1] in each.fields]

    def _append(self, block: Field) -> None:
        self.samples += block.count
        if self.recent and self.recent[-1].count < BLOCK_SAMPLES:
            self.recent[-1].add(block)
            return
        self.recent.append(Field.total([block]))
        # Only the newest need be short.
        if len(self.recent) > 3 and self.recent[-4].count < 4 * BLOCK_SAMPLES:
            self.recent[-4].add(self.recent.pop(-3))

    def _compare(self, now: float) -> list[Site]:
        """Opens and closes changes. Returns where a steady field is slipping."""
        last = self.recent[-1]
        newest = last if last.count >= BLOCK_SAMPLES else Field.total(self.recent[-2:])
        recent = Field.total(self.recent)
        slipping, shown = [], set()
        for baseline in (self.previous, self.earlier):
            if not baseline.types:
                continue
            latest = compare(baseline, newest, _NEWEST_ERROR_RATE)
            wide = compare(baseline, recent, _RECENT_ERROR_RATE)
            is_previous = baseline is self.previous
            for found in (latest, wide):
                for change in found.changes:
                    sites = found.sites[change.key]
                    if change.key not in shown and not _is_back(change, sites, latest):
                        self._note(change, sites, now, is_previous=is_previous)
                        shown |= {change.key} if change.loss or found is wide else set()
            for key, each in list(self.open.items()):
                if key not in shown and any(
                    _is_back(each.change, each.sites, found) for found in (latest, wide)
                ):
                    self._close(each)
            if not is_previous:
                slipping = [
                    site
                    for (_, site), (was, is_now) in wide.steady.items()
                    if was.of >= 100 and is_now.value < min(was.value, 0.975)
                ]
        return slipping

    def _note(self, change: Change, sites: list[Site], now: float, *, is_previous: bool) -> None:
        known = self.open.get(change.key)
        if change.loss and change.samples < _LEAST_SAMPLES and not (known and known.change.loss):
            return
        if known and (known.change.loss or (self._lasts(known) and not change.loss)):
            since, start = known.change.since, known.start
            change = replace(change, loss=known.change.loss)
            sites = list(dict.fromkeys([*sites, *known.sites]))[:MAX_CHANGES]
        else:
            is_from_the_start = is_previous and self.samples <= _RECENT_SAMPLES
            since, start = self.began if is_from_the_start else now, self.samples - change.samples
        baseline = self.previous_release if is_previous else ""
        change = replace(change, release=self.release, baseline=baseline, since=since)
        self.open[change.key] = _Open(change, sites, self.seen, start)

    def _close(self, each: _Open) -> None:
        """A field that comes and goes by itself must stay away longer before it counts again."""
        key, seconds = each.change.key, each.seen - each.change.since
        del self.open[key]
        if each.change.loss and seconds < _LONGEST_LAPSE_SECONDS:
            longest = self.lapses.pop(key, (0, 0))
            self.lapses[key] = max(longest[0], self.samples - each.start), max(longest[1], seconds)
            self.lapses = dict(list(self.lapses.items())[-MAX_CHANGES:])

    def _age(self, slipping: list[Site], matters: Matters) -> None:
        frozen = list(slipping)
        for each in self.open.values():
            if self._lasts(each) and (each.change.loss or matters(each.change)):
                frozen += each.sites
        while len(self.recent) > 1 and sum(each.count for each in self.recent[1:]) >= min(
            self.earlier.count, _RECENT_SAMPLES
        ):
            oldest = self.recent.pop(0)
            self.earlier.add(Field(oldest.types))
            for kind, group in oldest.groups.items():
                if self._is_rare(kind, group):
                    self.recent[0].group(kind).add(group)
                elif not (self.is_warm and _touches(frozen, kind)):
                    self._learn(kind, group)

    def _is_rare(self, kind: Kind, oldest: Group) -> bool:
        """A rare kind's samples stay recent for longer, or there would never be enough of them."""
        later = sum(each.groups[kind].count for each in self.recent if kind in each.groups)
        known = self.earlier.groups.get(kind, Group()).count
        return oldest.count + later < min(known, _RARE_KIND_SAMPLES)

    def _learn(self, kind: Kind, group: Group) -> None:
        known = self.earlier.group(kind)
        known.add(group)
        if known.count > _BASELINE_SAMPLES:
            halve(known)

    def _end_warm_up(self) -> None:
        """What came and went within the first stream is part of the baseline."""
        for each in list(self.open.values()):
            self._close(each)
        self.earlier, self.recent = Field.total([self.earlier, *self.recent]), []
        self.is_warm = True

    def _lasts(self, each: _Open) -> bool:
        """A loss lasts until the field is seen again, however long its kind of message pauses."""
        return each.change.loss or self.seen - each.seen < _LONGEST_LAPSE_SECONDS

    def _is_listed(self, each: _Open) -> bool:
        return each.change.loss or self.seen - each.seen < _LISTED_SECONDS

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "previous": self.previous.to_json(),
            "earlier": self.earlier.to_json(),
            "recent": [each.to_json() for each in self.recent],
            "open": [
                [each.change, list(map(tuple, each.sites)), each.seen, each.start]
                for each in self.open.values()
            ],
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Tracker":
        opened = [
            _Open(Change(**change), [Site(*_tuples(site)) for site in sites], seen, start)
            for change, sites, seen, start in saved["open"]
        ]
        revived: dict[str, Any] = {
            "previous": Field.from_json(saved["previous"]),
            "earlier": Field.from_json(saved["earlier"]),
            "recent": [Field.from_json(each) for each in saved["recent"]],
            "lapses": {key: tuple(each) for key, each in saved["lapses"].items()},
            "open": {each.change.key: each for each in opened},
        }
        return cls(**(saved | revived))


def _is_back(change: Change, sites: list[Site], found: Comparison) -> bool:
    """Whether a field that had slipped is steady again, wherever there are samples to tell."""
    pairs = [found.steady.get((change.kind, site)) for site in sites]
    shares = [pair[1] for pair in pairs if pair]
    return sum(each.of for each in shares) >= 5 and all(each.value >= 0.9 for each in shares)


def _touches(sites: list[Site], kind: Kind) -> bool:
    """Whether any of the sites is in this kind of message."""
    return any(not site.kinds or set(site.kinds[0]) <= set(kind) for site in sites)


def _groups_at(profiles: list[Field], steps: Steps) -> list[Group]:
    """The groups, of every kind, that the field at `steps` belongs to."""
    groups = [group for each in profiles for group in each.groups.values()]
    if len(steps) == 1:
        return groups
    return _groups_at([g.fields[steps[0]] for g in groups if steps[0] in g.fields], steps[1:])


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
