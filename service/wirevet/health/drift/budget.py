"""How much of each source's traffic a service profiles."""

import math
from dataclasses import dataclass

from wirevet.health.drift.releases import MAX_RELEASES

# Samples a second, in steady traffic.
_SOURCE_RATE, _LEAST_SOURCE_RATE, _SERVICE_RATE = 20, 0.5, 200
_MEMORY_SECONDS = 20
_IDLE_SECONDS = 60


@dataclass
class _Load:
    """Two fading counts of messages. The short one ends a burst's shadow within seconds."""

    at: float
    long: float = 0
    short: float = 0


class SampleBudget:
    """All of light traffic is profiled, and of heavy traffic a number that does not grow with it.

    Each release has its own budget, so that a small canary is not drowned by the rest.
    """

    def __init__(self) -> None:
        self._loads: dict[str, dict[str, _Load]] = {}

    def share(self, source: str, release: str, messages: int, now: float) -> float:
        """Counts the messages, and gives the chance with which to choose each."""
        loads = self._loads.setdefault(source, {})
        if release not in loads:
            release = release if len(loads) < MAX_RELEASES else ""
            loads.setdefault(release, _Load(now))
        load = loads[release]
        elapsed, load.at = max(now - load.at, 0), now
        load.long = load.long * math.exp(-elapsed / _MEMORY_SECONDS) + messages
        load.short = load.short * math.exp(-elapsed) + messages
        rate = max(min(_SOURCE_RATE, _SERVICE_RATE / len(self._loads)), _LEAST_SOURCE_RATE)
        per_second = min(load.long / _MEMORY_SECONDS, 2 * load.short)
        return rate / max(per_second, rate)

    def refund(self, source: str, release: str, messages: int) -> None:
        """For those that were not accepted, or a feed's other traffic would crowd out the rest."""
        if load := self._loads.get(source, {}).get(release):
            load.long, load.short = max(load.long - messages, 0), max(load.short - messages, 0)

    def forget_idle(self, now: float) -> None:
        self._loads = {
            source: active
            for source, loads in self._loads.items()
            if (active := {k: each for k, each in loads.items() if now - each.at < _IDLE_SECONDS})
        }
