"""How much of each source's traffic a service profiles."""

import math
from dataclasses import dataclass

from wirevet.health.drift.releases import MAX_RELEASES

# Samples a second, in steady and heavy traffic. Light traffic may have four times as many.
_SOURCE_RATE, _LEAST_SOURCE_RATE, _SERVICE_RATE = 10, 0.2, 80
_MEMORY_SECONDS = 20
_LIGHT_FACTOR = 8
_PAUSE_SECONDS = 0.1
_RESERVE = 6000
"""Samples that the service may take beyond its rate, such as when many sources are new."""
_IDLE_SECONDS = 60


@dataclass
class _Load:
    """Counts of messages that fade over _MEMORY_SECONDS, and over one second."""

    at: float
    long: float = 0
    short: float = 0
    spare: float = math.inf
    """Samples saved for the messages that follow a pause, which may be from another run."""


class SampleBudget:
    """All of light traffic is profiled, and of heavy traffic a number that does not grow with it.

    Each release has its own budget, so that a small canary is not drowned by the rest.
    """

    def __init__(self) -> None:
        self._loads: dict[str, dict[str, _Load]] = {}
        self._reserve, self._at = float(_RESERVE), 0.0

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
        # A few thousand messages that come at once, as from a file, are worth many samples.
        allowance = 3 * rate * _MEMORY_SECONDS / max(load.long, 1)
        allowance *= min(_LIGHT_FACTOR * allowance, 1)
        load.spare = min(load.spare + rate * elapsed, rate * _MEMORY_SECONDS)
        if elapsed > _PAUSE_SECONDS:
            spent = min(load.spare / 2, messages)
            load.spare, allowance = load.spare - spent, allowance + spent / max(messages, 1)
        earned, self._at = 2 * _SERVICE_RATE * max(now - self._at, 0), now
        self._reserve = min(self._reserve + earned, _RESERVE)
        thrift = min(max(3 * self._reserve / _RESERVE, 0), 1)
        return thrift * min(max(allowance, rate / max(load.short, 1e-9)), 1)

    def settle(self, source: str, release: str, samples: int, others: int) -> None:
        """`others` were not accepted. They are taken back, or they would crowd out the rest."""
        self._reserve -= samples
        if load := self._loads.get(source, {}).get(release):
            load.long, load.short = max(load.long - others, 0), max(load.short - others, 0)

    def forget_idle(self, now: float) -> None:
        self._loads = {
            source: active
            for source, loads in self._loads.items()
            if (active := {k: each for k, each in loads.items() if now - each.at < _IDLE_SECONDS})
        }
