"""Prometheus metrics. Of all labels a producer chooses `source` and `release`, which are capped."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from wirevet.health.muting import precedence
from wirevet.model.health import RANK, Level
from wirevet.server.state import ServiceState


def registry(state: ServiceState) -> CollectorRegistry:
    collectors = CollectorRegistry()
    collectors.register(_Service(state))
    ProcessCollector(registry=collectors)
    return collectors


class _Service(Collector):
    def __init__(self, state: ServiceState) -> None:
        self._state = state

    def collect(self) -> Iterator[Metric]:
        yield from self._health()
        meter = self._state.meter
        yield _counter("messages", "Messages recorded.", "source contract status", meter.messages)
        yield _counter("findings", "Findings recorded.", "contract code", meter.findings)
        labels, versions = "contract version source release", meter.versions.items()
        counts, times = ({key: each[column] for key, each in versions} for column in (0, 1))
        yield _counter("version_messages", "Messages recorded, by version.", labels, counts)
        yield _gauge("version_last_seen_timestamp_seconds", "When the last came.", labels, times)
        yield _counter("refusals", "Calls turned away.", "reason", meter.refusals)
        yield _gauge(
            "open_streams", "Streams and uploads.", "", {(): self._state.limits.streams.taken}
        )
        is_up = not self._state.recorder.failure
        yield _gauge("store_up", "1 while writes can be recorded.", "", {(): is_up})

    def _health(self) -> Iterator[Metric]:
        health = self._state.monitor.snapshot.health
        indicators = health.indicators.items()
        sources: dict[str, tuple[Level, bool]] = {}
        for _, indicator in indicators:
            for source, own in indicator.sources.items():
                label = self._state.meter.label(source)
                shown = own.level, own.muted
                sources[label] = max(sources.get(label, shown), shown, key=lambda x: precedence(*x))
        yield _gauge(
            "health_level",
            "1 for the overall level, 0 for the others.",
            "level",
            {(level,): level == health.level for level in RANK},
        )
        yield _gauge(
            "indicator_level",
            "1 for an indicator's level, 0 for the others.",
            "indicator level",
            {(name, level): level == each.level for name, each in indicators for level in RANK},
        )
        yield _gauge(
            "source_level",
            "1 for the level of a source's worst indicator, 0 for the others.",
            "source level",
            {
                (name, level): level == worst
                for name, (worst, _) in sources.items()
                for level in RANK
            },
        )
        yield _gauge(
            "indicator_muted",
            "1 if the reading behind an indicator's level is muted.",
            "indicator",
            {(name,): each.muted for name, each in indicators},
        )
        yield _gauge(
            "source_muted",
            "1 if the reading behind a source's level is muted.",
            "source",
            {(name,): is_muted for name, (_, is_muted) in sources.items()},
        )
        yield _gauge(
            "indicator_value",
            "The worst source's value. Absent for a word, and without data.",
            "indicator",
            {(name,): value for name, each in indicators if _is_number(value := each.value)},
        )
        yield _gauge(
            "indicator_updated_timestamp_seconds",
            "When the data for that value arrived.",
            "indicator",
            {(name,): each.updated_at for name, each in indicators if each.updated_at},
        )


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not abs(value) > sys.float_info.max


def _gauge(name: str, help: str, labels: str, samples: Mapping[Any, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"wirevet_{name}", help, labels=labels.split()), samples)


def _counter(name: str, help: str, labels: str, samples: Mapping[Any, float]) -> Metric:
    return _filled(CounterMetricFamily(f"wirevet_{name}", help, labels=labels.split()), samples)


def _filled(
    family: GaugeMetricFamily | CounterMetricFamily, samples: Mapping[Any, float]
) -> Metric:
    for labels, value in samples.items():
        family.add_metric(labels, float(value))
    return family
