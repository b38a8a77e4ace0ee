"""Choosing the messages that a service profiles for drift."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from wirevet.contracts.compiled import CompiledContract
from wirevet.engine.profiling import Profiler
from wirevet.model.profile import BLOCK_SAMPLES, Field

_RANDOM = random.Random()

_Item = TypeVar("_Item")


class Sampler:
    """Chooses among one session's messages, and profiles the chosen ones that are accepted.

    Each is chosen independently. Taking every nth would see only one phase of periodic traffic,
    and never the message of a call that has only one.
    """

    def __init__(self, generator: random.Random | None = None) -> None:
        self.share = 1.0
        """Each message's chance of being chosen."""
        self._generator = generator
        self._profilers: dict[str, list[Profiler]] = {}

    def runs(self, items: Sequence[_Item]) -> Iterator[tuple[Sequence[_Item], bool]]:
        """The items in their order, in runs that are either chosen or not."""
        if not (items and 0 < self.share < 1):
            yield items, self.share > 0
            return
        rate, start = -math.log1p(-self.share), 0
        while start < len(items):
            chosen = start + int((self._generator or _RANDOM).expovariate(rate))
            if chosen > start:
                yield items[start:chosen], False
            if chosen < len(items):
                yield items[chosen : chosen + 1], True
            start = chosen + 1

    def add(self, contract: CompiledContract, message: Any, values: dict[str, Any]) -> None:
        profilers = self._profilers.setdefault(contract.name, [])
        if not profilers or profilers[-1].profile.count == BLOCK_SAMPLES:
            profilers.append(Profiler(contract, self._generator or _RANDOM))
        profilers[-1].add(message, values)

    def take(self, contract: str) -> list[Field]:
        """The profiles since the last call. They are short, to show when a change began."""
        return [each.profile for each in self._profilers.pop(contract, ())]
