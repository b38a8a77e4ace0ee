import pytest

import wirevet
from support import codes, figures, lines, say


def call(name="read_file"):
    return {"type": "tool_code", "name": name, "args": {}}


def result(name="read_file"):
    return {"type": "tool_result", "name": name, "result": {"error": "no such file"}}


def error(message, code="AGENT_ERROR"):
    return {"type": "error", "code": code, "message": message}


@pytest.mark.parametrize(
    "chunks",
    [
        [say()],
        [{"type": "assistant", "content": "As the specification words it."}],
        [say(), {"type": "result", "result": "Hello."}],
        [
            call("glob"),
            result("glob_files"),
            say("HTTP 401 means unauthorized; 429 is a rate limit."),
        ],
    ],
)
def test_good_runs(chunks):
    report = wirevet.check_stream(chunks)
    assert (report.contract, codes(report)) == ("llm.mind-gemini", ["stream_parse_ok"])
    shown = figures(report.health)
    assert shown["api_connectivity"] == ("OK", "green")
    assert shown["stream_validity"] == shown["stream_completion"] == (1, "green")


@pytest.mark.parametrize(
    ("chunk", "found", "connectivity"),
    [
        ({"error": "GEMINI_API_KEY not found."}, ["missing_credentials"], "ERROR"),
        (error("400 INVALID_ARGUMENT: API key not valid"), ["missing_credentials"], "ERROR"),
        (error("slow down", "RATE_LIMIT_EXCEEDED"), ["rate_limited"], "WARN"),
        (error("[Errno -2] Name or service not known"), [], "ERROR"),
        (error("503 UNAVAILABLE"), [], "WARN"),
        (error("KeyError at line 401 of tools.py"), [], None),
    ],
)
def test_failed_runs(chunk, found, connectivity):
    report = wirevet.check_stream([chunk])
    assert codes(report) == ["stream_failed", *found, "stream_parse_ok"]
    assert figures(report.health)["api_connectivity"][0] == connectivity
    assert figures(report.health)["stream_completion"] == (0, "red")


@pytest.mark.parametrize(
    ("chunk", "found"),
    [
        (b'{"type": "assistant", "mess', ["stream_chunk_truncated"]),
        (b"Traceback (most recent call last):", ["stream_parse_fail", "invalid_json"]),
        (b'{"type": "assistant"}', ["stream_parse_fail", "missing_field"]),
        (b'{"content": "no type"}', ["stream_parse_fail", "missing_field"]),
        (b'{"type": "tool_code", "name": "x", "args": []}', ["stream_parse_fail", "wrong_type"]),
        (b"7", ["stream_parse_fail", "wrong_type"]),
    ],
)
def test_a_bad_chunk_costs_only_itself(chunk, found):
    report = wirevet.check_stream(lines(chunk, *[say()] * 9))
    assert [verdict.status for verdict in report.verdicts] == ["rejected"] + ["accepted"] * 9
    assert codes(report) == found
    assert figures(report.health)["stream_validity"] == (0.9, "amber")


def test_a_cut_last_chunk_is_no_good_ending():
    report = wirevet.check_stream(lines(say()) + b'{"type": "assi')
    assert codes(report) == ["stream_chunk_truncated", "stream_unfinished"]


def test_a_result_answers_the_most_recent_call():
    report = wirevet.check_stream(
        [result("early"), call("first"), call("second"), result("second")]
    )
    said = [(f.code, f.line, f.severity) for f in report.all_findings if f.severity != "info"]
    assert said == [("tool_result_orphan", 1, "warning"), ("tool_call_unanswered", 2, "warning")]
    assert "first" in report.findings[0].message
    assert report


def test_a_new_event_type_is_reported_and_accepted():
    verdict = wirevet.check({"type": "tool_results"}, "llm.mind-gemini")
    assert (verdict.status, codes(verdict)) == ("accepted", ["unknown_event"])
    assert 'did you mean "tool_result"' in verdict.findings[0].message


def test_a_lone_chunk_meets_no_stream_rule():
    assert wirevet.check(result(), "llm.mind-gemini").findings == []


def test_an_empty_stream_did_not_end_well():
    report = wirevet.check_stream(b"\n", "llm.mind-gemini")
    assert codes(report) == ["no_contract"]
    assert figures(report.health)["stream_completion"] == (0, "red")
