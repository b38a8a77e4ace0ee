import math
import random
import statistics
from functools import reduce
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wirevet.model.accumulators import (
    EXACT_OUTLIERS,
    Comoments,
    Distinct,
    Last,
    Moments,
    Peaks,
    Quantiles,
    Tail,
    Tally,
)

NUMBERS = st.integers(-(10**6), 10**6).map(lambda n: n / 64) | st.integers(-5, 5)
CUTS = st.sets(st.integers(1, 30))


def merged(family, samples, cuts):
    edges = [0, *sorted(cut for cut in cuts if cut < len(samples)), len(samples)]
    parts = [family.of(samples[start:end], start) for start, end in pairwise(edges)]
    return reduce(family.merged, parts)


@given(st.lists(NUMBERS, min_size=2, max_size=30), CUTS)
def test_moments_agree_with_statistics_however_they_are_split(samples, cuts):
    moments = merged(Moments, samples, cuts)
    expected = {"sum": sum, "mean": statistics.mean, "sd": statistics.stdev, "min": min, "max": max}
    for name, function in expected.items():
        assert moments.result(name) == pytest.approx(function(samples))


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=2, max_size=30), CUTS)
def test_correlation_agrees_with_statistics(samples, cuts):
    xs, ys = zip(*samples, strict=True)
    result = merged(Comoments, samples, cuts).result("correlation")
    if len(set(xs)) == 1 or len(set(ys)) == 1:
        assert result is None
    else:
        assert result == pytest.approx(statistics.correlation(xs, ys), abs=1e-9)
        assert -1 <= result <= 1


@given(st.lists(NUMBERS, min_size=1, max_size=30), CUTS, st.sampled_from([50, 95, 99]))
def test_a_percentile_is_within_half_a_percent_of_the_nearest_rank(samples, cuts, percent):
    exact = sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]
    assert merged(Quantiles, samples, cuts).result(f"p{percent}") == pytest.approx(exact, rel=0.005)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=1, max_size=30), CUTS)
def test_a_running_total_is_recounted_if_its_key_has_a_higher_one(samples, cuts):
    lower = [x for x, key in samples if any(y > x and other == key for y, other in samples)]
    assert merged(Peaks, samples, cuts).result("recounted") == sum(lower)


@given(st.lists(NUMBERS, min_size=1, max_size=30), CUTS)
def test_distinct_numbers_are_sorted(samples, cuts):
    assert merged(Distinct, samples, cuts).result("distinct") == sorted(set(samples))


@pytest.mark.parametrize("cuts", [set(), {1}, {1024}, {1025}])
def test_too_many_distinct_numbers_are_not_known(cuts):
    assert len(merged(Distinct, [*range(1024), 0, 1], cuts).result("distinct")) == 1024
    assert merged(Distinct, [*range(1025), 0], cuts).result("distinct") is None


def test_of_endless_keys_the_largest_totals_are_followed():
    peaks = merged(Peaks, [(5000, -1), *((n, n) for n in range(2000)), (5001, -1)], {1, 2001})
    assert (peaks.result("recounted"), len(peaks.highest)) == (5000, 256)


@given(st.lists(st.booleans(), min_size=1, max_size=30), CUTS)
def test_tallies_and_the_last_value(samples, cuts):
    tally = merged(Tally, samples, cuts)
    assert (tally.result("count"), tally.result("share")) == (
        sum(samples),
        statistics.mean(samples),
    )
    assert merged(Last, samples, cuts).result("last") is samples[-1]


def outliers(samples):
    limit = statistics.fmean(samples) + 3 * statistics.stdev(samples)
    return sum(sample > limit for sample in samples)


def ticks(n, late_share, centre):
    rng = random.Random(n)
    return [
        centre + rng.gauss(0, 1) + (rng.uniform(0, 40) if rng.random() < late_share else 0)
        for _ in range(n)
    ]


@pytest.mark.parametrize("n", [30, 3000, 40_000])
@pytest.mark.parametrize("batch", [7, 1000, 10**6])
def test_outliers_are_exact_however_they_are_split(n, batch):
    samples = [*ticks(n, 0.02, 1e6), 1e6 + 90, 1e6 - 90]
    tail = merged(Tail, samples, range(batch, min(n, 500 * batch), batch))
    assert tail.result("outliers") == outliers(samples) > 0


@pytest.mark.parametrize("centre", [0, 1e9, -1e9])
@pytest.mark.parametrize("order", [list, sorted])
def test_more_outliers_than_are_kept_are_estimated_in_bounded_memory(centre, order):
    samples = order(ticks(80_000, 0.1, centre))
    tail = merged(Tail, samples, range(5000, 80_000, 5000))
    assert outliers(samples) > 1.5 * EXACT_OUTLIERS
    assert tail.result("outliers") == pytest.approx(outliers(samples), rel=0.01)
    assert len(tail.largest) + len(tail.cells) < 3000


def test_outliers_need_a_spread():
    assert Tail.of([0.1] * 5000, 0).result("outliers") == 0
    assert Tail.of([1], 0).result("outliers") is None
    extremes = [sign * 1e304 * n for n in range(4000) for sign in (1, -1)]
    assert Tail.of(extremes, 0).result("outliers") is None


def test_a_large_offset_does_not_cancel_the_spread():
    assert merged(Moments, [1e9 + 1, 1e9 + 2, 1e9 + 3], {1, 2}).result("sd") == 1


def test_equal_samples_have_their_own_mean_and_no_spread():
    moments = Moments.of([0.1] * 3, 0)
    assert (moments.result("mean"), moments.result("sd")) == (0.1, 0)
    assert Moments.of([1], 0).result("sd") is None


@pytest.mark.parametrize("cuts", [set(), {1, 2}])
@pytest.mark.parametrize("huge", [1.5e308, 15 * 10**307])
def test_a_statistic_that_overflows_is_unknown(huge, cuts):
    moments = merged(Moments, [huge, huge, 0.5], cuts)
    assert [moments.result(name) for name in ("sum", "sd", "max")] == [None, None, huge]
    assert merged(Comoments, [(huge, 1), (huge, 2), (0.5, 4)], cuts).result("correlation") is None


def test_a_spread_that_underflows_has_no_correlation():
    assert Comoments.of([(0, 1), (1e-200, 2)], 0).result("correlation") is None


def test_last_is_the_newest_known_value_in_either_order():
    old, new = Last.of(["old", None], 1), Last.of(["new"], 2)
    assert [old.value, old.merged(new).value, new.merged(old).value] == ["old", "new", "new"]
    assert Last.of([None], 0) is None


def test_last_keeps_little_of_a_large_value():
    assert len(repr(Last.of([[{"a": "x" * 10_000}] * 1000], 0).value)) < 2000
