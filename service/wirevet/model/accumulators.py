"""Statistics that merge, so that batches, minutes and replicas combine by addition."""

import math
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import repeat
from operator import itemgetter, mul, sub
from typing import Any, Literal, Protocol, Self

from wirevet.text.quoting import excerpt, quote

Family = Literal["tally", "moments", "last", "comoments", "quantiles", "tail", "peaks", "distinct"]

OUTLIER_SIGMAS = 3
EXACT_OUTLIERS = 2048
_MAX_CELLS = 512
_MAX_PEAKS = 256
_MAX_DISTINCT = 1024


class Accumulator(Protocol):
    """`n` is its number of samples, and `at` the time of the newest.

    Summaries share them, so one is never changed. They are not frozen, which would double the time
    that it takes to define one and to make one.
    """

    @property
    def n(self) -> int: ...

    @property
    def at(self) -> float: ...

    def merged(self, other: Self) -> Self: ...

    def result(self, function: str) -> Any: ...


@dataclass(slots=True)
class Tally:
    n: int
    at: float
    hits: int

    @classmethod
    def of(cls, samples: list[bool], at: float) -> "Tally":
        return cls(len(samples), at, samples.count(True))

    def merged(self, other: "Tally") -> "Tally":
        return Tally(self.n + other.n, max(self.at, other.at), self.hits + other.hits)

    def result(self, function: str) -> float:
        return self.hits if function == "count" else self.hits / self.n


@dataclass(slots=True)
class Moments:
    n: int
    at: float
    total: float
    squares: float
    """The sum of squared distances from the mean, which merges without cancellation."""
    low: float
    high: float

    @classmethod
    def of(cls, samples: list[float], at: float) -> "Moments":
        low, high = min(samples), max(samples)
        if max(-low, high) > 2**64:  # integers would raise where floats overflow quietly
            samples = [float(sample) for sample in samples]
        deviations = _deviations(samples)
        return cls(len(samples), at, sum(samples), _dot(deviations, deviations), low, high)

    @property
    def mean(self) -> float:
        return self.total / self.n

    def merged(self, other: "Moments") -> "Moments":
        return Moments(
            self.n + other.n,
            max(self.at, other.at),
            self.total + other.total,
            self.squares + other.squares + _between(self, other, self, other),
            min(self.low, other.low),
            max(self.high, other.high),
        )

    def result(self, function: str) -> float | None:
        if function in ("min", "max"):
            return self.low if function == "min" else self.high
        if function == "sum":
            return _finite(self.total)
        if function == "mean":
            # Rounding can carry it past its extremes: three times 0.1, divided by 3.
            return None if _finite(self.mean) is None else min(max(self.mean, self.low), self.high)
        if self.n < 2:
            return None
        return 0.0 if self.low == self.high else _finite(math.sqrt(self.squares / (self.n - 1)))


@dataclass(slots=True)
class Comoments:
    n: int
    at: float
    x: Moments
    y: Moments
    products: float

    @classmethod
    def of(cls, samples: list[tuple[float, float]], at: float) -> "Comoments":
        xs, ys = (list(map(float, map(itemgetter(side), samples))) for side in (0, 1))
        from_x, from_y = _deviations(xs), _deviations(ys)
        x = Moments(len(xs), at, sum(xs), _dot(from_x, from_x), min(xs), max(xs))
        y = Moments(len(ys), at, sum(ys), _dot(from_y, from_y), min(ys), max(ys))
        return cls(len(samples), at, x, y, _dot(from_x, from_y))

    def merged(self, other: "Comoments") -> "Comoments":
        products = self.products + other.products + _between(self.x, other.x, self.y, other.y)
        x, y = self.x.merged(other.x), self.y.merged(other.y)
        return Comoments(x.n, x.at, x, y, products)

    def result(self, function: str) -> float | None:
        spread = math.sqrt(self.x.squares) * math.sqrt(self.y.squares)
        if self.x.low == self.x.high or self.y.low == self.y.high or not 0 < spread < math.inf:
            return None
        return min(max(self.products / spread, -1.0), 1.0)


@dataclass(slots=True)
class Last:
    n: int
    at: float
    value: Any

    @classmethod
    def of(cls, samples: list[Any], at: float) -> "Last | None":
        known = [sample for sample in samples if sample is not None]
        return cls(len(known), at, _small(known[-1])) if known else None

    def merged(self, other: "Last") -> "Last":
        newest = other if other.at >= self.at else self
        return Last(self.n + other.n, newest.at, newest.value)

    def result(self, function: str) -> Any:
        return self.value


@dataclass(slots=True)
class Quantiles:
    """Counts by value, rounded to three significant digits: small, and within 0.5%."""

    n: int
    at: float
    counts: Counter[float] = field(default_factory=Counter)

    @classmethod
    def of(cls, samples: list[float], at: float) -> "Quantiles":
        return cls(len(samples), at, Counter(map(float, map("{:.3g}".format, samples))))

    def merged(self, other: "Quantiles") -> "Quantiles":
        return Quantiles(self.n + other.n, max(self.at, other.at), self.counts + other.counts)

    def result(self, function: str) -> float | None:
        rank = math.ceil(self.n * int(function.removeprefix("p")) / 100)
        for value in sorted(self.counts):
            rank -= self.counts[value]
            if rank <= 0:
                break
        return _finite(value)


@dataclass(slots=True)
class Tail:
    """Where outliers begin is known only at the end, so the largest samples are kept as they are.
    The others are counted on a grid, which matters only once all the largest are outliers."""

    n: int
    at: float
    moments: Moments
    largest: tuple[float, ...]
    """In ascending order."""
    step: float
    """The width of the grid's cells: a power of two, or 0 while each value has its own."""
    cells: Counter[float]
    """Counts by a cell's edge nearest to zero."""

    @classmethod
    def of(cls, samples: list[float], at: float) -> "Tail":
        return cls._bounded(Moments.of(samples, at), samples, 0.0, Counter())

    def merged(self, other: "Tail") -> "Tail":
        coarse, fine = (other, self) if other.step > self.step else (self, other)
        cells = coarse.cells.copy()
        cells.update(_on_grid(fine.cells, coarse.step))
        moments = self.moments.merged(other.moments)
        return self._bounded(moments, [*self.largest, *other.largest], coarse.step, cells)

    @classmethod
    def _bounded(
        cls, moments: Moments, samples: list[float], step: float, cells: Counter[float]
    ) -> "Tail":
        ordered = sorted(samples)
        cells.update(_edges(ordered[:-EXACT_OUTLIERS], step))
        edges: Collection[float] = cells
        while len(edges) > _MAX_CELLS:
            step = 2 * step or _fine_step(max(edges) / 2 - min(edges) / 2)
            edges = set(_edges(edges, step))
        if edges is not cells:
            cells = _on_grid(cells, step)
        return cls(moments.n, moments.at, moments, tuple(ordered[-EXACT_OUTLIERS:]), step, cells)

    def result(self, function: str) -> int | None:
        mean, sd = self.moments.result("mean"), self.moments.result("sd")
        if mean is None or sd is None:
            return None
        limit = mean + OUTLIER_SIGMAS * sd
        outliers = len(self.largest) - bisect_right(self.largest, limit)
        if outliers < len(self.largest):
            return outliers
        return outliers + sum(
            count
            for edge, count in self.cells.items()
            if edge + math.copysign(self.step / 2, edge) > limit
        )


@dataclass(frozen=True, slots=True)
class Peaks:
    """Running totals by key. One that a higher total of its key includes would count twice.

    An equal total is no continuation: it is the same data again, and counts as any repeat does.
    """

    n: int
    at: float
    recounted: float
    highest: dict[float, tuple[float, float]]
    """For the keys with the largest totals: that total, and the sum of the samples equal to it."""

    @classmethod
    def of(cls, samples: list[tuple[float, float]], at: float) -> "Peaks":
        peaks = [(key, (total, total)) for total, key in samples]
        return cls._bounded(len(samples), at, 0, peaks)

    def merged(self, other: "Peaks") -> "Peaks":
        peaks = [*self.highest.items(), *other.highest.items()]
        recounted = self.recounted + other.recounted
        return self._bounded(self.n + other.n, max(self.at, other.at), recounted, peaks)

    @classmethod
    def _bounded(
        cls, n: int, at: float, recounted: float, peaks: list[tuple[float, tuple[float, float]]]
    ) -> "Peaks":
        highest: dict[float, tuple[float, float]] = {}
        for key, (total, amount) in sorted(peaks, key=lambda each: each[1], reverse=True):
            peak, held = highest.get(key, (total, 0))
            if total < peak:
                recounted += float(amount)
            else:
                highest[key] = (peak, held + float(amount))
        return cls(n, at, recounted, dict(list(highest.items())[:_MAX_PEAKS]))

    def result(self, function: str) -> float | None:
        return _finite(self.recounted)


@dataclass(slots=True)
class Distinct:
    n: int
    at: float
    values: tuple[float, ...] | None
    """In order. None once there are too many."""

    @classmethod
    def of(cls, samples: list[float], at: float) -> "Distinct":
        return cls(len(samples), at, _few(samples))

    def merged(self, other: "Distinct") -> "Distinct":
        values = self.values and other.values and _few(self.values + other.values)
        return Distinct(self.n + other.n, max(self.at, other.at), values)

    def result(self, function: str) -> list[float] | None:
        return list(self.values) if self.values else None


ACCUMULATE: dict[Family, Callable[[list[Any], float], Any]] = {
    "tally": Tally.of,
    "moments": Moments.of,
    "comoments": Comoments.of,
    "last": Last.of,
    "quantiles": Quantiles.of,
    "tail": Tail.of,
    "peaks": Peaks.of,
    "distinct": Distinct.of,
}


def _few(values: Iterable[float]) -> tuple[float, ...] | None:
    distinct = set(values)
    return tuple(sorted(distinct)) if len(distinct) <= _MAX_DISTINCT else None


def _fine_step(span: float) -> float:
    """A power of two that divides the span into some thousands of cells."""
    return math.ulp(span) * 2.0**40


def _edges(values: Collection[float], step: float) -> Iterable[float]:
    return map(sub, values, map(math.fmod, values, repeat(step))) if step else values


def _on_grid(counts: Counter[float], step: float) -> Counter[float]:
    if not step:
        return counts
    cells: Counter[float] = Counter()
    for edge, count in zip(_edges(counts, step), counts.values(), strict=True):
        cells[edge] += count
    return cells


def _dot(xs: list[float], ys: list[float]) -> float:
    total: float = sum(map(mul, xs, ys))
    return total


def _deviations(samples: list[float]) -> list[float]:
    mean = sum(samples) / len(samples)
    return [sample - mean for sample in samples]


def _between(x1: Moments, x2: Moments, y1: Moments, y2: Moments) -> float:
    return (x2.mean - x1.mean) * (y2.mean - y1.mean) * x1.n * x2.n / (x1.n + x2.n)


def _finite(number: float) -> float | None:
    """A statistic that overflowed is not known."""
    return number if abs(number) <= sys.float_info.max else None


def _small(value: Any, *, outer: bool = True) -> Any:
    """A summary outlives its messages, so it may not keep a large part of one."""
    if type(value) is list and outer:
        return [_small(item, outer=False) for item in value[:16]]
    if type(value) in (list, dict):
        return quote(value)
    if type(value) in (int, float):
        return _finite(value)
    return excerpt(value) if type(value) is str else value
