"""Posting messages that stand alone."""

from support import WITH_HTTP, lines, solve, write_contract

PAIRS = """
detect = "event != null"
[pair.run]
opens = { when = "event == 'start'", key = "id" }
closes = { when = "event == 'end'", key = "id" }
unanswered = { code = "never_ended", severity = "error", message = "never ended" }
orphan = { code = "never_started", severity = "error", message = "never started" }
"""


def test_one_event_a_request_meets_no_stream_rule(start_service, tmp_path):
    service = start_service(*WITH_HTTP, "--contracts", write_contract(tmp_path / "runs", PAIRS))
    for event in ("start", "end"):
        reply = service.post(lines({"event": event, "id": 1}), whole_stream="false").json
        assert (reply["summary"]["accepted"], reply["findings"]) == (1, [])
    assert service.fetch("/health.json").json["level"] == "green"
    whole = service.post(lines({"event": "start", "id": 2})).json
    assert [each["code"] for each in whole["findings"]] == ["never_ended"]


def test_each_message_finds_its_contract_and_a_retry_counts_once(shared):
    body = lines(solve(), {"hindsight_credit": -1})
    parameters = {"whole_stream": 0, "source": "alone", "batch_id": "b", "all_verdicts": 1}
    first, again = (shared.post(body, **parameters).json for _ in range(2))
    assert [each["contract"] for each in first["verdicts"]] == [
        "solver.complete",
        "telemetry.reward",
    ]
    assert (first["duplicate"], again["duplicate"]) == (False, True)


def test_what_was_not_checked_is_said(shared):
    for body in (b"", lines({"unheard": "of"})):
        reply = shared.post(body, whole_stream="false", dry_run=1).json
        assert [each["code"] for each in reply["findings"]] == ["no_contract"]
    assert shared.post(b"{}", whole_stream="false", stream_id="s").status == 400
