"""Bootstrap intervals of matched-seed deltas, and Holm's correction for multiple tests."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

_DRAWS_AT_ONCE = 2**20


def mulberry32(seed: int, start: int, count: int) -> NDArray[np.uint32]:
    """Draws `start` and on. The generator's state only counts up, so they can be made at once."""
    steps = np.arange(start + 1, start + count + 1, dtype=np.uint64).astype(np.uint32)
    a = np.uint32(seed) + steps * np.uint32(0x6D2B79F5)
    b = (a ^ (a >> 15)) * (a | 1)
    c = b ^ (b + (b ^ (b >> 7)) * (b | 61))
    return np.asarray(c ^ (c >> 14), dtype=np.uint32)


@lru_cache(maxsize=1)  # the deltas of one row all draw the same
def _picks(seed: int, size: int, first: int, count: int) -> NDArray[np.intp]:
    """The indices of `count` resamples, a row for each."""
    draws = mulberry32(seed, first * size, count * size).astype(np.uint64)
    return ((draws * np.uint64(size)) >> np.uint64(32)).astype(np.intp).reshape(-1, size)


def bootstrap_interval(
    deltas: Sequence[float], seed: int, resamples: int, level: float
) -> tuple[float, float]:
    """The percentile interval of the mean."""
    values, size = np.array(deltas, dtype=np.float64), len(deltas)
    batch = max(1, _DRAWS_AT_ONCE // size)
    means = []
    for done in range(0, resamples, batch):
        means.append(values[_picks(seed, size, done, min(batch, resamples - done))].mean(axis=1))
    # Unrounded, the tail of 0.95 is 0.025000000000000022, which can tip a sixth decimal.
    tails = round((1 - level) / 2, 12), round((1 + level) / 2, 12)
    low, high = np.quantile(np.concatenate(means), tails)
    return float(low), float(high)


def paired_p(deltas: Sequence[float]) -> float:
    """Two-sided, by Student's t. A thousand resamples cannot resolve the p that is needed."""
    size = len(deltas)
    if size < 2:
        return 1.0
    mean, spread = float(np.mean(deltas)), float(np.std(deltas, ddof=1))
    if not spread:  # t is undefined, so use the sign test
        return 2.0 ** (1 - size) if mean else 1.0
    return 2 * float(stdtr(size - 1, -abs(mean) * math.sqrt(size) / spread))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(highest, 1.0)
    return adjusted
