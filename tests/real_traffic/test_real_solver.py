import json
import re

import wirevet
from support import figures, run_json

DEGENERACY = ("heuristic_not_discriminating", "constant_heuristic", "unguided_search_blowup")


def test_verdicts_agree_with_the_consumers_parser(traffic):
    cases = (traffic / "solver/search-health-verdicts.jsonl").read_text().splitlines()
    assert cases
    for line in cases:
        case = json.loads(line)
        # The message's own text, because its spelling of numbers matters.
        start = re.search(r'"message": ?', line).end()
        verdict = wirevet.check(
            line[start : json.JSONDecoder().raw_decode(line, start)[1]], "solver.complete"
        )
        said = {finding.code: finding.message for finding in verdict.findings}
        warning = "".join(case["warnings"])

        assert bool(verdict.values) == case["parsed"], case["name"]
        assert [f.message for f in verdict.findings if f.code in DEGENERACY] == case["reasons"]
        assert (list(said) == ["unknown_version"]) == ("Unknown" in warning), case["name"]
        if "Partial" in warning:
            assert said["partial_fields"] in warning, case["name"]
        elif not case["parsed"] and not warning:
            assert "section_absent" in said or "(0/11)" in said["partial_fields"], case["name"]
        assert (verdict.status == "accepted") == (case["parsed"] or "section_absent" in said)


def test_real_solves_are_accepted_and_degenerate(traffic):
    result = run_json("check", traffic / "solver/search-health-captured.jsonl")
    assert result["summary"]["accepted"] == result["summary"]["messages"]
    assert {finding["code"] for finding in result["findings"]} == {"heuristic_not_discriminating"}
    assert figures(result["health"]) == {
        "search_conformance": (1, "green"),
        "search_health": (0, "amber"),
        "search_success": (1, "green"),
        "search_measured": (1, "green"),
        "search_goal_reached": (1, "green"),
        "search_completion": (None, "unknown"),
    }
