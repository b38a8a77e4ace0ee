import math
import statistics
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wirevet_client import SearchHealthAccumulator

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
costs = st.integers(0, 5) | st.floats(-1e6, 1e6)
counts = st.integers(0, 50)


@quick
@given(st.lists(st.tuples(costs, costs, counts, counts), min_size=1, max_size=40))
def test_agrees_with_the_statistics_module(expansions):
    health = SearchHealthAccumulator()
    for g, h, successors, frontier_size in expansions:
        health.record_expansion(g=g, h=h, successors=successors, frontier_size=frontier_size)
    gs, hs, successors, frontier_sizes = zip(*expansions, strict=True)
    fs = [g + h for g, h in zip(gs, hs, strict=True)]

    assert health.finish("max_nodes") == {
        "searchHealthVersion": 1,
        "nodesExpanded": len(hs),
        "frontierPeak": max(frontier_sizes),
        "hMin": min(hs),
        "hMax": max(hs),
        "hMean": pytest.approx(statistics.mean(hs), abs=1e-8),
        "hVariance": pytest.approx(statistics.pvariance(hs), rel=1e-8, abs=1e-8),
        "fMin": min(fs),
        "fMax": max(fs),
        "pctSameH": max(Counter(hs).values()) / len(hs),
        "terminationReason": "max_nodes",
        "branchingEstimate": pytest.approx(statistics.mean(successors)),
    }


def figures_for(hs):
    health = SearchHealthAccumulator()
    for h in hs:
        health.record_expansion(g=0, h=h)
    return health.finish("goal_found")


@quick
@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 30))
def test_a_constant_heuristic_has_exactly_no_variance(h, nodes):
    figures = figures_for([h] * nodes)
    assert (figures["hVariance"], figures["hMean"], figures["pctSameH"]) == (0, h, 1)


def test_a_large_offset_does_not_swamp_the_variance():
    assert figures_for([1e9 + 1, 1e9 + 2, 1e9 + 3])["hVariance"] == pytest.approx(2 / 3)


def test_no_nodes_give_no_figures():
    assert figures_for([]) is None


@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        ("goal", 'retired; use "goal_found"'),
        ("no_solution", 'retired; use "frontier_exhausted"'),
        ("timeout", "use one of goal_found, max_nodes, frontier_exhausted, error"),
    ],
)
def test_a_wrong_reason_is_refused_with_advice(reason, advice):
    with pytest.raises(ValueError, match=advice):
        SearchHealthAccumulator().finish(reason)


@pytest.mark.parametrize(
    "fault",
    [
        {"h": math.nan},
        {"h": math.inf},
        {"g": -math.inf},
        {"h": 1e200},
        {"successors": -1},
        {"frontier_size": math.nan},
    ],
)
def test_a_refused_expansion_leaves_no_trace(fault):
    health = SearchHealthAccumulator()
    health.record_expansion(g=0, h=2)
    with pytest.raises(ValueError, match=r"finite|counts"):
        health.record_expansion(**{"g": 1, "h": 1, **fault})
    assert health.finish("goal_found") == figures_for([2])
