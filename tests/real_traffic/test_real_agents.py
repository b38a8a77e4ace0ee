"""Real agents' good and failing runs, with their stderr and exit codes."""

import json

import wirevet
from builtin.test_agent_endings import watched
from support import codes


def test_live_runs_are_called_what_they_were(traffic):
    folder = traffic / "stream/live"
    cases = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    assert cases
    for case in cases:
        path, errors = folder / case["file"], (folder / case["file"]).with_suffix(".stderr")
        chunks = path.read_bytes().splitlines() if path.exists() else []
        stderr = errors.read_text() if errors.exists() else None
        whole, indicators = watched(chunks, exit_code=case["exit"], stderr=stderr)
        found = {*codes(whole), *(codes(wirevet.check_stream(path)) if chunks else ())}
        assert whole.contract == f"llm.{path.parent.name if chunks else 'unknown'}", path
        assert indicators["api_connectivity"].value in case["acceptable_connectivity"], path
        assert indicators["stream_completion"].value == case["ended_well"], path
        assert whole.values["tool_calls"] == case["tool_calls"], path
        assert ("missing_credentials" in found) == case["credentials_fault"], path
        assert ("retry_loop" in found) == ("without end" in (case["note"] or "")), path
        assert not found & {"unknown_event", "rule_error", "stream_parse_fail"}, path
        if not case["note"]:  # a note may say that the output hides it
            assert ("rate_limited" in found) == case["rate_limited"], path
        if case["ended_well"] and case["acceptable_connectivity"] == ["OK"]:
            assert {each.level for each in indicators.values()} <= {"green", "unknown"}, path
