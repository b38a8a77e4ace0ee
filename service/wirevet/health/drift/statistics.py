"""Two-sample tests that assume nothing about a distribution."""

import math
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

STEADY = 0.95
LOST = 0.5
"""A steady field is lost when it is in no more than this share."""
SHIFT_FACTOR = 1.25


class Share(NamedTuple):
    hits: int
    of: int

    @property
    def value(self) -> float:
        return min(self.hits / self.of, 1.0) if self.of else 0.0

    def __str__(self) -> str:
        percent = 100 * self.value
        if 0 < self.hits < self.of:  # never round to none, or to all
            percent = min(max(percent, 0.1), 99.9)
        return f"{percent:.{0 if 1 <= percent <= 99 or percent % 100 == 0 else 1}f}% of {self.of:,}"


def chance_of_rise(low: Share, high: Share) -> float:
    """Fisher's exact test: the chance that a random split gives `high` this many hits or more."""
    hits, total = min(low.hits, low.of) + min(high.hits, high.of), low.of + high.of
    least, most = min(high.hits, high.of), min(hits, high.of)
    if high.value <= low.value:
        return 1.0
    term = chance = math.exp(
        _log_choose(hits, least)
        + _log_choose(total - hits, high.of - least)
        - _log_choose(total, high.of)
    )
    for k in range(least, most):
        term *= (hits - k) * (high.of - k) / ((k + 1) * (total - hits - high.of + k + 1))
        chance += term
        if term <= chance * 1e-6:
            break
    return min(chance, 1.0)


def least_chance(one: Share, other: Share) -> float:
    """The smallest chance that any split of the same totals could give, either way."""
    total = one.of + other.of
    hits = min(one.hits, one.of) + min(other.hits, other.of)
    return min(
        chance_of_rise(Share(hits - min(hits, size), total - size), Share(min(hits, size), size))
        for size in (one.of, other.of)
    )


def threshold(least_chances: list[float], error_rate: float) -> float:
    """Tarone's correction for many tests: only those that could pass it share the error rate."""
    ordered = sorted(least_chances)
    tests = 1
    while bisect_right(ordered, error_rate / tests) > tests:
        tests += 1
    return error_rate / tests


class Distribution:
    def __init__(self, counts: dict[float, int]) -> None:
        self.values = sorted(counts)
        self._up_to = [0, *accumulate(counts[each] for each in self.values)]
        self.count = self._up_to[-1]

    def quantile(self, share: float) -> float:
        index = bisect_right(self._up_to, self.count * share - 1e-9) - 1
        return self.values[max(index, 0)]

    def share_up_to(self, value: float) -> float:
        return self._up_to[bisect_right(self.values, value)] / self.count

    def share_moved_up(self, higher: "Distribution") -> tuple[float, float]:
        """The Kolmogorov-Smirnov distance, less any move within SHIFT_FACTOR, and the quantile
        in the middle of it."""
        gaps = (
            (self.share_up_to(x), higher.share_up_to(max(x * SHIFT_FACTOR, x / SHIFT_FACTOR)))
            for x in self.values
        )
        return max((top - bottom, (top + bottom) / 2) for top, bottom in gaps)


def chance_of_distance(distance: float, one: int, other: int) -> float:
    """Smirnov's bound on the chance of such a distance between samples of one distribution."""
    return min(2 * math.exp(-2 * max(distance, 0) ** 2 * one * other / (one + other)), 1.0)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
