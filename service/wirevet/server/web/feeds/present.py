"""Health as it is now, from memory, in the order in which someone on call should see it."""

import time
from dataclasses import asdict
from functools import cached_property

from wirevet.health.muting import covers
from wirevet.health.overview import presence
from wirevet.health.readings import Reading
from wirevet.model.health import RANK, Level, is_degraded, worst_level
from wirevet.server.own_health import OWN_SOURCE
from wirevet.server.state import ServiceState
from wirevet.server.web.feeds.past import Record
from wirevet.text.times import timestamp

_PRESENCE = "source_presence"


class Present:
    """One moment of a service. Make it on the event loop; any thread may then read it."""

    def __init__(self, state: ServiceState) -> None:
        self.now = time.time()
        self.snapshot = state.monitor.snapshot
        self.catalog = state.catalog
        self.mutes = state.recorder.store.mutes.at(self.now)
        self._policy = state.policy
        self._own = state.monitor.own.readings

    @cached_property
    def readings(self) -> dict[str, dict[str, Reading]]:
        """By source and indicator. Expected sources and the service itself are among them."""
        sources = self.snapshot.sources
        found = {name: {x.indicator: x for x in each.readings} for name, each in sources.items()}
        if self._own:
            found[OWN_SOURCE] = {each.indicator: each for each in self._own}
        for name, each in presence(sources, self._policy, self.snapshot.since, self.now).items():
            found.setdefault(name, {})[_PRESENCE] = each
        return found

    def is_muted(self, source: str, indicator: str) -> bool:
        return self.mutes.covering(source, indicator) is not None

    def mutes_of(self, source: str, indicator: str) -> list[Record]:
        """Those that cover any of it. An empty name stands for all."""
        return [
            each.to_dict()
            for each in self.mutes.all
            if (not source or covers(each.source, source))
            and (not indicator or covers(each.indicator, indicator))
        ]

    def banner(self) -> Record:
        """The overall level, and the reading that is most to blame."""
        health, degraded = self.snapshot.health, self.snapshot.degraded
        heard = {key: each for key, each in degraded.items() if not self.is_muted(*key)}
        worst = min(heard, key=lambda key: (self.urgency(key[0], heard[key]), key), default=None)
        return {
            "now": self.now,
            "level": health.level,
            "updated_at": timestamp(health.updated_at),
            "trouble": worst and self.reading(worst[0], heard[worst]),
            "troubles": len(heard),
            "troubles_muted": len(degraded) - len(heard),
            "has_sources": bool(self.snapshot.sources),
        }

    def urgency(self, source: str, reading: Reading) -> tuple[bool, int, bool, float]:
        """The least comes first. A source that is missing outranks those that merely err."""
        is_trouble = is_degraded(reading.level)
        is_calm = not is_trouble or self.is_muted(source, reading.indicator)
        evidence = reading.bad_samples if is_trouble else 0
        is_absent = is_trouble and reading.indicator == _PRESENCE
        return is_calm, -RANK[reading.level], not is_absent, -evidence

    def reading(self, source: str, reading: Reading) -> Record:
        return {
            "name": reading.indicator,
            "source": source,
            **{key: getattr(reading, key) for key in ("level", "value", "display", "reason")},
            "contract": reading.contract,
            "updated_at": timestamp(reading.at),
            "since": timestamp(reading.since),
            "causes": list(map(asdict, reading.causes)),
            "muted": self.is_muted(source, reading.indicator),
        }

    def deciding(self) -> list[tuple[str, Reading]]:
        """For each indicator its worst source and that one's reading, the worst first."""
        named = ((x.source, name) for name, x in self.snapshot.health.worst_first())
        found = ((source, self.readings.get(source, {}).get(name)) for source, name in named)
        return [(source, each) for source, each in found if each]

    def of_source(self, source: str) -> list[tuple[str, Reading]]:
        own = [(source, each) for _, each in sorted(self.readings.get(source, {}).items())]
        return sorted(own, key=lambda each: self.urgency(*each))

    def of_indicator(self, name: str) -> list[tuple[str, Reading]]:
        found = [(source, own[name]) for source, own in self.readings.items() if name in own]
        return sorted(found, key=lambda x: (self.urgency(*x), -x[1].badness[2], x[0]))

    @cached_property
    def sources(self) -> dict[str, Record]:
        """The worst first. Those without data come before the green, and awaited ones sooner."""
        ranked = sorted(map(self._source, self.readings), key=lambda each: each[0])
        return {row["name"]: row for _, row in ranked}

    def _source(self, name: str) -> tuple[tuple[int, tuple[float, ...], str], Record]:
        own, known = self.readings[name], self.snapshot.sources.get(name)
        troubles = [each for each in own.values() if is_degraded(each.level)]
        troubles.sort(key=lambda each: self.urgency(name, each))
        heard = [each for each in troubles if not self.is_muted(name, each.indicator)]
        level: Level = worst_level(each.level for each in heard or own.values())
        expected = own.get(_PRESENCE)
        absence = expected.reason if expected and expected.level != "green" else ""
        groups = [
            bool(heard) and level == "red",
            bool(absence) and level == "unknown",
            bool(heard),
            bool(troubles),
            level == "unknown",
            True,
        ]
        row = {
            "name": name,
            "level": level,
            "muted": bool(troubles) and not heard,
            "troubles": [each.indicator for each in troubles],
            "absence": absence,
            "last_seen": timestamp(known.last_seen) if known else None,
        }
        return (groups.index(True), self.urgency(name, troubles[0]) if troubles else (), name), row
