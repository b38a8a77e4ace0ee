import json

import pytest

import wirevet
from support import ABSENT, codes, figures, solve

SECTION = "/metrics/searchHealth"


def check(message):
    return wirevet.check(message, contract="solver.complete")


def said(verdict):
    return [(finding.code, finding.path, finding.message) for finding in verdict.findings]


def test_a_healthy_solve_gives_its_values():
    verdict = check(solve(extra="dropped"))
    expected = solve(searchHealthVersion=ABSENT)["metrics"]["searchHealth"]
    assert (verdict.status, verdict.version, verdict.findings) == ("accepted", 1, [])
    assert verdict.values == expected


@pytest.mark.parametrize("version", [1, 1.0, ABSENT])
def test_version_one_passes_the_gate(version):
    assert check(solve(searchHealthVersion=version)).version == 1


@pytest.mark.parametrize("version", [2, 0, 1.5, None, True, "1", [1], {"toString": 1}])
def test_any_other_version_is_the_only_finding(version):
    verdict = check(solve(searchHealthVersion=version, hMin=ABSENT, hMax=float("nan")))
    assert (verdict.status, codes(verdict), verdict.values) == ("rejected", ["unknown_version"], {})


def test_partial_fields_are_counted_and_named():
    verdict = check(
        solve(nodesExpanded=ABSENT, nodes_expanded=80, hMin=True, terminationReason="goal")
    )
    assert verdict.status == "rejected"
    assert sorted(said(verdict)) == [
        ("invalid_enum", f"{SECTION}/terminationReason", '"goal" was retired; use "goal_found"'),
        (
            "missing_field",
            f"{SECTION}/nodesExpanded",
            'nodesExpanded is missing; found "nodes_expanded": did you mean "nodesExpanded"?',
        ),
        ("partial_fields", SECTION, "Partial fields present (8/11)"),
        ("wrong_type", f"{SECTION}/hMin", "hMin must be a number; found true"),
    ]


def test_no_solution_names_both_successors():
    message = check(solve(terminationReason="no_solution")).findings[1].message
    assert message == '"no_solution" was retired; use "frontier_exhausted" or "max_nodes"'


@pytest.mark.parametrize("section", [{}, "ok", [], 0, False, {"searchHealthVersion": 1}])
def test_an_empty_or_odd_section_is_zero_of_eleven(section):
    verdict = check({"type": "complete", "metrics": {"searchHealth": section}})
    assert verdict.status == "rejected"
    assert verdict.findings[0].message == "Partial fields present (0/11)"


@pytest.mark.parametrize(
    "rest", [{}, {"metrics": None}, {"metrics": 3}, {"metrics": {"searchHealth": None}}]
)
def test_an_absent_section_is_accepted_without_values(rest):
    verdict = check({"type": "complete", **rest})
    assert (verdict.status, codes(verdict), verdict.values) == ("accepted", ["section_absent"], {})


def test_a_misplaced_or_misspelt_section_is_pointed_out():
    assert "top level" in check({"type": "complete", "searchHealth": {}}).findings[0].message
    misspelt = check({"type": "complete", "metrics": {"search_health": {}}})
    assert 'did you mean "searchHealth"' in misspelt.findings[0].message


def test_bare_nan_anywhere_rejects_but_overflow_only_in_a_field():
    assert said(check(solve() | {"config": {"x": [float("nan")]}}))[0][:2] == (
        "non_finite",
        "/config/x/0",
    )
    assert check(json.dumps(solve(other=12345)).replace("12345", "1e999")).status == "accepted"
    overflow = check(json.dumps(solve(fMax=12345)).replace("12345", "1e999"))
    assert codes(overflow) == ["partial_fields", "non_finite"]
    assert overflow.findings[0].message == "Partial fields present (10/11)"


@pytest.mark.parametrize(
    ("changes", "reasons"),
    [
        ({"pctSameH": 0.5}, []),
        (
            {"pctSameH": 0.625},
            ["heuristic not discriminating: 63% of nodes share the modal h value"],
        ),
        ({"hVariance": 0, "nodesExpanded": 10}, []),
        ({"hVariance": 1e-18}, []),
        (
            {"hVariance": -0.0, "nodesExpanded": 11.0},
            ["constant heuristic: zero h variance across 11 expanded nodes"],
        ),
        ({"branchingEstimate": 8, "terminationReason": "max_nodes"}, []),
        ({"branchingEstimate": 30}, []),
        (
            {"branchingEstimate": 10.25, "terminationReason": "max_nodes"},
            ["unguided search blowup: branching estimate 10.3 with max_nodes termination"],
        ),
    ],
)
def test_degeneracy_limits_are_strict(changes, reasons):
    verdict = check(solve(**changes))
    assert verdict.status == "accepted"
    assert [finding.message for finding in verdict.findings] == reasons


@pytest.mark.parametrize(
    "changes",
    [
        {"nodesExpanded": -1},
        {"nodesExpanded": 2.5},
        {"frontierPeak": -1},
        {"pctSameH": -0.5},
        {"hMin": 10},
        {"hMean": 9.01},
        {"hVariance": -1},
        {"fMin": 15},
        {"branchingEstimate": -1},
    ],
)
def test_what_cannot_be_true_is_accepted_with_one_warning(changes):
    verdict = check(solve(**changes))
    assert (verdict.status, codes(verdict)) == ("accepted", ["implausible_metrics"])


def test_rounding_in_a_mean_is_not_implausible():
    constant = solve(hMin=0.1, hMax=0.1, hMean=0.10000000000000002, hVariance=1e-34, pctSameH=1)
    assert codes(check(constant)) == ["heuristic_not_discriminating"]


def test_other_traffic_is_ignored_but_a_solve_without_type_is_not():
    assert check({"type": "discover", "u": "n1", "h": float("inf")}).status == "ignored"
    assert codes(check({"metrics": solve()["metrics"]})) == ["missing_field"]
    assert check(b"[1]").status == "rejected"


def test_indicators():
    report = wirevet.check_stream(
        [
            {"type": "search_start", "u": "n0"},
            solve(),
            solve(pctSameH=0.9),
            solve(terminationReason="error"),
            {"type": "error", "message": "no such domain"},
            {"type": "complete"},
            solve(terminationReason="error", hMin=ABSENT),
        ]
    )
    assert report.counts.to_dict() == {"messages": 7, "accepted": 4, "rejected": 1, "ignored": 2}
    assert figures(report.health) == {
        "search_completion": (1, "green"),
        "search_goal_reached": (2 / 3, "green"),
        "search_measured": (None, "unknown"),
        "search_conformance": (4 / 5, "red"),
        "search_health": (2 / 3, "amber"),
        "search_success": (3 / 5, "red"),
    }


def test_solves_that_are_never_measured_are_amber():
    health = wirevet.check_stream([{"type": "complete"}] * 3).health
    assert figures(health)["search_health"] == (None, "amber")
    assert health["level"] == "amber"
