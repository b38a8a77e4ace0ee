"""Against plain implementations that take one draw at a time, and against scipy."""

import math
import random
import statistics

import pytest
from scipy import stats

from wirevet.studies.envelope import inference


def draws(state):
    while True:
        state = a = (state + 0x6D2B79F5) % 2**32
        b = (a ^ a >> 15) * (a | 1) % 2**32
        c = b ^ (b + (b ^ b >> 7) * (b | 61)) % 2**32
        yield (c ^ c >> 14) / 2**32


@pytest.mark.parametrize("draws_at_once", [50, 2**20])
@pytest.mark.parametrize(("size", "seed"), [(1, 0), (7, 2**32 - 1), (64, 12345)])
def test_the_interval_is_that_of_a_plain_bootstrap(size, seed, draws_at_once, monkeypatch):
    monkeypatch.setattr(inference, "_DRAWS_AT_ONCE", draws_at_once)
    deltas, stream = random.Random(size).choices(range(-30, 40), k=size), draws(seed)
    means = [
        sum(deltas[math.floor(next(stream) * size)] for _ in deltas) / size for _ in range(1000)
    ]
    cuts = statistics.quantiles(means, n=40, method="inclusive")
    interval = inference.bootstrap_interval(deltas, seed, 1000, 0.95)
    assert interval == pytest.approx((cuts[0], cuts[-1]), abs=1e-9)


def test_p_is_that_of_a_paired_t_test():
    deltas = [4, -1, 2, 7, 0, 3, 3]
    assert inference.paired_p(deltas) == pytest.approx(stats.ttest_1samp(deltas, 0).pvalue)


@pytest.mark.parametrize(
    ("deltas", "p"), [([5], 1), ([0, 0, 0], 1), ([2, 2], 0.5), ([2] * 5, 1 / 16)]
)
def test_without_spread_only_the_signs_count(deltas, p):
    assert inference.paired_p(deltas) == p


def test_holm_steps_down_and_never_reorders():
    assert inference.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert inference.holm([0.6, 0.7]) == [1, 1]
