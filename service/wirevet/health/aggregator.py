"""Adding summary updates to what is remembered about each source, in bounded memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from wirevet.health.evaluation import Contracts, Evaluation, counts_yet, decide, evaluate
from wirevet.health.newest import has_enough
from wirevet.health.overview import SourceReadings, overview
from wirevet.health.policy import DEFAULT_SOURCE, MAX_SOURCES, SHARED_SOURCE, Policy
from wirevet.health.readings import read
from wirevet.health.sources import EmptyRun, Ended, Source, Track, add_to, merge, merge_windows
from wirevet.model.causes import NO_FINDINGS, FindingCounts
from wirevet.model.health import Health
from wirevet.model.summary import Summary, SummaryUpdate

_MOST_GROUPS = 32
_MOST_BROKEN_OFF = 100
_WHOLE_INPUT = "(whole input)"


class HealthAggregator:
    """Turns summary updates into readings. It does no I/O and reads no clock.

    In a store, it changes one writer's share of each source, and only looks at the `others`.
    """

    def __init__(
        self,
        contracts: Contracts,
        policy: Policy | None = None,
        *,
        whole_input: bool = False,
        earlier: Contracts | None = None,
        others: Sequence[Mapping[str, Source]] = (),
    ) -> None:
        """With `whole_input` nothing ages, and all streams are one group.

        `earlier` has the contracts that were in force before the last edit.
        """
        self.sources: dict[str, Source] = {}
        self.evaluations: dict[str, Evaluation] = {}
        """From the last call of `readings`. Replaced, never changed."""
        self._policy = policy or Policy()
        self._whole_input = whole_input
        self._contracts = contracts
        self._earlier = earlier
        self._others = others

    def record(
        self,
        name: str,
        updates: Iterable[SummaryUpdate],
        now: float,
        stream: str = "",
        *,
        group: str = "",
        broken_off: bool = False,
    ) -> str:
        """Returns the name that the source counts under.

        `stream` tells a source's open streams apart. Of ended streams the last counts, but within
        a `group` the worst. With `broken_off`, the updates count until the stream is withdrawn.
        """
        if name == SHARED_SOURCE or not self._has_room_for(name):
            self._record_shared(updates, now)
            return SHARED_SOURCE
        group, minute = (_WHOLE_INPUT, 0) if self._whole_input else (group, int(now // 60))
        seen = max((each.last_seen for each in self._shares(name)), default=0) if group else 0
        source = self._edit(name, now)
        if group and group not in source.groups:
            latest = sorted(source.groups.items(), key=lambda each: each[1])[-_MOST_GROUPS:]
            source.groups = dict(latest) | {group: seen}
        for each in updates:
            track = source.tracks.setdefault(each.contract, Track())
            contract = self._contracts(each.contract)
            follows_streams = not contract or any(i.per_stream for i in contract.indicators)
            if each.contract and (each.delta.accepted or each.delta.rejected):
                self._note_judged(name, now)
            if each.without_data:
                source.empty_run = EmptyRun(now, group)
            if each.delta and broken_off:
                _break_off(track, stream, each.delta, minute)
            elif each.delta:
                track.everything = add_to(track.everything, each.delta, minute)
                if each.stream is None and follows_streams:
                    track.loose = add_to(track.loose, each.delta, minute)
            if each.stream is not None and each.ended:
                track.open_streams.pop(stream, None)
                self._end_stream(name, each.contract, each.stream, now, group)
            elif each.stream is not None and follows_streams:
                track.open_streams[stream] = each.stream
        return name

    def withdraw(self, name: str, stream: str, now: float) -> None:
        """An open or broken-off stream is being sent again, under another key."""
        if self._has_room_for(name):
            source = self._edit(name, now)
            source.drop_streams([stream])
            source.replaced[stream] = now

    def amend(
        self,
        name: str,
        contract: str,
        at: float,
        updates: Iterable[SummaryUpdate],
        *,
        loose: bool,
        taken_back: FindingCounts = NO_FINDINGS,
    ) -> None:
        """A message that `contract` rejected at `at` has been validated again."""
        minute, known = int(at // 60), self._whole(name)
        track = known.tracks.get(contract) if known else None
        if not track or not track.everything.get(minute, Summary()).rejected:
            return  # it no longer counts against anyone
        source = self._edit(name, at)
        changes = [(each.contract, each.delta) for each in updates if each.contract]
        for under, delta in [(contract, Summary(rejected=-1, findings=taken_back)), *changes]:
            track = source.tracks.setdefault(under, Track())
            track.everything = add_to(track.everything, delta, minute)
            if loose:
                track.loose = add_to(track.loose, delta, minute)

    def note(self, name: str, evaluation: Evaluation) -> None:
        """Keep what an evaluation has learnt, for other replicas and for after a restart."""
        held = evaluation.source.levels
        levels = {key: each for key, each in evaluation.levels.items() if each != held.get(key)}
        if (evaluation.notes or levels) and (known := self._whole(name)):
            source = self._edit(name, known.last_seen)
            for key, since in levels.items():
                stored = known.levels.get(key)
                if stored == held.get(key) or (
                    stored and stored.level != since.level and stored.at < since.at
                ):
                    source.levels[key] = since
            for (contract, indicator), each in evaluation.notes.items():
                source.tracks.setdefault(contract, Track()).noted[indicator] = each

    def close_streams(self, is_open: Callable[[str], bool], now: float) -> None:
        """Close abandoned streams, keeping their readings. They are not blamed for it."""
        self._settle_replaced(now)
        lost = [
            (name, contract, stream)
            for name, source in self.sources.items()
            for contract, track in source.tracks.items()
            for stream in track.open_streams
            if not is_open(stream)
        ]
        for name, under, stream in lost:
            source, contract = self._edit(name, 0), self._contracts(under)
            summary, weight = source.tracks[under].open_streams.pop(stream), self._weight(name)
            whole = self._whole(name) or source
            for indicator in contract.indicators if contract else ():
                if not (indicator.per_stream and counts_yet(indicator, summary)):
                    continue
                if (reading := read(indicator, summary, weight)).level != "unknown":
                    last = whole.ended.get(indicator.name) or Ended(0, reading)
                    reading = decide(indicator, [reading], last.reading)
                    source.ended[indicator.name] = Ended(
                        whole.last_seen + 1e-6, reading, last.group
                    )

    def retire(self, now: float) -> None:
        self.sources = {
            name: source
            for name, source in self.sources.items()
            if not self._policy.retired(name, source.last_seen, now)
        }

    def readings(self, now: float) -> dict[str, SourceReadings]:
        self.retire(now)
        self.evaluations = {
            name: cached
            if (cached := self.evaluations.get(name)) and cached.source is source
            else evaluate(name, source, self._policy, self._contracts, self._earlier, cached)
            for name, source in self.sources.items()
        }
        return {name: each.readings for name, each in self.evaluations.items()}

    def _edit(self, name: str, now: float) -> Source:
        source = self.sources[name] = (self.sources.get(name) or Source(now)).copy()
        source.last_seen = max(source.last_seen, now)
        return source

    def _note_judged(self, name: str, now: float) -> None:
        source, before = self.sources[name], max(each.judged_at for each in self._shares(name))
        if self._policy.has_returned(name, before, now):
            source.returned_at = now
        source.judged_at = max(source.judged_at, now)

    def _shares(self, name: str) -> list[Source]:
        return [each[name] for each in (self.sources, *self._others) if name in each]

    def _whole(self, name: str) -> Source | None:
        return merge(shares) if (shares := self._shares(name)) else None

    def _weight(self, name: str) -> float:
        return self._policy.of(name).weight

    def _has_room_for(self, name: str) -> bool:
        if name in self._policy.sources or self._shares(name):
            return True
        return len(set(self.sources).union(*self._others)) < MAX_SOURCES

    def _settle_replaced(self, now: float) -> None:
        """Drop the streams that were sent again elsewhere, and forget those that nobody holds."""
        for name, source in list(self.sources.items()):
            others = [each[name] for each in self._others if name in each]
            replaced = {key for each in (source, *others) for key in each.replaced}
            if not replaced:
                continue
            settled = {key for key, at in source.replaced.items() if abs(now - at) > 60}
            settled = settled.difference(*(each.streams for each in others))
            if settled or replaced & source.streams:
                source = self._edit(name, 0)
                source.drop_streams(replaced)
                source.replaced = {k: at for k, at in source.replaced.items() if k not in settled}

    def _record_shared(self, updates: Iterable[SummaryUpdate], now: float) -> None:
        """Sources past the limit are read one call or stream at a time, and the worst stands
        until a window's worth of newer data has come."""
        alone = HealthAggregator(self._contracts, whole_input=True)
        source = self._edit(SHARED_SOURCE, now)
        for each in updates:
            whole = each.delta if each.stream is None else each.stream
            alone.record("", [replace(each, delta=whole)], now)
        own = alone.readings(now).get("", SourceReadings(now, []))
        source.judged_at = max(source.judged_at, own.judged_at)
        for reading in own.readings:
            _add_ended(source, Ended(now, reading, SHARED_SOURCE))

    def _end_stream(self, name: str, under: str, summary: Summary, now: float, group: str) -> None:
        contract = self._contracts(under)
        source, weight = self.sources[name], self._weight(name)
        last_stream = source.tracks[under].last_stream
        for indicator in contract.indicators if contract else ():
            if indicator.per_stream:
                _add_ended(source, Ended(now, read(indicator, summary, weight), group))
            elif indicator.is_ratio:
                ended = Ended(now, read(indicator, summary, weight), group)
                last = last_stream.get(indicator.name)
                if has_enough(indicator, ended.reading, summary):
                    last_stream[indicator.name] = last.then(ended) if last else ended
                elif last and group and last.group == group:  # the same input goes on
                    last_stream[indicator.name] = replace(last, at=now)


def _add_ended(source: Source, ended: Ended) -> None:
    if ended.reading.level != "unknown":  # silence never improves a level
        last = source.ended.get(ended.reading.indicator)
        source.ended[ended.reading.indicator] = last.then(ended) if last else ended


def _break_off(track: Track, stream: str, delta: Summary, minute: int) -> None:
    track.broken_off[stream] = add_to(track.broken_off.get(stream, {}), delta, minute)
    if len(track.broken_off) > _MOST_BROKEN_OFF:  # the oldest now counts for good
        oldest = min(track.broken_off, key=lambda key: max(track.broken_off[key]))
        track.everything = merge_windows([track.everything, track.broken_off.pop(oldest)])


def health_of(
    contracts: Contracts,
    updates: Iterable[SummaryUpdate],
    now: float,
    source: str = DEFAULT_SOURCE,
    policy: Policy | None = None,
) -> Health:
    """The health that one input alone amounts to."""
    aggregator = HealthAggregator(contracts, policy, whole_input=True)
    aggregator.record(source, updates, now)
    return overview(aggregator.readings(now))
