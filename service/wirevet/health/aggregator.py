"""The evidence about every source, kept in bounded memory."""

from collections.abc import Callable, Iterable

from wirevet.contracts.compiled import CompiledContract, Indicator
from wirevet.health.overview import SourceReadings, overview, worst_of
from wirevet.health.policy import DEFAULT_SOURCE, MAX_SOURCES, SHARED_SOURCE, Policy
from wirevet.health.readings import Reading, read
from wirevet.health.sources import WINDOW_MINUTES, Source, Track, add_to, total
from wirevet.model.health import Health
from wirevet.model.summary import Summary, SummaryUpdate

Contracts = Callable[[str], CompiledContract | None]


class HealthAggregator:
    def __init__(
        self,
        contracts: Contracts,
        policy: Policy | None = None,
        *,
        whole_input: bool = False,
    ) -> None:
        """With `whole_input` nothing ages, and of several streams the worst counts.

        `contracts` finds the contract that an update names.
        """
        self.sources: dict[str, Source] = {}
        self._policy = policy or Policy()
        self._whole_input = whole_input
        self._contracts = contracts
        self._readings: dict[str, tuple[Source, SourceReadings]] = {}

    def record(
        self, name: str, updates: Iterable[SummaryUpdate], now: float, stream: str = ""
    ) -> str:
        """`stream` tells a source's open streams apart. Returns the name that it counts under."""
        known = name in self.sources or name in self._policy.sources
        if name == SHARED_SOURCE or (not known and len(self.sources) >= MAX_SOURCES):
            self._record_shared(updates, now)
            return SHARED_SOURCE
        source = self._edit(name, now)
        minute = 0 if self._whole_input else int(now // 60)
        for each in updates:
            track = source.tracks.setdefault(each.contract, Track())
            if each.without_data and not self._whole_input:
                source.empty_run_at = now
            if each.delta:
                track.everything = add_to(track.everything, each.delta, minute)
                loose = each.delta if each.stream is None else Summary()
                track.loose = add_to(track.loose, loose, minute)
            if each.stream is None:
                continue
            if each.ended:
                track.open_streams.pop(stream, None)
                if contract := self._contracts(each.contract):
                    self._end_stream(name, source, contract, each.stream)
            else:
                track.open_streams[stream] = each.stream
        return name

    def amend(
        self, name: str, contract: str, at: float, updates: Iterable[SummaryUpdate], *, loose: bool
    ) -> None:
        """A message that `contract` rejected at `at` has been judged anew."""
        minute, known = int(at // 60), self.sources.get(name)
        track = known.tracks.get(contract) if known else None
        if not track or not track.everything.get(minute, Summary()).rejected:
            return  # it no longer counts against anyone
        source = self._edit(name, at)
        changes = [(each.contract, each.delta) for each in updates if each.contract]
        for under, delta in [(contract, Summary(rejected=-1)), *changes]:
            track = source.tracks.setdefault(under, Track())
            track.everything = add_to(track.everything, delta, minute)
            track.loose = add_to(track.loose, delta if loose else Summary(), minute)

    def close_streams(self, is_lost: Callable[[str], bool]) -> None:
        """Streams that nobody will end keep their say, and are not blamed for being cut off."""
        lost = [
            (name, contract, stream)
            for name, source in self.sources.items()
            for contract, track in source.tracks.items()
            for stream in filter(is_lost, track.open_streams)
        ]
        for name, under, stream in lost:
            source = self._edit(name, 0)
            summary = source.tracks[under].open_streams.pop(stream)
            if contract := self._contracts(under):
                self._end_stream(name, source, contract, summary, cut_off=True)

    def retire(self, now: float) -> None:
        self.sources = {
            name: source
            for name, source in self.sources.items()
            if not self._policy.retired(name, source.last_seen, now)
        }

    def readings(self, now: float) -> dict[str, SourceReadings]:
        self.retire(now)
        cached, self._readings = self._readings, {}
        for name, source in self.sources.items():
            is_current = name in cached and cached[name][0] is source
            figures = cached[name][1] if is_current else self._read(name, source)
            self._readings[name] = source, figures
        return {name: figures for name, (_, figures) in self._readings.items()}

    def _edit(self, name: str, now: float) -> Source:
        source = self.sources[name] = self.sources.get(name, Source(now)).copy()
        source.last_seen = max(source.last_seen, now)
        return source

    def _record_shared(self, updates: Iterable[SummaryUpdate], now: float) -> None:
        """Sources past the limit are judged one call or stream at a time, and the worst stands
        until a window's worth of newer evidence has come."""
        alone, worst = (
            HealthAggregator(self._contracts, whole_input=True),
            self._edit(SHARED_SOURCE, now).ended,
        )
        for each in updates:
            whole = each.delta if each.stream is None else each.stream
            alone.record("", [SummaryUpdate(each.contract, whole, each.stream, each.ended)], now)
        for reading in alone.readings(now).get("", SourceReadings(now, [])).readings:
            held = worst.get(reading.indicator)
            stale = held is None or now - (held.at or 0) > WINDOW_MINUTES * 60
            if reading.level != "unknown" and (stale or (held and reading.badness >= held.badness)):
                worst[reading.indicator] = reading

    def _end_stream(
        self,
        name: str,
        source: Source,
        contract: CompiledContract,
        summary: Summary,
        *,
        cut_off: bool = False,
    ) -> None:
        for indicator in contract.indicators:
            if not indicator.per_stream or (cut_off and not _has_a_say(indicator, summary)):
                continue
            reading = read(indicator, summary, self._policy.of(name).weight)
            if reading.level == "unknown":  # silence never improves a level
                continue
            if (earlier := source.ended.get(indicator.name)) and cut_off:
                reading = _decide(indicator, [reading], earlier)
            elif earlier and self._whole_input:
                reading = worst_of([earlier, reading])
            source.ended[indicator.name] = reading

    def _read(self, name: str, source: Source) -> SourceReadings:
        weight = self._policy.of(name).weight
        candidates: dict[str, tuple[Indicator, list[Reading]]] = {}
        for under, track in source.tracks.items():
            contract, window = self._contracts(under), total(track.everything)
            # input_validity speaks only of trouble: recognition alone is not health.
            if contract is None or (not under and not window.rejected):
                continue
            for indicator in contract.indicators:
                summaries = _streams(indicator, track) if indicator.per_stream else [window]
                readings = candidates.setdefault(indicator.name, (indicator, []))[1]
                readings += [read(indicator, summary, weight) for summary in summaries]
        decided = [_decide(*each, source.ended.get(key)) for key, each in candidates.items()]
        if name == SHARED_SOURCE:
            decided = list(source.ended.values())
        decided = [
            each.unconfirmed() if (each.at or 0) < source.empty_run_at else each for each in decided
        ]
        now = source.last_seen  # a kind of traffic that the source has given up retires too
        current = [each for each in decided if not self._policy.retired(name, each.at or now, now)]
        return SourceReadings(now, current)


def _has_a_say(indicator: Indicator, open_stream: Summary) -> bool:
    return open_stream.accepted + open_stream.rejected >= indicator.open_after


def _streams(indicator: Indicator, track: Track) -> list[Summary]:
    """Messages sent outside any stream count as one more stream."""
    streams = track.open_streams.values()
    return [total(track.loose), *(each for each in streams if _has_a_say(indicator, each))]


def _decide(indicator: Indicator, readings: list[Reading], ended: Reading | None) -> Reading:
    readings = [*readings, ended] if ended else readings
    if indicator.per_stream and indicator.streams == "newest":
        return max(readings, key=lambda each: (each.at or 0, each.badness))
    return worst_of(readings)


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
