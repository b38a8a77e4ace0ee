"""The evidence about every source, kept in bounded memory."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from wirevet.contracts.model import CompiledContract, Indicator
from wirevet.engine.summary import Evidence, Summary
from wirevet.health.overview import Health, SourceFigures, overview, worst_of
from wirevet.health.policy import DEFAULT_SOURCE, MAX_SOURCES, SHARED_SOURCE, Policy
from wirevet.health.readings import Reading, read

WINDOW_MINUTES = 15


class Window:
    """One-minute buckets up to the newest evidence, so that a quiet source keeps its value."""

    def __init__(self) -> None:
        self._buckets: dict[int, Summary] = {}

    def add(self, news: Summary, minute: int) -> None:
        self._buckets[minute] = self._buckets.get(minute, Summary()) + news
        oldest = max(self._buckets) - WINDOW_MINUTES
        self._buckets = {each: bucket for each, bucket in self._buckets.items() if each > oldest}

    def total(self) -> Summary:
        return sum(self._buckets.values(), Summary())


@dataclass
class _Track:
    """One source's traffic under one contract."""

    contract: CompiledContract
    everything: Window = field(default_factory=Window)
    loose: Window = field(default_factory=Window)
    open_streams: dict[Hashable, Summary] = field(default_factory=dict)


@dataclass
class _Source:
    last_seen: float
    tracks: dict[str, _Track] = field(default_factory=dict)
    ended: dict[str, Reading] = field(default_factory=dict)
    """For each per-stream indicator, what the last stream that had a say said."""
    empty_run_at: float = 0
    readings: list[Reading] | None = None


class Ledger:
    def __init__(self, policy: Policy | None = None, *, whole_input: bool = False) -> None:
        """With `whole_input` nothing ages, and of several streams the worst counts."""
        self._policy = policy or Policy()
        self._whole_input = whole_input
        self._sources: dict[str, _Source] = {}
        self._overflow: dict[str, Reading] = {}
        self._sharing: set[Hashable] = set()

    def record(
        self, name: str, evidence: Iterable[Evidence], now: float, stream: Hashable = None
    ) -> None:
        """`stream` tells a source's open streams apart."""
        if self._must_share(name, stream):
            self._record_shared(evidence, now, stream)
            return
        source = self._sources.setdefault(name, _Source(now))
        source.last_seen, source.readings = now, None
        minute = 0 if self._whole_input else int(now // 60)
        for each in evidence:
            track = source.tracks.setdefault(each.contract.name, _Track(each.contract))
            track.contract = each.contract
            if each.without_data and not self._whole_input:
                source.empty_run_at = now
            if each.news:
                track.everything.add(each.news, minute)
                track.loose.add(each.news if each.stream is None else Summary(), minute)
            if each.stream is None:
                continue
            if each.ended:
                track.open_streams.pop(stream, None)
                self._end_stream(name, source, each.contract, each.stream)
            else:
                track.open_streams[stream] = each.stream

    def figures(self, now: float) -> dict[str, SourceFigures]:
        self._sources = {
            name: source
            for name, source in self._sources.items()
            if not self._policy.retired(name, source.last_seen, now)
        }
        figures = {}
        for name, source in self._sources.items():
            if source.readings is None:
                source.readings = self._read(name, source)
            figures[name] = SourceFigures(source.last_seen, source.readings)
        self._overflow = {
            name: reading
            for name, reading in self._overflow.items()
            if not self._policy.retired(SHARED_SOURCE, reading.at or 0, now)
        }
        if self._overflow:
            readings = list(self._overflow.values())
            figures[SHARED_SOURCE] = SourceFigures(max(each.at or 0 for each in readings), readings)
        return figures

    def _must_share(self, name: str, stream: Hashable) -> bool:
        if stream in self._sharing or name == SHARED_SOURCE:
            return True
        known = name in self._sources or name in self._policy.sources
        return not known and len(self._sources) >= MAX_SOURCES

    def _record_shared(self, evidence: Iterable[Evidence], now: float, stream: Hashable) -> None:
        """Sources past the limit are judged one call or stream at a time, and the worst stands
        until a window's worth of newer evidence has come."""
        alone = Ledger(whole_input=True)
        for each in evidence:
            whole = each.news if each.stream is None else each.stream
            alone.record("", [Evidence(each.contract, whole, each.stream, each.ended)], now)
            if each.stream is not None:
                (self._sharing.discard if each.ended else self._sharing.add)(stream)
        for reading in alone.figures(now).get("", SourceFigures(now, [])).readings:
            held = self._overflow.get(reading.indicator)
            stale = held is None or now - (held.at or 0) > WINDOW_MINUTES * 60
            if reading.level != "unknown" and (stale or (held and reading.badness >= held.badness)):
                self._overflow[reading.indicator] = reading

    def _end_stream(
        self, name: str, source: _Source, contract: CompiledContract, total: Summary
    ) -> None:
        for indicator in contract.indicators:
            if not indicator.per_stream:
                continue
            reading = read(indicator, total, self._policy.of(name).weight)
            if reading.level == "unknown":  # silence never improves a level
                continue
            if self._whole_input and indicator.name in source.ended:
                reading = worst_of([source.ended[indicator.name], reading])
            source.ended[indicator.name] = reading

    def _read(self, name: str, source: _Source) -> list[Reading]:
        weight = self._policy.of(name).weight
        candidates: dict[str, tuple[Indicator, list[Reading]]] = {}
        for track in source.tracks.values():
            total = track.everything.total()
            if not track.contract.name and not total.rejected:
                continue  # input_validity speaks only of trouble: recognition alone is not health
            for indicator in track.contract.indicators:
                summaries = _streams(indicator, track) if indicator.per_stream else [total]
                readings = candidates.setdefault(indicator.name, (indicator, []))[1]
                readings += [read(indicator, summary, weight) for summary in summaries]
        decided = [_decide(*each, source.ended.get(key)) for key, each in candidates.items()]
        decided = [
            each.unconfirmed() if (each.at or 0) < source.empty_run_at else each for each in decided
        ]
        now = source.last_seen  # a kind of traffic that the source has given up retires too
        return [each for each in decided if not self._policy.retired(name, each.at or now, now)]


def _streams(indicator: Indicator, track: _Track) -> list[Summary]:
    """Messages sent outside any stream count as one more stream."""
    streams = track.open_streams.values()
    return [
        track.loose.total(),
        *(s for s in streams if s.accepted + s.rejected >= indicator.open_after),
    ]


def _decide(indicator: Indicator, readings: list[Reading], ended: Reading | None) -> Reading:
    readings = [*readings, ended] if ended else readings
    if indicator.per_stream and indicator.streams == "newest":
        return max(readings, key=lambda each: (each.at or 0, each.badness))
    return worst_of(readings)


def health_of(
    evidence: Iterable[Evidence],
    now: float,
    source: str = DEFAULT_SOURCE,
    policy: Policy | None = None,
) -> Health:
    """The health that one input alone amounts to."""
    ledger = Ledger(policy, whole_input=True)
    ledger.record(source, evidence, now)
    return overview(ledger.figures(now))
